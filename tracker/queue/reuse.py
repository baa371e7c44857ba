"""Gives a run the results of another with the same inputs. A failure is never passed on: it is measured again."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from ...reports.measurements import STATUSES
from ..run_metadata import copy_metadata
from ..runs import layers_of, mark_done, mark_pending
from ..storage.database import Database, now
from ..storage.layers import shaders_with_status
from ..storage.schema import Batch, BatchKind, Run, RunState
from .batches import queue_recompile
from .orders import Recompile, WorkOrder

FAILURES = ("failed", "timeout")  # The statuses that a fault of the machine can cause.
_NOT_OK = [status for status in STATUSES if status != "ok"]


def reuse_work(session: Session, database: Database, run: Run, order: WorkOrder, priority: int, retry: bool) -> bool:
    """Finishes the run, or queues only what it lacks. Returns False where the whole corpus must be measured.

    With `retry`, it lacks every shader that is not `ok`.
    """
    same = select(Run).filter_by(project_id=run.project_id, inputs=run.inputs, environment=run.environment)
    same = same.order_by(Run.timeouts, Run.id).limit(1)
    done = run if run.state == RunState.DONE else session.scalar(same.filter_by(state=RunState.DONE))
    queued = session.scalar(same.where(Run.batch_id.is_not(None)))
    stored = done and layers_of(done)
    failed = shaders_with_status(session, stored, _NOT_OK if retry else FAILURES) if stored else set()
    if failed and not queued:
        again = Recompile(BatchKind.MEASURE, order, failed)
        if batch_id := queue_recompile(session, database, Batch(project_id=run.project_id), again, priority):
            mark_pending(run, batch_id)
            return True
    if donor := (queued or done) if failed else (done or queued):
        share_work(run, donor, now(session))
    return donor is not None


def share_work(run: Run, donor: Run, moment: float) -> None:
    """Joins the donor's batch, or takes its measurements."""
    if donor.batch_id:
        mark_pending(run, donor.batch_id)
    elif (stored := layers_of(donor)) and (run.state, layers_of(run)) != (RunState.DONE, stored):
        mark_done(run, stored, donor.timeouts, donor.verdict_epoch, moment)
        copy_metadata(run, donor)
