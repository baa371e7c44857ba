"""What the tests of this folder share: two projects on the toy compiler, a server, a browser and a tab."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from shaderdelta.dashboard.server import DashboardServer
from testkit.programs import require_program
from tests.dashboard.browsing import NAME, browsing, without_complaints
from tests.dashboard.toy import measured_project


@pytest.fixture(scope="package")
def toy(tmp_path_factory):
    """Tests only read this one."""
    with measured_project(tmp_path_factory.mktemp("dashboard") / "project") as project:
        yield project


@pytest.fixture(scope="package")
def tracker(toy):
    return toy.tracker()


@pytest.fixture(scope="package")
def own_toy(tmp_path_factory):
    """The one that is served. Tests may add to it, but leave its main branch and its regressions as they were."""
    with measured_project(tmp_path_factory.mktemp("browser") / "project") as project:
        yield project


@pytest.fixture(scope="package")
def demo(own_toy):
    """Served as the demo is, so that local visitors may write without a token."""
    with DashboardServer(own_toy.tracker(), "127.0.0.1", 0, is_demo=True) as server:
        server.port = urlsplit(server.url).port
        yield server


@pytest.fixture(scope="package")
def chromium():
    """Takes NAME for this machine, and finds no other host."""
    path = require_program("chromium", "chromium-browser", "google-chrome", package="chromium")
    hosts = f"--host-resolver-rules=MAP {NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    arguments = [hosts, "--no-proxy-server", "--disable-gpu"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=arguments) as browser:
        yield browser


@pytest.fixture(scope="package")
def toy_tab(chromium, demo):
    with browsing(chromium, demo.url.rstrip("/")) as page:
        yield page


@pytest.fixture
def page(toy_tab):
    yield from without_complaints(toy_tab)
