"""Real servers and a real browser for the tests, each started on loopback and stopped afterwards."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from tests.programs import require_program
from tests.waiting import free_port, wait_until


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
    from tests.projects import ToyProject

    with ToyProject(tmp_path / "project") as project:
        monkeypatch.chdir(project.folder)
        yield project


@pytest.fixture
def redis_url(tmp_path):
    import redis

    port = free_port()
    command = [require_program("redis-server", package="redis-server"), "--bind", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen([*command, "--save", "", "--dir", tmp_path], stdout=subprocess.DEVNULL) as server:
        try:
            with redis.Redis("127.0.0.1", port) as client:
                wait_until(client.ping, ignoring=redis.ConnectionError)
            yield f"redis://127.0.0.1:{port}/0"
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def postgresql_server():
    """The URL of a server, without a database name."""
    import psycopg

    packaged = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")), reverse=True)
    initdb = Path(require_program("initdb", *packaged, package="postgresql")).resolve()
    folder = tempfile.mkdtemp(prefix="shaderdelta-postgresql-")
    options = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
        options["user"] = pwd.getpwnam("nobody").pw_uid
        shutil.chown(folder, options["user"])

    port = free_port()
    url = f"postgresql://tests@127.0.0.1:{port}"
    create = [initdb, "--username=tests", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync", "data"]
    serve = [initdb.with_name("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
    subprocess.run(create, check=True, **options)
    with subprocess.Popen(serve, **options) as server:
        try:
            wait_until(lambda: psycopg.connect(f"{url}/postgres"), ignoring=psycopg.OperationalError).close()
            yield url
        finally:
            server.send_signal(signal.SIGQUIT)
    shutil.rmtree(folder)


@pytest.fixture
def postgresql_url(postgresql_server):
    """The URL of a new, empty database."""
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgresql_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgresql_server}/{name}"


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """Runs a test on each kind of database."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return request.getfixturevalue("postgresql_url")


@pytest.fixture(scope="module")
def chromium():
    path = require_program("chromium", "chromium-browser", "google-chrome", package="chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser
