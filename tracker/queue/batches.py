"""Creates batches and ends them early. A batch is split into jobs, and is deleted with them once it is stored."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, replace

from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from ..runs import end_runs
from ..shaders import store_part
from ..storage.database import Database, in_groups, lock_project, now
from ..storage.schema import Batch, Job, JobState, Run, RunState, Task
from .orders import Recompile, WorkOrder

# A job should last seconds: long beside its transactions, and short enough to lose or to wait for at the end.
_COMPILES_PER_JOB = 48
_SHARE_OF_THE_REST = 1 / 6
_MIN_SHARE = 1 / 48


def create_batch(session: Session, batch: Batch, order: WorkOrder | None, shaders: int, priority: int) -> int:
    """Adds a batch with its jobs, and returns its id. One with no order has one job, which compiles nothing."""
    batch.created_at = now(session)
    batch.work_order, batch.toolchain = (asdict(order), order.compiler.toolchain) if order else ({}, batch.toolchain)
    session.add(batch)
    session.flush()
    shards = shards_of(shaders, len(order.configurations) * len(order.targets)) if order else [range(0)]
    session.execute(
        insert(Job).values(batch_id=batch.id, state=JobState.QUEUED, priority=int(priority), announced_at=0),
        [{"start": shard.start, "stop": shard.stop} for shard in shards],
    )
    return batch.id


def queue_recompile(session: Session, database: Database, batch: Batch, wanted: Recompile, priority: int) -> int | None:
    """Adds a batch for some shaders of a run, and returns its id, or None if the run has none of them."""
    part, size = store_part(session, database, wanted.order.corpus, wanted.shaders)
    batch.kind = wanted.kind
    return create_batch(session, batch, replace(wanted.order, part=part), size, priority) if size else None


def shards_of(shaders: int, compiles_per_shader: int) -> Iterator[range]:
    """Yields shards that shrink towards the end, so that there are few jobs and yet the workers finish together."""
    start = 0
    while start < shaders:
        wanted = int(max((shaders - start) * _SHARE_OF_THE_REST, shaders * _MIN_SHARE))
        stop = min(shaders, start + max(1, min(wanted, _COMPILES_PER_JOB // compiles_per_shader)))
        yield range(start, stop)
        start = stop


def raise_priority(session: Session, batch_ids: Iterable[int | None], priority: int) -> None:
    """Moves up work that was queued as backfill, now that somebody waits for it."""
    for some in in_groups(set(filter(None, batch_ids))):
        later = update(Job).where(Job.batch_id.in_(some), Job.priority > int(priority))
        session.execute(later.values(priority=int(priority), announced_at=0))


def abandon_batch(database: Database, batch_id: int, error: str, state: RunState = RunState.FAILED) -> None:
    """Ends a batch's runs or task. Recording its shaders as failed would blame the commit for the service's fault."""
    with database.write() as session:
        if batch := _locked(session, batch_id):
            end_runs(session, session.scalars(select(Run).filter_by(batch_id=batch_id)).all(), state, error)
            if batch.task_id:
                end_tasks(session, [batch.task_id], state, error)
            session.execute(delete(Batch).where(Batch.id == batch_id))


def drop_batch(database: Database, batch_id: int, reason: str, state: RunState = RunState.FAILED) -> None:
    """Ends a batch whose compiler cannot be had. A task goes on without it, and its result says what is missing."""
    with database.write() as session:
        if (batch := _locked(session, batch_id)) and batch.task_id and batch.work_order:
            session.execute(update(Task).where(Task.id == batch.task_id).values(error=reason))
            session.execute(delete(Batch).where(Batch.id == batch_id))
            return
    abandon_batch(database, batch_id, reason, state)


def end_tasks(session: Session, task_ids: Collection[int], state: RunState, error: str) -> None:
    """Ends those of these tasks that are pending, and deletes their batches."""
    for some in in_groups(task_ids):
        pending = update(Task).where(Task.id.in_(some), Task.state == RunState.PENDING)
        session.execute(pending.values(state=state, error=error, finished_at=now(session)))
        session.execute(delete(Batch).where(Batch.task_id.in_(some)))


def _locked(session: Session, batch_id: int) -> Batch | None:
    if batch := session.get(Batch, batch_id):
        lock_project(session, batch.project_id)
    return batch and session.get(Batch, batch_id, populate_existing=True)
