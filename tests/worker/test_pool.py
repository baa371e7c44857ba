"""The local pool: bad shaders, Ctrl-C, and compilers that it does not have."""

import os
import signal

import pytest
from sqlalchemy import select, update

from shaderdelta.tracker.queue import jobs
from shaderdelta.tracker.queue.status import batch_progress
from shaderdelta.tracker.runs import get_run, load_measurements
from shaderdelta.tracker.storage.schema import Batch, Job
from shaderdelta.worker.executor import Executor
from testkit.projects import command, measure, queue, started, threshold
from testkit.waiting import wait_until


def all_jobs(tracker):
    with tracker.database.read() as session:
        return session.scalars(select(Job).order_by(Job.id)).all()


def test_a_bad_shader_gets_its_reason_and_the_run_goes_on(project):
    project.write_shaders({"bad/crash.ir": "crash=1", "bad/empty.spv": "", "bad/traceback.ir": "size=large"})
    tracker = project.tracker()
    (run,) = measure(tracker)
    frame = load_measurements(tracker, run).frame
    assert frame["status"].to_list() == ["failed"] * 3 + ["ok"] * 4
    crash, empty, traceback = frame["error"][:3]
    assert "the toy compiler crashed" in crash
    assert empty == "the file is empty"
    assert 'File "compiler/__main__.py"' in traceback


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_same_command_resumes_after_an_interrupt(project, tmp_path, stop):
    gate = tmp_path / "gate"
    project.write_shaders({"slow.ir": f"size=50 gate={gate}"})
    project.commit("Raise", threshold(4))
    tracker = project.tracker()
    with started("run", "HEAD~..HEAD", "--jobs", 2) as process:
        wait_until(gate.with_suffix(".reached").exists)
        wait_until(lambda: batch_progress(tracker)[1].shaders_done == 4)
        os.killpg(process.pid, stop)
        _, errors = process.communicate()
    assert process.returncode == 130
    assert errors.endswith("the same command resumes.\n")
    left = [(job.state, job.attempt, job.failures) for job in all_jobs(tracker)]
    assert sorted(left) == [("done", 1, 0)] * 4 + [("queued", 1, 0)]

    gate.touch()
    resumed = command("run", "HEAD~..HEAD")
    assert "run 1 on vega: 5 programs compiled." in resumed.stdout
    assert "(2 helped), registers +2 (2 HURT); 2 of 5 programs affected." in resumed.stdout


def test_a_run_takes_over_the_jobs_of_one_that_was_killed(project, monkeypatch):
    tracker = project.tracker()
    queue(tracker)
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "LEASE_SECONDS", 0)
        jobs.claim(tracker.database, "killed")
    assert measure(tracker)[0].state == "done"


@pytest.mark.parametrize(
    ("difference", "reason"),
    [
        ({"fingerprint": "other"}, "the installed compiler has changed since the run was planned"),
        ({"front_ends": {"glsl": "other"}}, "the tool for glsl has changed: the run was planned with other"),
    ],
)
def test_a_worker_leaves_alone_what_was_planned_with_other_tools(project, difference, reason):
    tracker = project.tracker()
    (run,) = queue(tracker)
    with tracker.database.write() as session:
        order = session.scalar(select(Batch.work_order)) | difference
        session.execute(update(Batch).values(work_order=order))

    with Executor(tracker.database) as executor:
        assert executor.execute_next()
        assert not executor.execute_next()
    assert {(job.state, job.failures) for job in all_jobs(tracker)} == {("queued", 0)}
    assert reason in command("status").stdout

    assert reason in command("run", expect=3).stderr
    assert get_run(tracker, run.id).state == "failed"
    assert "4 programs compiled" in command("run").stdout


def test_a_worker_without_a_broker_takes_what_no_wait_queued(project):
    queued = command("run", "--no-wait")
    assert "run 1 on vega: queued" in queued.stdout
    assert "shaderdelta worker" in queued.stderr
    assert "4 queued, 0 running" in command("status").stdout

    tracker = project.tracker()
    with started("worker") as worker:
        wait_until(lambda: get_run(tracker, 1).state == "done")
        assert f":{worker.pid}, 4 jobs done" in command("status").stdout
        worker.terminate()
        assert worker.wait() == 0
    assert "Workers:  none" in command("status").stdout
