"""The job table, which owns the work. A message to a worker is only a hint to look here.

A claim takes a lease and raises the job's attempt number. Every later write names that number, so a worker that lost
its lease, or that got the same message twice, changes nothing.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import zstandard
from sqlalchemy import Select, Update, and_, delete, select, update
from sqlalchemy.orm import Session

from ..facts import Facts
from ..storage import blobs
from ..storage.database import Database, now, upsert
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
    first = _queued(Job).where(Job.batch_id.not_in(declined)).limit(1)
    if batch_ids is not None:
        first = first.where(Job.batch_id.in_(batch_ids))
    with database.write() as session:
        job = session.scalar(first.with_for_update(skip_locked=True))
        if job is None:
            return None
        job.state, job.worker, job.lease_until = JobState.RUNNING, worker, now(session) + LEASE_SECONDS
        job.attempt += 1
        order = WorkOrder.from_json(session.get_one(Batch, job.batch_id).work_order)
        return Claim(job.id, job.attempt, worker, job.batch_id, order, slice(job.start, job.stop))


def heartbeat(database: Database, worker: str, claims: Collection[Claim]) -> None:
    """Renews the leases, and records that the worker is alive."""
    for held in claims:
        with database.write() as session:
            session.execute(_update_held(held).values(lease_until=now(session) + LEASE_SECONDS))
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
    packed = {inputs: zstandard.compress(json.dumps(rows).encode()) for inputs, rows in results.items()}
    with database.write() as session:
        done = _update_held(held).values(state=JobState.DONE, lease_until=None, error=None)
        if session.scalar(done.returning(Job.id)) is None:
            return False
        for inputs, data in packed.items():
            found = asdict(facts[inputs]) if facts else None
            session.add(JobResult(job_id=held.job_id, inputs=inputs, data=data, facts=found))
        blobs.put(session, Assembly, assemblies)
        _record_worker(session, held.worker, jobs_done=1)
    finish_complete_batches(database)
    return True


def release(database: Database, held: Claim, reason: str | None = None) -> None:
    """Hands a job back through no fault of its own: the worker is stopping, or does not have the right compiler."""
    with database.write() as session:
        session.execute(_requeue(_update_held(held), reason))


def fail(database: Database, held: Claim, error: str) -> None:
    """Queues the job again, or fails its runs if this was its last chance."""
    _count_failure(database, _update_held(held), f"{held.worker}: {error}")


def reconcile(database: Database) -> list[int]:
    """Mends what dead workers and lost messages leave behind. Returns the jobs that workers should be told of."""
    with database.read() as session:
        moment = now(session)
        expired = and_(Job.state == JobState.RUNNING, Job.lease_until < moment)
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
    moment = now(session)
    session.execute(
        upsert(session, Worker)
        .values(name=name, seen_at=moment, jobs_done=jobs_done)
        .on_conflict_do_update(
            index_elements=[Worker.name], set_={"seen_at": moment, "jobs_done": Worker.jobs_done + jobs_done}
        )
    )
