"""Celery worker processes on a real Redis."""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from contextlib import ExitStack, contextmanager

import pytest
import redis

from shaderdelta.tracker.queue.status import batch_progress, live_workers
from shaderdelta.tracker.runs import get_run, load_measurements
from shaderdelta.worker.broker import Broker
from testkit.programs import require_program
from testkit.projects import command, queue, started, threshold, write_real_project
from testkit.servers import Redis
from testkit.waiting import free_port, wait_until


@contextmanager
def workers(count, tmp_path):
    """Each starts in an empty folder and has a cache of its own, as it would on another host."""
    with ExitStack() as stack:
        processes = []
        for index in range(count):
            home = tmp_path / f"worker{index}"
            home.mkdir()
            environment = os.environ | {"SHADERDELTA_CACHE_DIR": str(home)}
            processes.append(stack.enter_context(started("worker", "--jobs", 1, cwd=home, env=environment)))
        yield processes


def test_two_workers_give_the_results_of_the_local_pool(project, postgresql_url, redis_url, tmp_path, monkeypatch):
    write_real_project(project)
    comparison = ("compare", "HEAD~", "HEAD", "--style", "json")
    by_pool = json.loads(command(*comparison).stdout)
    local = project.tracker()

    monkeypatch.setenv("SHADERDELTA_DATABASE_URL", postgresql_url)
    monkeypatch.setenv("SHADERDELTA_BROKER_URL", redis_url)
    shared = project.tracker()
    with workers(2, tmp_path):
        wait_until(lambda: len(live_workers(shared.database)) == 2)
        assert json.loads(command(*comparison).stdout) == by_pool
        assert sum(worker.jobs_done for worker in live_workers(shared.database)) >= 3

    before, after = (load_measurements(shared, get_run(shared, run_id)).frame for run_id in (1, 2))
    assert set(before["status"]) == {"ok"}
    assert not before["instructions"].equals(after["instructions"])
    assert after.equals(load_measurements(local, get_run(local, 2)).frame)


def test_workers_share_the_jobs_and_survive_lost_messages_and_each_other(project, redis_url, tmp_path, monkeypatch):
    gates = [tmp_path / "first", tmp_path / "second"]
    project.write_shaders({f"{gate.name}.ir": f"size=1 gate={gate}" for gate in gates})
    project.commit("Raise", threshold(4))
    monkeypatch.setenv("SHADERDELTA_DATABASE_URL", f"sqlite:///{tmp_path}/shared.db")
    monkeypatch.setenv("SHADERDELTA_BROKER_URL", redis_url)
    command("run", "HEAD~..HEAD", "--no-wait")
    with redis.Redis.from_url(redis_url) as client:
        messages = [json.loads(message) for message in client.lrange("shaderdelta.builtin", 0, -1)]
        client.flushall()
    assert [message["content-type"] for message in messages] == ["application/json"] * 6
    tracker = project.tracker()
    shutil.rmtree(project.folder / "shaders")
    shutil.rmtree(project.folder / "compiler")

    with workers(2, tmp_path) as (leaving, _staying):
        # A worker executes one job at a time, so both gates are reached only if both workers took part.
        wait_until(lambda: all(gate.with_suffix(".reached").exists() for gate in gates))
        leaving.terminate()
        assert leaving.wait() == 0
        assert batch_progress(tracker)[1].jobs_running == 1
        for gate in gates:
            gate.touch()
        wait_until(lambda: not batch_progress(tracker))
        assert "total instructions in shared programs: 992 -> 972" in command("compare", 1, 2).stdout


def test_a_worker_that_no_message_reaches_still_finds_the_work(project, tmp_path, monkeypatch):
    monkeypatch.setenv("SHADERDELTA_DATABASE_URL", f"sqlite:///{tmp_path}/shared.db")
    tracker = project.tracker()
    with Redis() as server:
        monkeypatch.setenv("SHADERDELTA_BROKER_URL", server.url)
        with workers(1, tmp_path) as (worker,):
            wait_until(lambda: live_workers(tracker.database))
            server.crash()
            (run,) = queue(tracker)
            assert wait_until(lambda: get_run(tracker, run.id).state == "done")
            worker.kill()


