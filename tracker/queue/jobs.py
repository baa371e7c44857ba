"""The job table, which owns the work. A Celery task only names one of its rows.

A claim takes a lease and raises the job's attempt number. Every later write names that number, so a worker that lost
its lease, or that got the same message twice, changes nothing.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import zstandard
from sqlalchemy import ColumnElement, Select, Update, and_, delete, func, insert, or_, select, update
from sqlalchemy.orm import Session

from ..run_metadata import RunMetadata
from ..storage import blobs
from ..storage.database import Database, clock, now, upsert
from ..storage.schema import Assembly, Batch, BatchKind, Job, JobResult, JobState, Worker
from .batches import abandon_batch, drop_batch
from .finishing import finish_complete_batches
from .orders import WorkOrder
from .tasks import advance_tasks

LEASE_SECONDS = 20.0
MAX_FAILURES = 3

_MAX_DECLINED_SECONDS = 30  # A task goes on without a batch that no worker has taken on for this long.


@dataclass(frozen=True)
class Scope:
    """The jobs that a worker may claim. Each field that is set narrows them."""

    job_id: int | None = None
    project_id: int | None = None
    toolchains: Collection[str] | None = None
    batch_ids: Collection[int] | None = None
    task_ids: Collection[int] = ()  # The jobs of these tasks count as those of `batch_ids`.
    declined: Collection[int] = ()

    def conditions(self) -> list[ColumnElement[bool]]:
        narrowing = (
            (self.job_id, Job.id == self.job_id),
            (self.project_id, Batch.project_id == self.project_id),
            (self.toolchains, or_(Batch.toolchain.is_(None), Batch.toolchain.in_(self.toolchains or ()))),
            (self.batch_ids, or_(Batch.id.in_(self.batch_ids or ()), Batch.task_id.in_(self.task_ids))),
            (self.declined or None, Batch.id.not_in(self.declined)),
        )
        return [condition for value, condition in narrowing if value is not None]


@dataclass(frozen=True, eq=False)
class Claim:
    job_id: int
    attempt: int
    worker: str
    batch: Batch
    shard: slice

    @property
    def order(self) -> WorkOrder:
        return WorkOrder.from_json(self.batch.work_order)


@dataclass(frozen=True)
class JobOutput:
    """The rows and the metadata for each `Run.inputs`, and the assembly for each code hash."""

    rows: Mapping[str, Sequence[Mapping[str, Any]]]
    assemblies: Mapping[str, bytes] = field(default_factory=dict)
    metadata: Mapping[str, RunMetadata] = field(default_factory=dict)


class QueuedJob(NamedTuple):
    id: int
    priority: int
    kind: BatchKind
    toolchain: str | None
    seconds_since_announced: float


def claim(database: Database, worker: str, scope: Scope | None = None) -> Claim | None:
    """Takes the first queued job in the scope."""
    first = _queued(Job.id).where(*(scope or Scope()).conditions()).limit(1).with_for_update(skip_locked=True, of=Job)
    with database.write() as session:
        connection = session.connection()
        if (job_id := connection.scalar(first)) is None:
            return None
        lease = {"state": JobState.RUNNING, "worker": worker, "lease_until": clock(session) + LEASE_SECONDS}
        taken = update(Job).where(Job.id == job_id).values(attempt=Job.attempt + 1, **lease)
        job = connection.execute(taken.returning(Job.attempt, Job.batch_id, Job.start, Job.stop)).one()
        batch = session.get_one(Batch, job.batch_id)
    return Claim(job_id, job.attempt, worker, batch, slice(job.start, job.stop))


def heartbeat(database: Database, worker: str, claims: Collection[Claim]) -> None:
    """Renews the leases, and records that the worker is alive."""
    for held in claims:
        with database.write() as session:
            session.execute(_update_held(held).values(lease_until=clock(session) + LEASE_SECONDS))
    with database.write() as session:
        _record_worker(session, worker, jobs_done=0)


def unwanted(database: Database, claims: Collection[Claim]) -> set[int]:
    """Returns the ids of those jobs that are gone, because their runs were cancelled or have ended some other way."""
    job_ids = {held.job_id for held in claims}
    with database.read() as session:
        return job_ids - set(session.scalars(select(Job.id).where(Job.id.in_(job_ids))))


def sign_off(database: Database, worker: str) -> None:
    with database.write() as session:
        session.execute(delete(Worker).where(Worker.name == worker))


def complete(database: Database, held: Claim, output: JobOutput) -> bool:
    """Stores a job's output, unless the job has passed to another worker. The last job also finishes its batch."""
    stored = [
        {
            "job_id": held.job_id,
            "inputs": inputs,
            "data": zstandard.compress(json.dumps(rows).encode()),
            "run_metadata": asdict(output.metadata[inputs]) if inputs in output.metadata else None,
        }
        for inputs, rows in output.rows.items()
    ]
    scope = held.order.scope if output.assemblies else ""
    assemblies = {scope + code_hash: assembly for code_hash, assembly in output.assemblies.items()}
    with database.write() as session:
        connection = session.connection()
        done = _update_held(held).values(state=JobState.DONE, lease_until=None, error=None)
        if not connection.execute(done).rowcount:
            return False
        if stored:
            connection.execute(insert(JobResult), stored)
        blobs.put(session, Assembly, assemblies)
        _record_worker(session, held.worker, jobs_done=1)
    if held.batch.declined_at:
        _set_declined_at(database, held, None)
    if finish_complete_batches(database, held.batch.id):
        advance_tasks(database)
    return True


