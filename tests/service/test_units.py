"""An experiment or a review is one unit to cancel, retry and resume, and it finishes whoever is watching."""

import os
import signal
from contextlib import ExitStack

import pytest
from sqlalchemy import func, select, update

from shaderdelta.reports.experiments.design import Axis, Design
from shaderdelta.service import experiments, reviews, runs, tasks
from shaderdelta.service.queue import batch_progress
from shaderdelta.tracker.history.branches import follow_branch
from shaderdelta.tracker.storage.schema import Job, Run, Task
from testkit.projects import TOY_COMPILER, command, started, threshold, unlike_shaders, write_real_project
from testkit.waiting import wait_until

GATED_VERIFIER = TOY_COMPILER.replace(
    '    if "gate" in shader:',
    '    if request["verify"]:\n        shader["gate"] = "{gate}"\n    if "gate" in shader:',
)


class Scene:
    """A project in which both measuring and verifying stop at a gate, with one worker process."""

    def __init__(self, project, tmp_path, stack):
        self.measuring, self.verifying = tmp_path / "measuring", tmp_path / "verifying"
        project.write_shaders(unlike_shaders(8))
        project.write_shaders({"gated.ir": f"size=1 gate={self.measuring}"})
        project.commit(
            "Gate the verifier", {"compiler/__main__.py": GATED_VERIFIER.replace("{gate}", str(self.verifying))}
        )
        project.commit("Fold more", threshold(4))
        self.project, self.stack, self.home = project.tracker(), stack, tmp_path
        self.percents = []

    def start_worker(self):
        log = self.stack.enter_context((self.home / "worker.log").open("a"))
        self.worker = self.stack.enter_context(started("worker", "--jobs", 2, stderr=log))

    def kill_worker(self):
        os.killpg(self.worker.pid, signal.SIGKILL)
        self.worker.wait()
        with self.project.database.write() as session:  # This spares the wait for its leases.
            session.execute(update(Job).where(Job.lease_until.is_not(None)).values(lease_until=0))

    def reach(self, gate):
        reached = gate.with_suffix(".reached")
        wait_until(lambda: self.state() and reached.exists())
        reached.unlink()

    def state(self):
        unit = self.read_unit()
        status = tasks.status_of(self.project, unit)
        self.percents.append(status.percent)
        return status.state


@pytest.fixture(params=["embedded", "celery"])
def scene(request, project, tmp_path, monkeypatch):
    if request.param == "celery":
        monkeypatch.setenv("SHADERDELTA_DATABASE_URL", request.getfixturevalue("postgresql_url"))
        monkeypatch.setenv("SHADERDELTA_BROKER_URL", request.getfixturevalue("redis_url"))
    with ExitStack() as stack:
        yield Scene(project, tmp_path, stack)


@pytest.mark.parametrize("kind", ["review", "experiment"])
def test_cancel_retry_and_a_restart_at_each_stage(scene, kind):
    project = scene.project
    if kind == "review":
        flag = ("--review", reviews.start_review(project, ["HEAD"]).id)
        scene.read_unit = lambda: reviews.get_review(project, flag[1])
    else:
        design = Design((Axis.parse("fold.threshold=1,3"),), "instructions")
        flag = ("--experiment", experiments.start_experiment(project, design, "HEAD~", name="folds").name)
        scene.read_unit = lambda: experiments.get_experiment(project, "folds")

    scene.start_worker()
    for gate in (scene.measuring, scene.verifying):
        scene.reach(gate)
        assert command("cancel", *flag).stdout.endswith("is cancelled.\n")
        assert (scene.state(), batch_progress(project)) == ("cancelled", {})
        assert command("retry", *flag, "--no-wait").stdout.endswith("is pending.\n")
        scene.kill_worker()
        gate.with_suffix(".reached").unlink(missing_ok=True)
        scene.start_worker()
        scene.reach(gate)
        gate.touch()

    wait_until(lambda: scene.state() == "done")  # Nothing but the worker has been running.
    assert scene.percents == sorted(scene.percents)
    assert len(set(scene.percents)) > 2
    if kind == "review":
        _, report = reviews.follow_review(project, scene.read_unit(), tasks.Access.READER)
        (target,) = report.series.targets
        assert (target.totals["instructions"].helped, target.verification.matched) == (10, 10)
    else:
        analysis = experiments.analyse(project, scene.read_unit())
        assert analysis.recommendations[0].candidate == 1
        assert analysis.targets["vega"].outcomes[1].comparison.changed_verdicts["verified"].to_list() == ["match"] * 9


def test_retrying_a_reviews_runs_finishes_the_review(project, tracker):
    project.commit("Fold more", threshold(4))
    review = reviews.start_review(tracker, ["HEAD"])
    runs.cancel_runs(tracker, [1, 2])
    assert "run 1 could not be finished" in command("review", "--id", review.id, expect=3).stderr
    runs.retry_runs(tracker, [1, 2])
    with tracker.scheduler.serving():
        wait_until(lambda: reviews.get_review(tracker, review.id).finished_at)
    assert tasks.status_of(tracker, reviews.get_review(tracker, review.id)) == tasks.Status("done", 100)


def test_cancelling_one_review_leaves_the_baseline_that_another_needs(project, tracker):
    project.write(threshold(3))
    first = reviews.start_review(tracker, [])
    project.write(threshold(4))
    second = reviews.start_review(tracker, [])
    tasks.cancel_unit(tracker, first)
    assert [run.state for run in runs.get_runs(tracker, [1, 2, 3])] == ["pending", "cancelled", "pending"]
    assert reviews.finish_review(tracker, second)[0].series.targets[0].totals["instructions"].helped == 2


def test_a_cancelled_review_stays_cancelled_when_its_baseline_is_asked_for(project, tracker):
    project.commit("Fold more", threshold(4))
    tasks.cancel_unit(tracker, review := reviews.start_review(tracker, ["HEAD"]))
    runs.start_runs(tracker, "HEAD~")
    assert tasks.status_of(tracker, reviews.get_review(tracker, review.id)).state == "cancelled"


def test_cancelling_a_review_leaves_the_watchers_run(project, tracker):
    follow_branch(tracker, "main", backlog=0)
    project.write(threshold(3))
    tasks.cancel_unit(tracker, reviews.start_review(tracker, []))
    assert [run.state for run in runs.get_runs(tracker, [1, 2])] == ["pending", "cancelled"]


def test_a_pruned_trace_is_made_again(project):
    write_real_project(project)
    explained = command("explain", "HEAD~", "HEAD", "huber").stdout
    assert "First difference" in explained
    command("db", "prune")
    assert command("explain", "HEAD~", "HEAD", "huber").stdout == explained


def test_a_refused_request_queues_nothing(project, any_tracker):
    def counts():
        with any_tracker.database.read() as session:
            return [session.scalar(select(func.count()).select_from(model)) for model in (Run, Job, Task)]

    command("experiment", "--vary", "fold.threshold=3", "--name", "taken")
    before = counts()
    for flags in (
        ["--vary", "fold.threshold=4", "--name", "taken"],
        ["--vary", "fold.threshold=3", "--name", "taken", "--objective", "registers"],
        ["--vary", "fold.threshold=5", "--constraint", "cyles>0"],
    ):
        command("experiment", *flags, expect=2)
    assert counts() == before
