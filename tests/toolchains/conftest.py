import pytest

from shaderdelta.toolchains import ToolchainError
from shaderdelta.toolchains.radv.driver import Driver
from tests.programs import lacking, require_program


@pytest.fixture(scope="module")
def driver():
    try:
        return Driver(None)
    except ToolchainError:
        lacking("RADV", "mesa-vulkan-drivers")


@pytest.fixture
def strace():
    require_program("strace", package="strace")
