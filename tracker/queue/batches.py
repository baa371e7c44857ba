"""A batch is the work that some runs share. It is split into jobs, and deleted with them once its runs are stored."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import delete, exists, insert, select, update
from sqlalchemy.orm import Session

from ...support.errors import UnreachableError
from ...toolchains import Configuration
from ..facts import record_facts
from ..runs import arrived_measurements, store_measurements
from ..storage import blobs
from ..storage.blobs import value_hash
from ..storage.database import Database, in_groups, lock_project, now, try_lock
from ..storage.schema import Batch, Blob, Job, JobState, Priority, Run, RunState
from .compilers import Compiler

# A job should last seconds: long beside its transactions, and short enough to lose or to wait for at the end.
_COMPILES_PER_JOB = 48
_SHARE_OF_THE_REST = 1 / 6
_SMALLEST_SHARE = 1 / 48


@dataclass(frozen=True)
class WorkOrder:
    """What every job of a batch does with its shard: compile it under each configuration for each target."""

    compiler: Compiler
    fingerprint: str
    front_ends: dict[str, str]
    corpus: str
    verify: bool
    configurations: list[Configuration]
    targets: list[str]
    repeats: int = 1

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "WorkOrder":
        return replace(cls(**fields), compiler=Compiler(**fields["compiler"]))

    def inputs(self, configuration: int, target: str) -> str:
        """The `Run.inputs` of the runs that this configuration and target serve."""
        what = (self.corpus, self.configurations[configuration], target)
        return value_hash(self.compiler.toolchain, self.fingerprint, self.front_ends, self.verify, *what)


def keep_order(session: Session, order: WorkOrder) -> None:
    """Stores an order of one configuration and target, so that a run's programs can be compiled again later."""
    name = value_hash("order", order.inputs(0, order.targets[0]))
    blobs.put(session, Blob, {name: blobs.canonical_json(asdict(order))})


def kept_order(database: Database, run: Run) -> WorkOrder | None:
    """None for an imported or a broken run."""
    name = value_hash("order", run.inputs)
    with database.read() as session:
        stored = blobs.get(session, Blob, [name])
    return WorkOrder.from_json(json.loads(stored[name])) if stored else None


def create_batch(session: Session, project_id: int, order: WorkOrder, shaders: int, priority: Priority) -> int:
    created_at = now(session)
    batch = Batch(project_id=project_id, work_order=asdict(order), created_at=created_at)
    session.add(batch)
    session.flush()
    shards = shards_of(shaders, len(order.configurations) * len(order.targets))
    session.execute(
        insert(Job).values(batch_id=batch.id, state=JobState.QUEUED, priority=int(priority), announced_at=created_at),
        [{"start": shard.start, "stop": shard.stop} for shard in shards],
    )
    return batch.id


def shards_of(shaders: int, compiles_per_shader: int) -> Iterator[range]:
    """They shrink towards the end, so that there are few jobs and yet the workers finish together."""
    start = 0
    while start < shaders:
        wanted = int(max((shaders - start) * _SHARE_OF_THE_REST, shaders * _SMALLEST_SHARE))
        stop = min(shaders, start + max(1, min(wanted, _COMPILES_PER_JOB // compiles_per_shader)))
        yield range(start, stop)
        start = stop


def hasten(session: Session, runs: Iterable[Run], priority: Priority) -> None:
    """Work that was queued as backfill moves up when somebody starts to wait for it."""
    for batch_ids in in_groups({run.batch_id for run in runs if run.batch_id}):
        later = update(Job).where(Job.batch_id.in_(batch_ids), Job.priority > int(priority))
        session.execute(later.values(priority=int(priority)))


def finish_complete_batches(database: Database, batch_id: int | None = None) -> None:
    """Stores the runs of this batch, or of any, whose jobs are all done. Any process may call this at any time."""
    unfinished = Job.state.in_([JobState.QUEUED, JobState.RUNNING])
    query = select(Batch).where(~exists().where(Job.batch_id == Batch.id, unfinished))
    with database.read() as session:
        complete = session.scalars(query if batch_id is None else query.where(Batch.id == batch_id)).all()
    for batch in complete:
        try:
            while _finish_some_runs(database, batch):
                pass
        except UnreachableError:
            raise
        except Exception as error:  # Left in place, this batch would hold up every later one for ever.
            abandon_batch(database, batch.id, f"its results could not be stored: {error!r}")


def _finish_some_runs(database: Database, batch: Batch) -> bool:
    """Takes one configuration and target in each transaction, which bounds both memory and the wait for the lock."""
    with database.write() as session:
        if not try_lock(session, batch.id):  # Every worker finds it complete, and one is enough.
            return False
        lock_project(session, batch.project_id)
        pending = select(Run).where(Run.batch_id == batch.id).order_by(Run.id)
        if (first := session.scalar(pending.limit(1))) is None:
            session.execute(delete(Batch).where(Batch.id == batch.id))
            return False
        alike = session.scalars(pending.where(Run.inputs == first.inputs)).all()
        record_facts(session, alike, batch.work_order["repeats"])
        store_measurements(session, alike, arrived_measurements(session, first))
        return True


def abandon_batch(database: Database, batch_id: int, error: str, state: RunState = RunState.FAILED) -> None:
    """Ends its runs. Recording the missing shaders as failed would blame the commit for a fault of the service."""
    with database.write() as session:
        if batch := session.get(Batch, batch_id):
            lock_project(session, batch.project_id)
            failed = {"state": state, "error": error, "finished_at": now(session)}
            session.execute(update(Run).where(Run.batch_id == batch_id).values(failed))
            session.execute(delete(Batch).where(Batch.id == batch_id))
