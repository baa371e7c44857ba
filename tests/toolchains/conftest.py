import subprocess
from pathlib import Path

import pytest

from shaderdelta.toolchains import Settings, ToolchainError, open_toolchain
from shaderdelta.toolchains.gl.driver import GalliumDriver
from shaderdelta.toolchains.vulkan.driver import VulkanDriver
from shaderdelta.toolchains.vulkan.kinds import RADV
from testkit.programs import lacking, require_program


def require_radv():
    try:
        return VulkanDriver(RADV, None)
    except ToolchainError:
        lacking("RADV", "mesa-vulkan-drivers")


@pytest.fixture(scope="module")
def driver():
    return require_radv()


@pytest.fixture
def strace():
    require_program("strace", package="strace")


@pytest.fixture(scope="package")
def radv():
    require_radv()
    with open_toolchain("radv", Settings(jobs=1)) as toolchain:
        yield toolchain


@pytest.fixture(scope="package")
def intel_shim(tmp_path_factory):
    shim = tmp_path_factory.mktemp("shim") / "shim.so"
    source = Path(__file__).with_name("intel_shim.c")
    subprocess.run([require_program("gcc", package="gcc"), "-shared", "-fPIC", source, "-o", shim], check=True)
    return str(shim)


@pytest.fixture(scope="package")
def anv(intel_shim):
    require_radv()  # One package has both.
    with open_toolchain("anv", Settings(jobs=1, options={"drm_shim": intel_shim})) as toolchain:
        yield toolchain


@pytest.fixture(scope="package")
def installed_iris():
    try:
        return GalliumDriver("iris", None)
    except ToolchainError:
        lacking("iris", "libgl1-mesa-dri")


@pytest.fixture(scope="package")
def iris(installed_iris, intel_shim):
    with open_toolchain("gl", Settings(jobs=1, options={"drm_shim": intel_shim})) as toolchain:
        yield toolchain
