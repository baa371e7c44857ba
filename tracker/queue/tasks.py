"""Drives tasks: the checks, traces, experiments and reviews that follow from finished runs.

A task is written as a generator that yields the compiles it needs, and returns its result. Whenever a task has no
pending run and no batch, it gets a job that runs that generator from the start, up to the first compile that has not
been attempted. So a task has no state but what is stored, and advances on any worker, whoever is watching.
"""

from collections.abc import Collection, Generator, Iterable, Sequence
from typing import Any, NamedTuple

import zstandard
from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from ...reports.wording import some_of
from ..project import Tracker
from ..runs import why_unfinished
from ..storage.database import Database, in_groups, lock_project, now
from ..storage.schema import Batch, BatchKind, Experiment, Job, Priority, Review, Run, RunState, Task, TaskKind, TaskRun
from .batches import create_batch, end_tasks, queue_recompile, raise_priority
from .orders import Recompile

PAIRED_KINDS = (TaskKind.REDUCTION, TaskKind.TIMING)  # These have one long job in place of steps: see paired.py.

_UNFINISHED = (RunState.FAILED, RunState.CANCELLED)
_RESTARTED: dict[str, Any] = {"state": RunState.PENDING, "error": None, "attempted": [], "finished_at": None}


class Result(NamedTuple):
    basis: str
    data: bytes | None = None
    error: str | None = None  # What it had to go without.


Steps = Generator[Iterable[Recompile], None, Result | None]  # None if it has added runs, and must wait for them.


class TaskRequest(NamedTuple):
    kind: TaskKind
    key: str
    runs: Sequence[Run]
    basis: str  # A finished task with another basis is out of date.
    arguments: dict[str, Any] | None = None


def find_task(session: Session, project_id: int, kind: TaskKind, key: str) -> Task | None:
    return session.scalar(select(Task).filter_by(project_id=project_id, kind=kind, key=key))


def current_task(tracker: Tracker, wanted: TaskRequest) -> Task | None:
    """Returns the task, unless there is none or its result is out of date."""
    with tracker.database.read() as session:
        task = find_task(session, tracker.project_id, wanted.kind, wanted.key)
    return None if task and _is_stale(task, wanted) else task


def find_undecided(tracker: Tracker, wanted: TaskRequest) -> Task | None:
    """Returns the task if it has a result and no basis, as one that a migration made."""
    undecided = select(Task).filter_by(project_id=tracker.project_id, kind=wanted.kind, key=wanted.key, basis=None)
    with tracker.database.read() as session:
        return session.scalar(undecided.filter_by(state=RunState.DONE))


def set_basis(tracker: Tracker, task: Task, basis: str) -> None:
    with tracker.database.write() as session:
        session.execute(update(Task).filter_by(id=task.id, basis=None).values(basis=basis))


def request_task(tracker: Tracker, wanted: TaskRequest, priority: Priority = Priority.REQUESTED) -> Task:
    """Returns the task, after starting it if it is new or out of date, or did not finish well."""
    task = current_task(tracker, wanted)
    if task and task.state == RunState.DONE and not task.error:
        return task
    with tracker.database.write() as session:
        lock_project(session, tracker.project_id)
        return add_task(session, tracker, wanted, priority)


def add_task(session: Session, tracker: Tracker, wanted: TaskRequest, priority: Priority = Priority.REQUESTED) -> Task:
    """Does what `request_task` does, within the caller's transaction, which holds the project's lock."""
    task = find_task(session, tracker.project_id, wanted.kind, wanted.key)
    if task is None:
        task = Task(project_id=tracker.project_id, kind=wanted.kind, key=wanted.key, created_at=now(session))
        task.members = [TaskRun(position=at, run=session.get_one(Run, run.id)) for at, run in enumerate(wanted.runs)]
        task.attempted, task.percent = [], 0
        session.add(task)
    elif task.state == RunState.PENDING:
        priority = min(priority, Priority(task.priority))
        raise_priority(session, session.scalars(select(Batch.id).filter_by(task_id=task.id)), priority)
    elif task.error or _is_stale(task, wanted):
        task.attempted, task.error = [], None
    else:
        return task
    task.request = {"settings": tracker.settings.model_dump(mode="json"), **(wanted.arguments or {})}
    task.state, task.priority, task.finished_at = RunState.PENDING, int(priority), None
    session.flush()
    return task


def _is_stale(task: Task, wanted: TaskRequest) -> bool:
    return task.state == RunState.DONE and task.basis != wanted.basis


def resume_tasks_of(session: Session, runs: Iterable[Run]) -> None:
    """Resumes the tasks that had ended for want of these runs, which are queued again, unless they still lack one."""
    lacks_run = exists().where(TaskRun.task_id == Task.id, TaskRun.run_id == Run.id, Run.state.in_(_UNFINISHED))
    ended = update(Task).where(Task.state.in_([*_UNFINISHED, RunState.BROKEN]), ~lacks_run)
    for run_ids in in_groups(run.id for run in runs):
        users = select(TaskRun.task_id).where(TaskRun.run_id.in_(run_ids)).correlate(None)
        session.execute(ended.where(Task.id.in_(users)).values(_RESTARTED))


