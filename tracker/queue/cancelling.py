"""Cancels runs, and queues again those that did not finish well."""

from collections.abc import Collection

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from ..project import Tracker
from ..runs import get_runs, layers_of, mark_done, no_such_run
from ..shaders import Listing
from ..storage.database import lock_project, now
from ..storage.schema import Batch, Priority, Run, RunState
from .batches import create_batch, hasten, kept_order
from .scheduling import find_donor, mark_pending, share_work


def pending_runs(tracker: Tracker) -> list[Run]:
    pending = select(Run).where(Run.project_id == tracker.project_id, Run.batch_id.is_not(None))
    with tracker.database.read() as session:
        return list(session.scalars(pending.order_by(Run.id)))


def cancel_runs(tracker: Tracker, run_ids: Collection[int]) -> list[Run]:
    """Returns those that were pending. Jobs go on only where another run shares them."""
    runs = _named_runs(tracker, run_ids)
    with tracker.database.write() as session:
        lock_project(session, tracker.project_id)
        pending = [run for run in _as_they_are_now(session, runs) if run.state == RunState.PENDING]
        batch_ids, moment = {run.batch_id for run in pending}, now(session)
        for run in pending:
            if stored := layers_of(run):  # It was being measured again, and keeps what it had.
                mark_done(run, stored, run.timeouts, moment)
            else:
                run.state, run.error = RunState.CANCELLED, "it was cancelled"
                run.batch_id, run.finished_at = None, moment
        session.flush()
        for batch_id in batch_ids:
            session.execute(delete(Batch).where(Batch.id == batch_id, ~exists().where(Run.batch_id == batch_id)))
    return pending


def retry_runs(tracker: Tracker, run_ids: Collection[int]) -> list[Run]:
    """Takes those that failed, were cancelled, did not build or have timeouts, and returns them.

    Each is measured as it was first requested, with the corpus of that time. The caller then wakes the workers.
    """
    runs = [run for run in _named_runs(tracker, run_ids) if _may_do_better(run)]
    orders = {run.id: order for run in runs if (order := kept_order(tracker.database, run))}
    sizes = {corpus: len(Listing(tracker.database, corpus)) for corpus in {each.corpus for each in orders.values()}}
    with tracker.database.write() as session:
        lock_project(session, tracker.project_id)
        retried = [run for run in _as_they_are_now(session, runs) if run.id in orders and _may_do_better(run)]
        for run in retried:
            if donor := find_donor(session, run):
                share_work(run, donor, now(session))
            else:
                order = orders[run.id]
                batch_id = create_batch(session, tracker.project_id, order, sizes[order.corpus], Priority.REQUESTED)
                mark_pending(run, batch_id)
        hasten(session, retried, Priority.REQUESTED)
    return retried


def _may_do_better(run: Run) -> bool:
    return run.timeouts > 0 if run.state == RunState.DONE else run.state != RunState.PENDING


def _named_runs(tracker: Tracker, run_ids: Collection[int]) -> list[Run]:
    runs = get_runs(tracker, dict.fromkeys(run_ids))
    if unknown := set(run_ids) - {run.id for run in runs}:
        raise no_such_run(min(unknown))
    return runs


def _as_they_are_now(session: Session, runs: Collection[Run]) -> list[Run]:
    return [session.get_one(Run, run.id) for run in runs]
