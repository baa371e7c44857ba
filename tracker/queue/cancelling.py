"""Cancels runs and tasks, and queues again the runs that did not finish well."""

from collections.abc import Collection, Sequence

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from ..project import Tracker
from ..runs import end_runs, mark_pending
from ..shaders import Listing
from ..storage.database import lock_project
from ..storage.schema import Batch, BatchKind, Branch, Priority, Run, RunState, Task, TaskRun
from .batches import create_batch, end_tasks, raise_priority
from .orders import order_of
from .reuse import reuse_work
from .tasks import advance_tasks, resume_tasks_of

_CANCELLED = "it was cancelled"


def cancel(tracker: Tracker, runs: Collection[Run] = (), tasks: Collection[Task] = ()) -> list[Run]:
    """Cancels runs, and tasks with the runs that no other task or watcher needs. Returns the cancelled runs."""
    with tracker.database.write() as session:
        lock_project(session, tracker.project_id)
        end_tasks(session, [task.id for task in tasks], RunState.CANCELLED, _CANCELLED)
        needed = set(session.scalars(select(TaskRun.run_id).join(Task).where(Task.state == RunState.PENDING)))
        is_watched = session.scalar(select(exists().where(Branch.project_id == tracker.project_id)))
        own = (run for task in tasks for run in task.runs if not (run.id in needed or (is_watched and run.is_history)))
        runs = [*runs, *own]
        pending = [run for run in _as_they_are_now(session, runs) if run.batch_id]
        batch_ids = {run.batch_id for run in pending}
        end_runs(session, pending, RunState.CANCELLED, _CANCELLED)
        for batch_id in batch_ids:  # Jobs go on where another run shares them.
            session.execute(delete(Batch).where(Batch.id == batch_id, ~exists().where(Run.batch_id == batch_id)))
    advance_tasks(tracker.database)
    return pending


def retry_runs(tracker: Tracker, runs: Collection[Run]) -> list[Run]:
    """Measures again whatever is not `ok` in these runs, with the corpus that they had. Returns those that change."""
    database = tracker.database
    orders = {run.id: order for run in runs if (order := order_of(tracker, run))}
    sizes = {corpus: len(Listing(database, corpus)) for corpus in {order.corpus for order in orders.values()}}
    with database.write() as session:
        lock_project(session, tracker.project_id)
        ended = [run for run in _as_they_are_now(session, runs) if run.id in orders and not run.batch_id]
        were_done = {run.id for run in ended if run.state == RunState.DONE}
        for run in ended:
            order = orders[run.id]
            if not reuse_work(session, database, run, order, Priority.REQUESTED, retry=True):
                batch = Batch(project_id=tracker.project_id, kind=BatchKind.MEASURE)
                mark_pending(run, create_batch(session, batch, order, sizes[order.corpus], Priority.REQUESTED))
        raise_priority(session, (run.batch_id for run in ended), Priority.REQUESTED)
        resume_tasks_of(session, (run for run in ended if run.id not in were_done))
    return [run for run in ended if run.batch_id or run.id not in were_done]


def _as_they_are_now(session: Session, runs: Collection[Run]) -> Sequence[Run]:
    return [session.get_one(Run, run_id) for run_id in dict.fromkeys(run.id for run in runs)]
