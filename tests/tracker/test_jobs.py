"""Leases, attempts and reconciling, on both kinds of database."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, update

from shaderdelta.tracker.queue import finishing, jobs
from shaderdelta.tracker.queue.status import live_workers
from shaderdelta.tracker.runs import get_run, load_measurements
from shaderdelta.tracker.storage.database import try_lock
from shaderdelta.tracker.storage.schema import Batch, Job, JobResult
from shaderdelta.worker import executor
from testkit.projects import measure, queue
from testkit.waiting import wait_until


@pytest.fixture
def run(any_tracker):
    """A pending run with four jobs."""
    return queue(any_tracker)[0]


@pytest.fixture
def database(any_tracker):
    return any_tracker.database


def complete(database, claim, instructions=1):
    rows = [{"shader": f"s{claim.shard.start}", "status": "ok", "metrics": {"instructions": instructions}}]
    return jobs.complete(database, claim, jobs.JobOutput({claim.order.inputs(0, "vega"): rows}))


def expire_leases(database):
    with database.write() as session:
        session.execute(update(Job).where(Job.lease_until.is_not(None)).values(lease_until=0))


def test_each_job_is_claimed_once_and_the_last_one_finishes_the_run(any_tracker, database, run):
    with ThreadPoolExecutor(8) as threads:
        claims = list(filter(None, threads.map(lambda name: jobs.claim(database, name), "abcdefgh")))
        assert sorted(claim.shard.start for claim in claims) == [0, 1, 2, 3]
        assert jobs.claim(database, "late") is None
        assert all(threads.map(lambda claim: complete(database, claim), claims))

    assert get_run(any_tracker, run.id).state == "done"
    assert load_measurements(any_tracker, run).frame["shader"].to_list() == ["s0", "s1", "s2", "s3"]
    with database.read() as session:
        assert [session.scalar(select(func.count()).select_from(model)) for model in (Batch, Job, JobResult)] == [0] * 3


def test_a_worker_that_lost_its_lease_changes_nothing(any_tracker, database, run):
    frozen = jobs.claim(database, "frozen")
    expire_leases(database)
    jobs.reconcile(database)
    successor = jobs.claim(database, "successor")
    assert successor.job_id == frozen.job_id

    jobs.release(database, frozen)
    jobs.fail(database, frozen, "too late")
    assert not complete(database, frozen, instructions=111)
    assert complete(database, successor, instructions=222)
    assert not complete(database, successor, instructions=333)
    so_far = load_measurements(any_tracker, run)
    assert (so_far.frame["instructions"].to_list(), so_far.partial) == ([222], "still being measured")


def test_a_heartbeat_keeps_the_lease(database, run):
    claim = jobs.claim(database, "slow")
    expire_leases(database)
    jobs.heartbeat(database, "slow", [claim])
    jobs.reconcile(database)
    assert complete(database, claim)


def test_a_job_that_keeps_killing_workers_fails_its_run_until_it_is_asked_for_again(any_tracker, database, run):
    for _ in range(5):
        jobs.release(database, jobs.claim(database, "interrupted"))  # These do not count.
    for _ in range(jobs.MAX_FAILURES):
        assert get_run(any_tracker, run.id).state == "pending"
        jobs.claim(database, "doomed")
        expire_leases(database)
        jobs.reconcile(database)

    failed = get_run(any_tracker, run.id)
    assert (failed.state, failed.error) == ("failed", "a job failed 3 times. The last time, doomed stopped answering")
    assert jobs.claim(database, "idle") is None
    (again,) = measure(any_tracker)
    assert (again.id, again.state, again.error) == (run.id, "done", None)


def test_reconciling_finishes_a_run_whose_last_worker_died_just_before(any_tracker, database, run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "finish_complete_batches", lambda database, batch_id: None)
        while claim := jobs.claim(database, "unlucky"):
            complete(database, claim)
    assert get_run(any_tracker, run.id).state == "pending"
    jobs.reconcile(database)
    assert get_run(any_tracker, run.id).state == "done"


def test_results_that_cannot_be_stored_fail_their_run_and_block_nothing(any_tracker, database, run):
    while claim := jobs.claim(database, "odd"):
        complete(database, claim, instructions="many")
    assert "its results could not be stored" in get_run(any_tracker, run.id).error
    finishing.finish_complete_batches(database)
    assert measure(any_tracker)[0].state == "done"


def test_a_worker_does_not_expire_its_own_leases(database, run):
    claim = jobs.claim(database, "held up")
    expire_leases(database)
    jobs.reconcile(database, [claim])
    assert complete(database, claim)


def test_nobody_waits_for_a_run_that_another_is_storing(project, postgresql_url, monkeypatch):
    monkeypatch.setenv("SHADERDELTA_DATABASE_URL", postgresql_url)
    tracker = project.tracker()
    (run,) = queue(tracker)
    with tracker.database.write() as storing:
        assert try_lock(storing, run.batch_id)
        while claim := jobs.claim(tracker.database, "other"):
            complete(tracker.database, claim)
        assert get_run(tracker, run.id).state == "pending"
    jobs.reconcile(tracker.database)
    assert get_run(tracker, run.id).state == "done"


def test_leases_are_renewed_while_a_large_run_is_being_stored(tracker, monkeypatch):
    storing, stored = threading.Event(), threading.Event()
    monkeypatch.setattr(executor, "_HEARTBEAT_SECONDS", 0.01)
    monkeypatch.setattr(jobs, "finish_complete_batches", lambda database: (storing.set(), stored.wait()))
    with executor.Executor(tracker.database):
        try:
            storing.wait()
            seen_at = live_workers(tracker.database)[0].seen_at
            wait_until(lambda: live_workers(tracker.database)[0].seen_at > seen_at + 0.1)
        finally:
            stored.set()