def restart_tasks(tracker: Tracker, tasks: Collection[Task]) -> None:
    """Starts tasks again that have ended with an error."""
    for some in in_groups(task.id for task in tasks):
        with tracker.database.write() as session:
            ended = update(Task).where(Task.id.in_(some), Task.finished_at.is_not(None), Task.error.is_not(None))
            session.execute(ended.values(_RESTARTED))


def get_tasks(tracker: Tracker, task_ids: Collection[int]) -> list[Task]:
    """Returns the tasks as they are now, in the order of their ids."""
    own = select(Task).filter_by(project_id=tracker.project_id).order_by(Task.id)
    with tracker.database.read() as session:
        return [task for ids in in_groups(sorted(task_ids)) for task in session.scalars(own.where(Task.id.in_(ids)))]


def unfinished_units(tracker: Tracker, limit: int | None) -> list[tuple[Experiment | Review | Task, Task]]:
    """Lists the latest experiments, reviews, reductions and timings whose task is not done."""
    unfinished = select(Task).where(Task.project_id == tracker.project_id, Task.state != RunState.DONE)
    unfinished = unfinished.where(Task.kind.in_([TaskKind.EXPERIMENT, TaskKind.REVIEW, *PAIRED_KINDS]))
    own = {"project_id": tracker.project_id}
    with tracker.database.read() as session:

        def unit_of(task: Task) -> Experiment | Review | Task | None:
            if task.kind in PAIRED_KINDS:
                return task
            if task.kind == TaskKind.REVIEW:
                return session.scalar(select(Review).filter_by(**own, key=task.key))
            named = select(Experiment).filter_by(**own, name=task.request["name"])
            return session.scalar(named.where(Experiment.created_at <= task.created_at))

        tasks = session.scalars(unfinished.order_by(Task.id.desc()).limit(limit)).all()
        return [(unit, task) for task in tasks if (unit := unit_of(task))]


def result_of(tracker: Tracker, task: Task) -> bytes:
    with tracker.database.read() as session:
        stored = session.execute(select(Task.result).filter_by(id=task.id)).scalar_one()
    return zstandard.decompress(stored) if stored else b""


def advance_tasks(database: Database) -> None:
    """Queues the next step of each task that waits for nothing. Any process may call this at any time."""
    has_pending_run = exists().where(TaskRun.task_id == Task.id, TaskRun.run_id == Run.id, Run.batch_id.is_not(None))
    ready = select(Task).where(
        Task.state == RunState.PENDING, ~has_pending_run, ~exists().where(Batch.task_id == Task.id)
    )
    with database.read() as session:
        project_ids = session.scalars(ready.with_only_columns(Task.project_id).distinct()).all()
    for project_id in project_ids:
        with database.write() as session:
            lock_project(session, project_id)
            for task in session.scalars(ready.filter_by(project_id=project_id).order_by(Task.id)).all():
                if problem := why_unfinished(task.runs):
                    end_tasks(session, [task.id], next(r.state for r in task.runs if r.state in _UNFINISHED), problem)
                else:
                    kind = BatchKind.PAIRED if task.kind in PAIRED_KINDS else BatchKind.STEP
                    step = Batch(project_id=project_id, kind=kind, task_id=task.id)
                    step.toolchain = task.request.get("toolchain")  # Set where the step itself needs the compiler.
                    create_batch(session, step, None, 0, task.priority)


def next_step(task: Task, steps: Steps) -> list[Recompile] | Result:
    """Runs a task's generator up to the first compiles that it has not attempted, or else to its result."""
    unverified: set[str] = set()
    try:
        while True:
            wanted = {each.identity: each for each in next(steps) if each.shaders}
            if new := [each for identity, each in wanted.items() if identity not in task.attempted]:
                return new
            unverified.update(*(each.shaders for each in wanted.values() if each.kind == BatchKind.VERIFY))
    except StopIteration as end:
        result: Result | None = end.value
        if result is None:
            return []
        return (
            result._replace(error=f"verifying {some_of(sorted(unverified))} gave no result") if unverified else result
        )


def store_step(database: Database, task: Task, job_id: int, attempt: int, step: list[Recompile] | Result) -> bool:
    """Queues a step's compiles or stores its result, unless its job has passed to another worker."""
    with database.write() as session:
        lock_project(session, task.project_id)
        own_batch = select(Job.batch_id).filter_by(id=job_id, attempt=attempt).scalar_subquery()
        if not session.connection().execute(delete(Batch).where(Batch.id == own_batch)).rowcount:
            return False
        task = session.get_one(Task, task.id)
        if any(run.batch_id for run in task.runs):
            step = []  # A run was queued again meanwhile, so the task waits for it and takes this step again.
        if isinstance(step, Result):
            task.state, task.basis, task.finished_at = RunState.DONE, step.basis, now(session)
            task.error, task.percent = task.error or step.error, 100
            task.result = step.data and zstandard.compress(step.data)
            finished = update(Review).filter_by(project_id=task.project_id, key=task.key, finished_at=None)
            session.execute(finished.values(finished_at=task.finished_at))
        else:
            task.attempted = [*task.attempted, *(wanted.identity for wanted in step)]
            for wanted in step:
                batch = Batch(project_id=task.project_id, task_id=task.id)
                queue_recompile(session, database, batch, wanted, task.priority)
    advance_tasks(database)
    return True
