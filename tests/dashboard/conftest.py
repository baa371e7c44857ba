"""A measured project on the toy compiler, which the tests of this folder share and only read."""

import pytest

from tests.dashboard.toy import measured_project


@pytest.fixture(scope="package")
def toy(tmp_path_factory):
    with measured_project(tmp_path_factory.mktemp("dashboard") / "project") as project:
        yield project


@pytest.fixture(scope="package")
def tracker(toy):
    return toy.tracker()
