"""Moves the shaders that are likeliest to have changed to the front of the queue, each as a job of its own."""

from collections.abc import Collection
from itertools import islice

from sqlalchemy import select
from sqlalchemy.orm import Session

from ..project import Tracker
from ..shaders import load_listing
from ..storage.database import lock_project
from ..storage.schema import Batch, Job, JobState, Priority
from .orders import WorkOrder

FIRST_SHADERS = 12
_AHEAD_OF_ALL = min(Priority) - 1


def put_first(tracker: Tracker, batch_ids: Collection[int], likely: Collection[str]) -> None:
    """Makes the same few shaders go first in each batch. If too few are `likely`, others make up the number."""
    with tracker.database.read() as session:
        batches = session.scalars(select(Batch).where(Batch.id.in_(batch_ids))).all()
    for batch in batches:
        order = WorkOrder.from_json(batch.work_order)
        listing = load_listing(tracker.database, order.part or order.corpus)
        ranked = sorted(range(len(listing)), key=lambda position: listing[position].name not in likely)
        with tracker.database.write() as session:
            lock_project(session, tracker.project_id)
            for position in islice(ranked, FIRST_SHADERS):
                _split_off(session, batch.id, position)


def _split_off(session: Session, batch_id: int, position: int) -> None:
    """Narrows a queued job to this one shader, and adds jobs for the rest of its shard."""
    holding = select(Job).filter_by(batch_id=batch_id, state=JobState.QUEUED)
    if job := session.scalar(holding.where(Job.start <= position, Job.stop > position).with_for_update()):
        session.add_all(
            Job(batch_id=batch_id, start=start, stop=stop, state=JobState.QUEUED, priority=job.priority, announced_at=0)
            for start, stop in ((job.start, position), (position + 1, job.stop))
            if start < stop
        )
        job.start, job.stop, job.priority, job.announced_at = position, position + 1, _AHEAD_OF_ALL, 0
