from concurrent.futures import ThreadPoolExecutor

from shaderdelta.service.runs import cancel_runs, retry_runs
from shaderdelta.tracker.queue import jobs
from shaderdelta.tracker.queue.status import batch_progress, pending_runs
from shaderdelta.tracker.runs import get_run, load_measurements
from shaderdelta.worker import executor
from shaderdelta.worker.executor import Executor
from testkit.histories import add_commits, foldings, measured
from testkit.projects import command, queue
from testkit.waiting import wait_until


def test_a_cancelled_run_loses_its_jobs_and_is_retried_as_it_was_requested(project, any_tracker):
    (run,) = queue(any_tracker)
    held = jobs.claim(any_tracker.database, "worker")
    assert command("cancel", run.id).stdout.startswith("Cancelled run 1 ")
    assert (get_run(any_tracker, run.id).state, batch_progress(any_tracker)) == ("cancelled", {})
    assert not jobs.complete(any_tracker.database, held, jobs.JobOutput({}))
    assert "was already cancelled" in command("cancel", run.id).stdout

    project.write_shaders({"sky/new.ir": "size=1"})
    assert "run 1 on vega: 4 programs compiled." in command("retry", run.id).stdout
    assert retry_runs(any_tracker, [run.id]) == cancel_runs(any_tracker, [run.id]) == []


def test_jobs_go_on_for_another_run_that_shares_them(project, tracker):
    project.commit("Change nothing")
    first, second = queue(tracker, "HEAD~..HEAD")
    cancel_runs(tracker, [first.id])
    assert [run.id for run in pending_runs(tracker)] == [second.id]
    command("run")
    assert get_run(tracker, first.id).state == "cancelled"
    (retried,) = retry_runs(tracker, [first.id])
    assert (retried.state, load_measurements(tracker, retried).frame.height) == ("done", 4)


def test_cancelling_stops_the_compiler_and_the_worker_goes_on(project, tracker, tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "_HEARTBEAT_SECONDS", 0.05)
    project.write_shaders({"slow.ir": f"size=1 gate={tmp_path}/gate"})
    (stuck,) = queue(tracker, only=["slow.ir"])
    with Executor(tracker.database) as worker, ThreadPoolExecutor() as thread:
        executing = thread.submit(worker.execute_next)
        wait_until((tmp_path / "gate.reached").exists)
        command("cancel", "--all")
        assert executing.result(timeout=60)
        (quick,) = queue(tracker, only=["stars.ir"])
        assert thread.submit(worker.execute_next).result()
    assert [get_run(tracker, run.id).state for run in (stuck, quick)] == ["cancelled", "done"]


def test_the_watcher_leaves_a_cancelled_commit_alone(project, tracker):
    shas = add_commits(project, foldings(4, 3, 2))
    cancel_runs(tracker, [run.id for run in queue(tracker, shas[1])])
    command("watch", "--once", "--backlog", 2)
    assert (measured(tracker), get_run(tracker, 1).state) == (["c1", "c2", "c0"], "cancelled")


def test_one_wrong_id_cancels_nothing(tracker):
    (run,) = queue(tracker)
    assert "there is no run 7" in command("cancel", run.id, 7, expect=2).stderr
    assert "either the ids of runs, --review" in command("cancel", expect=2).stderr
    assert len(pending_runs(tracker)) == 1