def release(database: Database, held: Claim) -> None:
    """Hands a job back through no fault of its own, as when the worker is stopping."""
    with database.write() as session:
        session.execute(_requeue(_update_held(held), None))


def decline(database: Database, held: Claim, reason: str) -> None:
    """Hands back a job whose compiler this worker does not have."""
    with database.write() as session:
        declined = _requeue(_update_held(held), f"{held.worker} declined it: {reason}")
        session.execute(declined.values(announced_at=(moment := now(session))))
    _set_declined_at(database, held, func.coalesce(Batch.declined_at, moment))


def fail(database: Database, held: Claim, error: str) -> None:
    """Queues the job again, or abandons its batch if this was its last chance."""
    _count_failure(database, _update_held(held), f"{held.worker}: {error}")


def reconcile(database: Database, alive: Collection[Claim] = ()) -> None:
    """Repairs what dead workers leave behind: expired leases, complete batches and tasks that are ready.

    `alive` are the caller's own, whose leases may have ended only because another writer held SQLite up.
    """
    with database.read() as session:
        moment = now(session)
        expired = and_(
            Job.state == JobState.RUNNING, Job.lease_until < moment, Job.id.not_in([held.job_id for held in alive])
        )
        abandoned = session.execute(select(Job.id, Job.worker).where(expired)).all()
        declined = select(Batch.id, func.max(Job.error)).join(Job).group_by(Batch.id)
        declined = declined.where(Batch.task_id.is_not(None), Batch.declined_at < moment - _MAX_DECLINED_SECONDS)
        untaken = session.execute(declined.having(func.count().filter(Job.state == JobState.RUNNING) == 0)).all()
    for job_id, worker in abandoned:
        _count_failure(database, update(Job).where(Job.id == job_id, expired), f"{worker} stopped answering")
    for batch_id, reason in untaken:
        drop_batch(database, batch_id, reason or "no worker has its compiler")
    finish_complete_batches(database)
    advance_tasks(database)


def any_queued(database: Database, scope: Scope) -> bool:
    with database.read() as session:
        return session.scalar(_queued(Job.id).where(*scope.conditions()).limit(1)) is not None


def head_of_queue(database: Database, limit: int) -> list[QueuedJob]:
    with database.read() as session:
        waited = clock(session) - Job.announced_at
        head = _queued(Job.id, Job.priority, Batch.kind, Batch.toolchain, waited).limit(limit)
        return [QueuedJob(*row) for row in session.execute(head)]


def mark_announced(database: Database, job_ids: Collection[int], min_seconds: float) -> set[int]:
    """Returns those jobs that nobody has announced in the last seconds, and records that the caller will."""
    with database.write() as session:
        due = select(Job.id).where(Job.id.in_(job_ids), Job.announced_at < clock(session) - min_seconds)
        marked = update(Job).where(Job.id.in_(due.with_for_update(skip_locked=True))).returning(Job.id)
        return set(session.connection().scalars(marked.values(announced_at=clock(session))))


def _set_declined_at(database: Database, held: Claim, moment: object) -> None:
    """Updates the batch in a transaction of its own, since whoever deletes a batch locks it before its jobs."""
    with database.write() as session:
        session.execute(update(Batch).where(Batch.id == held.batch.id).values(declined_at=moment))


def _queued(*columns: Any) -> Select[*tuple[Any, ...]]:
    queued = select(*columns).select_from(Job).join(Batch).where(Job.state == JobState.QUEUED)
    return queued.order_by(Job.priority, Job.id)


def _update_held(held: Claim) -> Update:
    return update(Job).where(Job.id == held.job_id, Job.attempt == held.attempt, Job.state == JobState.RUNNING)


def _requeue(jobs: Update, error: str | None) -> Update:
    return jobs.values(state=JobState.QUEUED, worker=None, lease_until=None, announced_at=0, error=error)


def _count_failure(database: Database, job: Update, error: str) -> None:
    with database.write() as session:
        counted = _requeue(job, error).values(failures=Job.failures + 1)
        row = session.execute(counted.returning(Job.batch_id, Job.failures)).first()
    if row and row.failures >= MAX_FAILURES:
        abandon_batch(database, row.batch_id, f"a job failed {row.failures} times. The last time, {error}")


def _record_worker(session: Session, name: str, jobs_done: int) -> None:
    seen = (
        update(Worker).where(Worker.name == name).values(seen_at=clock(session), jobs_done=Worker.jobs_done + jobs_done)
    )
    if not session.connection().execute(seen).rowcount:
        new = upsert(session, Worker).values(name=name, seen_at=clock(session), jobs_done=jobs_done)
        session.execute(new.on_conflict_do_nothing())
