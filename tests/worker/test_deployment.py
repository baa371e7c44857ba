"""docker-compose.yml, as Compose reads it. No container runs: each command runs here, with loopback for its hosts."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import yaml

from shaderdelta.tracker.queue.status import count_runs
from shaderdelta.tracker.storage.database import Database
from shaderdelta.tracker.storage.schema import RunState
from testkit.programs import ROOT, require_program
from testkit.projects import started, threshold
from testkit.servers import PostgreSQL, Redis
from testkit.waiting import free_port, wait_until

SETTINGS = {"POSTGRES_PASSWORD": "first", "REDIS_PASSWORD": "second", "SHADERDELTA_PROJECT": "/srv/project"}


def compose_config(settings):
    has_plugin = subprocess.run("docker compose version", shell=True, capture_output=True, check=False).returncode == 0
    compose = ["docker", "compose"] if has_plugin else [require_program("docker-compose", package="docker-compose")]
    # Elsewhere, so that a developer's own .env is not read.
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(ROOT / "docker-compose.yml", folder)
        environment = {"PATH": os.environ["PATH"]} | settings
        return subprocess.run(
            [*compose, "config"], cwd=folder, env=environment, capture_output=True, text=True, check=False
        )


@pytest.fixture(scope="module")
def services():
    config = compose_config(SETTINGS)
    assert config.returncode == 0, config.stderr
    return yaml.safe_load(config.stdout)["services"]


@pytest.mark.parametrize("missing", ["POSTGRES_PASSWORD", "REDIS_PASSWORD"])
def test_there_is_no_default_password(missing):
    config = compose_config({name: value for name, value in SETTINGS.items() if name != missing})
    assert config.returncode
    assert "set it in .env" in config.stderr


def test_services_are_checked_unprivileged_and_closed_to_other_hosts(services):
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]
    assert {service["user"] for service in services.values() if "build" in service} == {"1000"}
    assert [name for name, service in services.items() if "ports" in service] == ["dashboard"]
    assert "127.0.0.1" in str(services["dashboard"]["ports"])
    assert "/project" not in str(services["worker"]["volumes"])
    assert [name for name, service in services.items() if "SHADERDELTA_FORGE_TOKEN" in str(service)] == ["watcher"]


def test_postgresql_has_connections_for_a_hundred_workers(services, postgresql_url):
    (limit,) = (int(word.partition("=")[2]) for word in services["postgres"]["command"] if "max_connections" in word)
    with closing(Database(postgresql_url)) as database:
        assert limit > 100 * (database.engine.pool.size() + 2)  # It keeps that many, and opens more only briefly.


def test_each_service_starts_by_its_own_command_and_together_they_measure_a_branch(
    services, project, tmp_path, monkeypatch
):
    project.commit("Raise", threshold(4))
    with ExitStack() as stack:
        postgresql = stack.enter_context(PostgreSQL(services["postgres"]["environment"]["POSTGRES_USER"]))
        postgresql.new_database("shaderdelta")
        redis = stack.enter_context(Redis(services["redis"]["command"][1:], SETTINGS["REDIS_PASSWORD"]))
        here = {
            "postgres:5432": f"127.0.0.1:{postgresql.port}",
            "redis:6379": f"127.0.0.1:{redis.port}",
            "0.0.0.0": "127.0.0.1",
            "8050": str(free_port()),
        }

        def local(text):
            return next((text.replace(old, new) for old, new in here.items() if old in text), text)

        def options(name):
            environment = {key: local(value) for key, value in services[name]["environment"].items()}
            environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
            has_project = "/project" in str(services[name].get("volumes"))
            return {"env": os.environ | environment, "cwd": project.folder if has_project else tmp_path}

        def is_healthy(name):
            check = list(map(local, services[name]["healthcheck"]["test"][1:]))
            return subprocess.run(check, capture_output=True, check=False, **options(name)).returncode == 0

        subprocess.run(services["migrate"]["command"], check=True, **options("migrate"))
        running = ("worker", "watcher", "dashboard")
        assert not any(map(is_healthy, running))
        for name in running:
            stack.enter_context(started(*map(local, services[name]["command"][1:]), **options(name)))

        monkeypatch.setenv("SHADERDELTA_DATABASE_URL", options("watcher")["env"]["SHADERDELTA_DATABASE_URL"])
        tracker = project.tracker()
        wait_until(lambda: count_runs(tracker) == {RunState.DONE: 2})
        for name in running:
            assert wait_until(lambda name=name: is_healthy(name))
        assert list(Path(redis.folder).glob("appendonly*"))
