"""What the queue and its workers are doing."""

from dataclasses import dataclass

from sqlalchemy import case, func, select, update

from ..project import Tracker
from ..storage.database import Database, now
from ..storage.schema import Batch, BatchKind, Commit, Job, JobState, Run, RunState, Task, TaskKind, Verdict, Worker
from .jobs import LEASE_SECONDS


@dataclass(frozen=True)
class BatchProgress:
    kind: BatchKind
    task_id: int | None
    shaders: int
    shaders_done: int
    jobs_queued: int
    jobs_running: int
    error: str | None  # Why one of its jobs was handed back.
    task_kind: TaskKind | None = None

    @property
    def finds_flips(self) -> bool:
        """Whether it follows shaders along an experiment's curve, which is stored as a trace."""
        return (self.kind, self.task_kind) == (BatchKind.TRACE, TaskKind.EXPERIMENT)


def batch_progress(tracker: Tracker) -> dict[int, BatchProgress]:
    """Returns the project's unfinished batches, by id."""
    shaders = Job.stop - Job.start
    per_batch = (
        select(
            Batch.id,
            Batch.kind,
            Batch.task_id,
            func.sum(shaders),
            func.sum(case((Job.state == JobState.DONE, shaders), else_=0)),
            func.count().filter(Job.state == JobState.QUEUED),
            func.count().filter(Job.state == JobState.RUNNING),
            func.max(Job.error),
            Task.kind,
        )
        .join_from(Batch, Job)
        .outerjoin(Task, Task.id == Batch.task_id)
        .where(Batch.project_id == tracker.project_id)
        .group_by(Batch.id, Task.kind)
        .order_by(Batch.id)
    )
    with tracker.database.read() as session:
        return {row[0]: BatchProgress(*row[1:]) for row in session.execute(per_batch)}


def percent_done(tracker: Tracker, task: Task) -> int:
    """Returns how far a task has got. It never falls, though a task finds more work as it goes, and may be retried."""
    if task.state == RunState.DONE:
        return 100
    batches = batch_progress(tracker)
    shares = {batch_id: batch.shaders_done / max(batch.shaders, 1) for batch_id, batch in batches.items()}
    own = [shares.get(run.batch_id or 0, run.state == RunState.DONE) for run in task.runs] or [1]
    measured = sum(own) / max(len(own), task.request.get("expected_runs", 0))  # A search adds runs as it goes.
    # Nobody knows how many batches are to come, so each takes up a part of what is left.
    finished = len(task.attempted) - sum(1 - shares[id_] for id_, batch in batches.items() if batch.task_id == task.id)
    percent = int(80 * measured + 19 * (1 - 0.6 ** max(finished, 0)))
    if percent > task.percent:
        with tracker.database.write() as session:
            session.execute(update(Task).where(Task.id == task.id, Task.percent < percent).values(percent=percent))
    return max(percent, task.percent)


def pending_runs(tracker: Tracker) -> list[Run]:
    pending = select(Run).where(Run.project_id == tracker.project_id, Run.batch_id.is_not(None))
    with tracker.database.read() as session:
        return list(session.scalars(pending.order_by(Run.id)))


def pending_tasks(tracker: Tracker) -> list[Task]:
    pending = select(Task).filter_by(project_id=tracker.project_id, state=RunState.PENDING)
    with tracker.database.read() as session:
        return list(session.scalars(pending.order_by(Task.id)))


def pending_task_ids(tracker: Tracker) -> set[int]:
    with tracker.database.read() as session:
        return set(session.scalars(select(Task.id).filter_by(project_id=tracker.project_id, state=RunState.PENDING)))


def live_workers(database: Database) -> list[Worker]:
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
    """Returns a value that is cheap to read, and that changes whenever a run or a task is added, resumed or ended."""
    runs = select(func.count(), func.count(Run.batch_id), func.max(Run.finished_at), func.sum(Run.verdict_epoch))
    tasks = select(func.count(), func.count(Task.finished_at), func.max(Task.finished_at))
    own = (runs.where(Run.project_id == tracker.project_id), tasks.where(Task.project_id == tracker.project_id))
    with tracker.database.read() as session:
        return str([tuple(session.execute(query).one()) for query in own])


def verdicts_marker(tracker: Tracker) -> int | None:
    """Returns a value that changes whenever a verdict is stored, for this project or another."""
    with tracker.database.read() as session:
        return session.scalar(select(func.max(Verdict.id)))


def change_marker(tracker: Tracker) -> str:
    """Returns a value that also changes whenever a job's results arrive, or a job with a budget moves on."""
    budgeted = select(func.sum(Task.percent)).filter_by(project_id=tracker.project_id, state=RunState.PENDING)
    with tracker.database.read() as session:
        percent = session.scalar(budgeted.where(Task.progress.is_not(None)))
    return f"{runs_marker(tracker)} {percent} {sum(batch.shaders_done for batch in batch_progress(tracker).values())}"
