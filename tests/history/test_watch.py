import signal

import pytest
import redis

from shaderdelta.service.watching import Watch, Watcher
from shaderdelta.tracker.history.backlog import Backlog
from shaderdelta.tracker.history.branches import watched_branches
from shaderdelta.tracker.history.lines import History, trend
from shaderdelta.tracker.history.regressions import accept_regression, list_regressions
from shaderdelta.tracker.queue import jobs
from shaderdelta.tracker.storage.schema import Priority
from shaderdelta.worker.executor import Executor
from shaderdelta.worker.pool import local_pool
from testkit.histories import BROKEN, FAULTY, add_commits, folding, foldings, measured, regressions
from testkit.projects import TOY_COMPILER, TOY_SHADERS, command, queue, started
from testkit.waiting import wait_until


@pytest.fixture
def mirror(project, tmp_path):
    """The project is watched through a clone, and its own repository is the remote."""
    project.git("clone", "--quiet", "--bare", ".", tmp_path / "mirror")
    project.git("update-index", "--assume-unchanged", "shaderdelta.toml")
    project.configure(repo=str(tmp_path / "mirror"))
    return project.tracker()


def test_the_tip_goes_first_and_only_gaps_whose_ends_differ_are_halved(project, tracker):
    shas = add_commits(project, foldings(*[4] * 11, *[2] * 6))
    outcome = command("watch", "--once", "--since", shas[0])
    assert measured(tracker) == ["c16", "c0", "c8", "c12", "c10", "c11"]
    (regression,) = list_regressions(tracker)
    assert (regression.id, regression.commit.subject, regression.suspects) == (1, "c11", 1)
    assert "c11\n    run 6 on vega: Regression: instructions +" in outcome.stdout
    assert ": done" not in outcome.stdout
    assert [(branch.name, branch.tip.subject) for branch in watched_branches(tracker)] == [("main", "c16")]

    assert command("watch", "--once").stdout == ""
    command("watch", "--once", "--every-commit")
    assert sorted(measured(tracker)) == sorted(f"c{index}" for index in range(17))


def test_a_tip_that_finishes_before_its_parent_is_reported_against_it(project, tracker):
    wrong = TOY_COMPILER.replace('"faults.select": False', '"faults.select": True')
    project.commit("Select faster", {"compiler/__main__.py": wrong})
    steps = []
    watcher = Watcher(tracker, Watch([], [], interval=1, backlog=1, once=True), steps.extend)
    watcher._follow(strict=True)
    watcher._advance()
    tracker.scheduler.wait(queue(tracker))
    watcher._advance()
    assert steps == []

    watcher.run()
    (tip,) = (step for step in steps if step.run.commit.subject == "Select faster")
    assert "1 program miscompiled" in tip.summary.verdict


def test_a_change_is_pinned_down_among_broken_commits_and_under_a_broken_tip(project, tracker):
    pipelines = [folding(4), folding(4), folding(4), folding(4), folding(2), BROKEN, BROKEN, folding(2), BROKEN, BROKEN]
    add_commits(project, pipelines)
    command("watch", "--once", "--backlog", 9)
    assert sorted(regressions(tracker)) == [
        ("c4", "open"),
        ("c5", "fixed", "c7"),
        ("c8", "open"),
    ]
    assert {each.suspects for each in list_regressions(tracker)} == {1}


def test_a_force_push_withdraws_a_regression_and_a_rebase_keeps_its_note(project, mirror):
    base = project.git("rev-parse", "HEAD")
    add_commits(project, [folding(2), FAULTY])
    command("watch", "--once")
    accept_regression(mirror, 1, "Known.")

    project.git("reset", "--quiet", "--hard", base)
    add_commits(project, foldings(2, 2), name="under")
    rebased = add_commits(project, [folding(2), FAULTY, FAULTY + "\n", FAULTY])
    assert "main was rewritten to" in command("watch", "--once").stderr
    assert [(each.commit.sha, each.state, each.note) for each in list_regressions(mirror)] == [
        (rebased[1], "accepted", "Known.")
    ]

    project.git("reset", "--quiet", "--hard", rebased[0])
    command("watch", "--once")
    assert regressions(mirror) == []
    assert History(mirror, "vega").tips()[0].sha == rebased[0]


def test_a_new_corpus_gets_a_new_baseline_and_is_no_step(project, tracker):
    add_commits(project, [folding(4)])
    command("watch", "--once", "--backlog", 0)
    project.write_shaders({"sky/clouds.ir": "size=9000", "water/foam.ir": None, "sky/new.ir": "size=700"})
    add_commits(project, foldings(4, 4), name="later")
    command("watch", "--once")
    history = History(tracker, "vega")
    assert len(set(trend(history.line(history.tips()[0]), "instructions"))) == 1
    assert (measured(tracker), regressions(tracker)) == (["c0", "later1", "c0"], [])


def test_a_regression_is_measured_again_after_a_change_of_settings_so_that_its_fix_is_seen(project, tracker):
    add_commits(project, [folding(2), FAULTY, FAULTY])
    command("watch", "--once", "--backlog", 2)
    project.configure(verify=True)
    add_commits(project, [folding(2)], name="fix")
    command("watch", "--once")
    assert regressions(tracker) == [("c1", "fixed", "fix0")]


def test_a_remote_that_is_gone_is_reported_and_what_was_fetched_is_kept(project, mirror, tmp_path):
    command("watch", "--once")
    project.git("-C", tmp_path / "mirror", "remote", "set-url", "origin", tmp_path / "gone")
    assert "main may be out of date: cannot fetch from origin" in command("watch", "--once", expect=3).stderr
    assert "cannot fetch" in watched_branches(mirror)[0].error


def test_a_wrong_branch_is_refused(mirror):
    assert "Did you mean 'main'?" in command("watch", "mian", expect=2).stderr
    assert "cannot be the name of a branch" in command("watch", "main:other", expect=2).stderr
    assert watched_branches(mirror) == []


def test_what_somebody_waits_for_goes_ahead_of_backfill(project, any_tracker):
    shas = add_commits(project, foldings(1, 2, 3, 4))
    backfill, wanted = (queue(any_tracker, sha, priority=Priority.BACKFILL)[0] for sha in shas[:2])
    (tip,) = Backlog(any_tracker, shas[2:3], ["vega"]).queue_next()
    (review,) = queue(any_tracker, shas[3])
    queue(any_tracker, shas[1])
    claimed = [held.batch.id for held in iter(lambda: jobs.claim(any_tracker.database, "worker"), None)]
    assert claimed == [run.batch_id for run in (wanted, review, tip, backfill) for _ in TOY_SHADERS]


def test_the_watcher_fetches_reconciles_wakes_workers_and_stops_cleanly(project, mirror, redis_url, monkeypatch):
    queue(mirror)
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "LEASE_SECONDS", 0)
        jobs.claim(mirror.database, "a dead worker")
    monkeypatch.setenv("SHADERDELTA_BROKER_URL", redis_url)
    with started("watch", "--interval", 2) as watcher:
        wait_until(lambda: len(jobs.head_of_queue(mirror.database, 100)) == len(TOY_SHADERS))
        with redis.Redis.from_url(redis_url) as client:
            wait_until(lambda: client.llen("shaderdelta.builtin"))
        with Executor(mirror.database) as executor, local_pool(executor, 1, jobs.Scope):
            add_commits(project, [FAULTY])
            wait_until(lambda: regressions(mirror) == [("c0", "open")])
        assert any("1 program LOST" in line for line in watcher.stdout)
        watcher.send_signal(signal.SIGTERM)
        assert watcher.wait() == 0
