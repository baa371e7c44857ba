"""Stores the results of a batch whose jobs are all done: as runs, as verdicts or as traces."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl
from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from ...reports.measurements import Measurements
from ...support.errors import InputError, UnreachableError
from ..run_metadata import RunMetadata, copy_metadata, recall_repeats, record_metadata
from ..runs import arrived_measurements, arrived_rows, layers_of, store_measurements
from ..storage.blobs import value_hash
from ..storage.database import Database, lock_project, try_lock
from ..storage.layers import LayerReader
from ..storage.memos import store_memo
from ..storage.schema import Batch, BatchKind, Job, JobResult, JobState, Run, RunState
from ..storage.verdicts import record_verdicts
from .batches import abandon_batch
from .orders import WorkOrder, trace_basis

_MAX_METRICS_OF_A_PATCH = 200  # The project keeps each name for good.


def finish_complete_batches(database: Database, batch_id: int | None = None) -> bool:
    """Stores this batch, or every batch, if its jobs are all done, and returns whether there was one.

    Any process may call this at any time.
    """
    query = select(Batch).where(~exists().where(Job.batch_id == Batch.id, Job.state != JobState.DONE))
    with database.read() as session:
        complete = session.scalars(query if batch_id is None else query.where(Batch.id == batch_id)).all()
    for batch in complete:
        try:
            while _store_next(database, batch):
                pass
        except UnreachableError:
            raise
        except Exception as error:  # Left in place, this batch would hold up every later one for ever.
            abandon_batch(database, batch.id, f"its results could not be stored: {error!r}")
    return bool(complete)


def _store_next(database: Database, batch: Batch) -> bool:
    """Stores one configuration and target. A transaction for each bounds both memory and the wait for the lock."""
    with database.write() as session:
        if not try_lock(session, batch.id):  # Every worker finds it complete, and one is enough.
            return False
        lock_project(session, batch.project_id)
        own_results = JobResult.job_id.in_(select(Job.id).where(Job.batch_id == batch.id))
        inputs = session.scalar(select(Run.inputs).filter_by(batch_id=batch.id).order_by(Run.id).limit(1))
        if (inputs := inputs or session.scalar(select(JobResult.inputs).where(own_results).limit(1))) is None:
            session.execute(delete(Batch).where(Batch.id == batch.id))
            return False

        order = WorkOrder.from_json(batch.work_order)
        if batch.kind == BatchKind.TRACE:
            _store_traces(session, batch, order, inputs)
        else:
            measured = arrived_measurements(session, batch.id, inputs)
            if order.scope and len(measured.metrics) > _MAX_METRICS_OF_A_PATCH:
                raise InputError(f"the patch reports more than {_MAX_METRICS_OF_A_PATCH} metrics")
            if order.verify:
                record_verdicts(session, batch.project_id, measured.frame, order.fingerprint, order.scope)
            if batch.kind == BatchKind.MEASURE:
                (_repair_runs if order.part else _store_runs)(session, batch, inputs, measured)
        session.execute(delete(JobResult).where(own_results, JobResult.inputs == inputs))
        return True


def _store_runs(session: Session, batch: Batch, inputs: str, measured: Measurements) -> None:
    found = select(JobResult.run_metadata).join(Job).where(Job.batch_id == batch.id, JobResult.inputs == inputs)
    shards = [RunMetadata(**each) for each in session.scalars(found.order_by(Job.id)) if each]
    runs = session.scalars(select(Run).filter_by(batch_id=batch.id, inputs=inputs)).all()
    for run in runs:
        record_metadata(run, shards, batch.work_order["repeats"])
        is_reusable = all(shard.reusable for shard in shards)
        if not is_reusable and run.repeats == 1:
            recall_repeats(session, run)
        if not batch.work_order.get("nonce") and not is_reusable:
            # No later request then finds it, shares it or takes it for a baseline.
            run.key, run.environment = (value_hash(each, batch.created_at) for each in (run.key, run.environment))
    if runs:  # They may all have been cancelled.
        store_measurements(session, runs, measured)


def _repair_runs(session: Session, batch: Batch, inputs: str, measured: Measurements) -> None:
    """Replaces some shaders' results in every run with these inputs. Repairing only one would blame its neighbour."""
    alike: Sequence[Run] = session.scalars(select(Run).filter_by(project_id=batch.project_id, inputs=inputs)).all()
    donor, stored = next((run, stored) for run in alike if (stored := layers_of(run)))
    kept = LayerReader(batch.project_id).read(session, stored)
    kept = kept.filter(~pl.col("shader").is_in(measured.frame["shader"].implode()))
    runs = [run for run in alike if run.state == RunState.DONE or run.batch_id == batch.id]
    for run in runs:
        if not layers_of(run):
            copy_metadata(run, donor)
    if runs:
        store_measurements(session, runs, Measurements(pl.concat([kept, measured.frame], how="diagonal_relaxed")))


def _store_traces(session: Session, batch: Batch, order: WorkOrder, inputs: str) -> None:
    by_shader = defaultdict(list)
    for rows in arrived_rows(session, batch.id, inputs):
        for row in rows:
            by_shader[row["shader"]].append(row)
    for shader, rows in by_shader.items():
        store_memo(session, batch.project_id, "trace", trace_basis(order, shader), rows)