@pytest.mark.parametrize("arguments", [["run"], ["run", "--no-wait"], ["worker"], ["status"]])
def test_an_unreachable_broker_is_exit_status_3(project, monkeypatch, arguments):
    monkeypatch.setenv("SHADERDELTA_BROKER_URL", f"redis://:hunter2@127.0.0.1:{free_port()}/0")
    outcome = command(*arguments, expect=3)
    assert "cannot reach the broker redis://127.0.0.1:" in outcome.stderr
    assert "hunter2" not in outcome.stderr + outcome.stdout


def test_a_broker_url_of_another_kind_is_refused(project, monkeypatch):
    monkeypatch.setenv("SHADERDELTA_BROKER_URL", "localhost:6379")
    assert "must look like redis://" in command("run", expect=2).stderr


def test_celerys_own_command_runs_the_jobs_and_its_tools_show_them(project, redis_url, tmp_path, monkeypatch):
    gate = tmp_path / "gate"
    project.write_shaders({"gated.ir": f"size=1 gate={gate}"})
    monkeypatch.setenv("SHADERDELTA_BROKER_URL", redis_url)
    monkeypatch.setenv("CELERY_BROKER_URL", f"redis://127.0.0.1:{free_port()}/0")  # Another application's.
    celery, port = [sys.executable, "-m", "celery", "-A", "shaderdelta.worker"], free_port()

    def tasks_in_flower():
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/api/tasks") as response:
            return json.load(response).values()

    options = ["--concurrency", "2", "--queues", "shaderdelta,shaderdelta.builtin"]
    with ExitStack() as stack:
        environment = os.environ | {"FLOWER_UNAUTHENTICATED_API": "true"}
        for arguments in (["flower", "--address=127.0.0.1", f"--port={port}"], ["worker", *options]):
            process = stack.enter_context(subprocess.Popen([*celery, *arguments], env=environment))
            stack.callback(process.terminate)
        broker = Broker(redis_url)
        wait_until(lambda: broker.control.ping(limit=1) and tasks_in_flower() is not None, ignoring=OSError)
        command("run", "--no-wait")
        wait_until(gate.with_suffix(".reached").exists)
        inspected = subprocess.check_output([*celery, "inspect", "active", "--json", "--timeout", "3"])
        (active,) = json.loads(inspected).values()
        assert ("shaderdelta.execute_job", {"kind": "measure"}) in [(task["name"], task["kwargs"]) for task in active]
        gate.touch()
        assert "5 programs compiled" in command("run").stdout
        wait_until(lambda: "'executed'" in [task["result"] for task in tasks_in_flower()])


def test_jobs_go_to_their_toolchains_queue_by_priority(project, redis_url, monkeypatch):
    monkeypatch.setenv("SHADERDELTA_BROKER_URL", redis_url)
    for value in (3, 4, 5):
        project.commit("Fold", threshold(value))
    command("run", "HEAD~3..HEAD~", "--no-wait")
    command("run", "--no-wait")
    with Broker(redis_url).connection_for_read() as connection:
        channel = connection.default_channel
        messages = iter(lambda: channel.basic_get("shaderdelta.builtin", no_ack=True), None)
        assert [message.decode()[0] for message in messages] == [[5], [6], [7], [8], [1], [2], [3], [4]]


def test_rediss_checks_the_certificate_and_its_name(project, tmp_path, monkeypatch):
    certificate, key, port = tmp_path / "certificate.pem", tmp_path / "key.pem", free_port()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=tests"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([require_program("openssl", package="openssl"), *request.split(), *files], check=True)
    tls = {"port": port, "cert-file": certificate, "key-file": key, "auth-clients": "no"}
    with Redis([word for name, value in tls.items() for word in (f"--tls-{name}", str(value))]):
        trusted = f"?ssl_ca_certs={certificate}"
        for host, query, status in (("127.0.0.1", "", 3), ("localhost", trusted, 3), ("127.0.0.1", trusted, 0)):
            monkeypatch.setenv("SHADERDELTA_BROKER_URL", f"rediss://{host}:{port}/0{query}")
            assert ("certificate verify failed" in command("status", expect=status).stderr) == bool(status)
