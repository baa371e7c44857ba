"""The job table, which owns the work. A message to a worker is only a hint to look here.

A claim takes a lease and raises the job's attempt number. Every later write names that number, so a worker that lost
its lease, or that got the same message twice, changes nothing.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import zstandard
from sqlalchemy import Select, Update, and_, delete, insert, select, update
from sqlalchemy.orm import Session

from ..facts import Facts
from ..storage import blobs
from ..storage.database import Database, clock, now, upsert
from ..storage.schema import Assembly, Batch, Job, JobResult, JobState, Worker
from .batches import WorkOrder, abandon_batch, finish_complete_batches

LEASE_SECONDS = 20.0
MOST_FAILURES = 3

# A message can be lost, so the head of the queue is announced again when it has waited this long.
_ANNOUNCE_AGAIN_SECONDS = 5.0
_HEAD_OF_QUEUE = 16


@dataclass(frozen=True)
class Claim:
    job_id: int
    attempt: int
    worker: str
    batch_id: int
    order: WorkOrder
    shard: slice


def claim(
    database: Database,
    worker: str,
    *,
    batch_ids: Collection[int] | None = None,
    declined: Collection[int] = (),
) -> Claim | None:
    """Takes the first queued job: any, or one of those batches, and never one of a declined batch."""
    first = _queued(Job.id).limit(1).with_for_update(skip_locked=True)
    if declined:
        first = first.where(Job.batch_id.not_in(declined))
    if batch_ids is not None:
        first = first.where(Job.batch_id.in_(batch_ids))
    with database.write() as session:
        connection = session.connection()
        if (job_id := connection.scalar(first)) is None:
            return None
        lease = {"state": JobState.RUNNING, "worker": worker, "lease_until": clock(session) + LEASE_SECONDS}
        taken = update(Job).where(Job.id == job_id).values(attempt=Job.attempt + 1, **lease)
        job = connection.execute(taken.returning(Job.attempt, Job.batch_id, Job.start, Job.stop)).one()
        order = connection.execute(select(Batch.work_order).where(Batch.id == job.batch_id)).scalar_one()
    return Claim(job_id, job.attempt, worker, job.batch_id, WorkOrder.from_json(order), slice(job.start, job.stop))


def heartbeat(database: Database, worker: str, claims: Collection[Claim]) -> None:
    """Renews the leases, and records that the worker is alive."""
    for held in claims:
        with database.write() as session:
            session.execute(_update_held(held).values(lease_until=clock(session) + LEASE_SECONDS))
    with database.write() as session:
        _record_worker(session, worker, jobs_done=0)


def unwanted(database: Database, claims: Collection[Claim]) -> set[int]:
    """The ids of those jobs that are gone, because their runs were cancelled or have ended some other way."""
    job_ids = {held.job_id for held in claims}
    with database.read() as session:
        return job_ids - set(session.scalars(select(Job.id).where(Job.id.in_(job_ids))))


def sign_off(database: Database, worker: str) -> None:
    with database.write() as session:
        session.execute(delete(Worker).where(Worker.name == worker))


def complete(
    database: Database,
    held: Claim,
    results: Mapping[str, Sequence[Mapping[str, Any]]],
    assemblies: Mapping[str, bytes],
    facts: Mapping[str, Facts] | None = None,
) -> bool:
    """Stores rows as `Measurements.from_rows` takes them, by `Run.inputs`, unless the job has passed to another."""
    stored = [
        {
            "job_id": held.job_id,
            "inputs": inputs,
            "data": zstandard.compress(json.dumps(rows).encode()),
            "facts": asdict(facts[inputs]) if facts else None,
        }
        for inputs, rows in results.items()
    ]
    with database.write() as session:
        connection = session.connection()
        if not connection.execute(
            _update_held(held).values(state=JobState.DONE, lease_until=None, error=None)
        ).rowcount:
            return False
        if stored:
            connection.execute(insert(JobResult), stored)
        blobs.put(session, Assembly, assemblies)
        _record_worker(session, held.worker, jobs_done=1)
    finish_complete_batches(database, held.batch_id)
    return True


def release(database: Database, held: Claim, reason: str | None = None) -> None:
    """Hands a job back through no fault of its own: the worker is stopping, or does not have the right compiler."""
    with database.write() as session:
        session.execute(_requeue(_update_held(held), reason))


def fail(database: Database, held: Claim, error: str) -> None:
    """Queues the job again, or fails its runs if this was its last chance."""
    _count_failure(database, _update_held(held), f"{held.worker}: {error}")


def reconcile(database: Database, alive: Collection[Claim] = ()) -> list[int]:
    """Mends what dead workers and lost messages leave behind. Returns the jobs that workers should be told of.

    `alive` are the caller's own, whose leases may have ended only because another writer held SQLite up.
    """
    with database.read() as session:
        moment = now(session)
        expired = and_(
            Job.state == JobState.RUNNING, Job.lease_until < moment, Job.id.not_in([held.job_id for held in alive])
        )
        abandoned = session.execute(select(Job.id, Job.worker).where(expired)).all()
    for job_id, worker in abandoned:
        _count_failure(database, update(Job).where(Job.id == job_id, expired), f"{worker} stopped answering")
    finish_complete_batches(database)

    with database.read() as session:
        waiting = session.execute(_queued(Job.id, Job.announced_at).limit(_HEAD_OF_QUEUE)).all()
    overdue = [job_id for job_id, announced_at in waiting if moment - announced_at > _ANNOUNCE_AGAIN_SECONDS]
    if overdue:
        with database.write() as session:
            unlocked = select(Job.id).where(Job.id.in_(overdue)).with_for_update(skip_locked=True)
            session.execute(update(Job).where(Job.id.in_(unlocked)).values(announced_at=moment))
    return overdue


def queued_jobs(database: Database, batch_ids: Collection[int], limit: int) -> list[int]:
    with database.read() as session:
        return list(session.scalars(_queued(Job.id).where(Job.batch_id.in_(batch_ids)).limit(limit)))


def _queued(*columns: Any) -> Select[*tuple[Any, ...]]:
    return select(*columns).where(Job.state == JobState.QUEUED).order_by(Job.priority, Job.id)


def _update_held(held: Claim) -> Update:
    return update(Job).where(Job.id == held.job_id, Job.attempt == held.attempt, Job.state == JobState.RUNNING)


def _requeue(jobs: Update, error: str | None) -> Update:
    return jobs.values(state=JobState.QUEUED, worker=None, lease_until=None, announced_at=0, error=error)


def _count_failure(database: Database, job: Update, error: str) -> None:
    with database.write() as session:
        counted = _requeue(job, error).values(failures=Job.failures + 1)
        row = session.execute(counted.returning(Job.batch_id, Job.failures)).first()
    if row and row.failures >= MOST_FAILURES:
        abandon_batch(database, row.batch_id, f"a job failed {row.failures} times. The last time, {error}")


def _record_worker(session: Session, name: str, jobs_done: int) -> None:
    seen = (
        update(Worker).where(Worker.name == name).values(seen_at=clock(session), jobs_done=Worker.jobs_done + jobs_done)
    )
    if not session.connection().execute(seen).rowcount:
        new = upsert(session, Worker).values(name=name, seen_at=clock(session), jobs_done=jobs_done)
        session.execute(new.on_conflict_do_nothing())
