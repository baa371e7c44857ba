"""Real servers and a real browser for the tests, each started on loopback and stopped afterwards."""

import gc
import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

import pytest
from sqlalchemy.util import LRUCache

from shaderdelta.tracker.storage import database


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More than there are cores, since many tests wait for a lease, a poll or a server."""
    return len(os.sched_getaffinity(0)) + 1


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    from xdist.scheduler import LoadFileScheduling

    class ByFile(LoadFileScheduling):
        """Gives one worker all of the dashboard's tests, since they share a browser and two measured projects."""

        def _split_scope(self, nodeid):
            return "dashboard" if nodeid.startswith("tests/dashboard/") else super()._split_scope(nodeid)

    return ByFile(config, log)


def pytest_collection_modifyitems(items):
    """Starts the longest tests first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("dashboard", "worker", "forges"))


def pytest_collection_finish():
    gc.freeze()  # Or every full collection walks all the libraries and tests.
    gc.set_threshold(100_000)


class _StatementsOfAllEngines(LRUCache):
    """SQLAlchemy's key for a compiled statement starts with the engine's own dialect."""

    def get(self, key, default=None):
        return super().get(key[1:], default)

    def __setitem__(self, key, value):
        super().__setitem__(key[1:], value)


@pytest.fixture(scope="session", autouse=True)
def _quick_sqlite(tmp_path_factory):
    """Migrates a project's database and compiles its SQL once, since those are half the cost of a small test."""
    folder = tmp_path_factory.mktemp("databases")
    database.Database(folder / "empty.db").close()
    open_engine, statements = database._sqlite_engine, _StatementsOfAllEngines(2000)

    def open_quickly(url):
        if (path := Path(url.database)).name == "shaderdelta.db" and not path.exists():
            with suppress(OSError):  # A link appears whole, and not at all if another process came first.
                path.hardlink_to(shutil.copy(folder / "empty.db", folder / uuid.uuid4().hex))
        engine = open_engine(url)
        engine.update_execution_options(compiled_cache=statements)
        return engine

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "_sqlite_engine", open_quickly)
        yield


@pytest.fixture(scope="session", autouse=True)
def _apart_from_the_user(tmp_path_factory):
    """Tests must never reach the user's database, broker or cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SHADERDELTA_DATABASE_URL", raising=False)
        patch.delenv("SHADERDELTA_BROKER_URL", raising=False)
        patch.setenv("SHADERDELTA_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project on the toy compiler, with one commit. It is the current folder."""
    from testkit.projects import ToyProject

    with ToyProject(tmp_path / "project") as project:
        monkeypatch.chdir(project.folder)
        yield project


@pytest.fixture
def redis_url():
    from testkit.servers import Redis

    with Redis() as server:
        yield server.url


@pytest.fixture(scope="session")
def postgresql_server():
    from testkit.servers import PostgreSQL

    with PostgreSQL() as server:
        database.Database(server.new_database("migrated")).close()
        yield server


@pytest.fixture
def postgresql_url(postgresql_server, request):
    """The URL of a new database. It has today's tables, unless the test is marked `unmigrated`."""
    template = "template0" if request.node.get_closest_marker("unmigrated") else "migrated"
    yield postgresql_server.new_database(name := f"test_{uuid.uuid4().hex}", template=template)
    postgresql_server.drop_database(name)  # Its files are far slower to delete once they have reached the disk.


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """Runs a test on each kind of database."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return request.getfixturevalue("postgresql_url")
