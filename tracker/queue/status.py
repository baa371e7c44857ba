"""What the queue and its workers are doing."""

from dataclasses import dataclass

from sqlalchemy import case, func, select

from ..project import Tracker
from ..storage.database import Database, now
from ..storage.schema import Batch, Commit, Job, JobState, Run, RunState, Worker
from .jobs import LEASE_SECONDS


@dataclass(frozen=True)
class BatchProgress:
    shaders: int
    shaders_done: int
    jobs_queued: int
    jobs_running: int
    error: str | None  # Why one of its jobs was handed back.


def batch_progress(tracker: Tracker) -> dict[int, BatchProgress]:
    """The project's unfinished batches, by id."""
    shaders = Job.stop - Job.start
    per_batch = (
        select(
            Job.batch_id,
            func.sum(shaders),
            func.sum(case((Job.state == JobState.DONE, shaders), else_=0)),
            func.count().filter(Job.state == JobState.QUEUED),
            func.count().filter(Job.state == JobState.RUNNING),
            func.max(Job.error),
        )
        .join(Batch)
        .where(Batch.project_id == tracker.project_id)
        .group_by(Job.batch_id)
        .order_by(Job.batch_id)
    )
    with tracker.database.read() as session:
        return {row[0]: BatchProgress(*row[1:]) for row in session.execute(per_batch)}


def live_workers(tracker: Tracker) -> list[Worker]:
    """Those of the whole database, since a worker serves every project."""
    return workers_of(tracker.database)


def workers_of(database: Database) -> list[Worker]:
    with database.read() as session:
        alive = select(Worker).where(Worker.seen_at > now(session) - LEASE_SECONDS)
        return list(session.scalars(alive.order_by(Worker.name)))


def count_runs(tracker: Tracker) -> dict[RunState, int]:
    per_state = select(Run.state, func.count()).where(Run.project_id == tracker.project_id).group_by(Run.state)
    with tracker.database.read() as session:
        counts = {state: count for state, count in session.execute(per_state)}  # noqa: C416
    return {state: counts[state] for state in RunState if state in counts}


def latest_runs(
    tracker: Tracker,
    limit: int,
    offset: int = 0,
    *,
    sha: str | None = None,
    target: str | None = None,
    state: str | None = None,
) -> list[Run]:
    wanted = ((Commit.sha, sha), (Run.target, target), (Run.state, state))
    query = select(Run).join(Run.commit).where(Run.project_id == tracker.project_id)
    query = query.where(*(column == value for column, value in wanted if value is not None))
    with tracker.database.read() as session:
        return list(session.scalars(query.order_by(Run.id.desc()).limit(limit).offset(offset)))


def runs_marker(tracker: Tracker) -> str:
    """Cheap to read, and different whenever a run was added, queued again or ended."""
    runs = select(func.count(), func.count(Run.batch_id), func.max(Run.finished_at))
    with tracker.database.read() as session:
        return str(tuple(session.execute(runs.where(Run.project_id == tracker.project_id)).one()))


def change_marker(tracker: Tracker) -> str:
    """The same, and also different whenever a job's results have arrived."""
    return f"{runs_marker(tracker)} {sum(batch.shaders_done for batch in batch_progress(tracker).values())}"
