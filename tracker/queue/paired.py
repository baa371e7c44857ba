"""Holds the books of the tasks whose one job runs two compilers side by side: reductions and timings.

Such a job lasts as long as its budget. It saves its state in the task's result as it goes, so whatever stops it, the
next job carries on from there.
"""

from typing import Any

import zstandard
from sqlalchemy import exists, select, update

from ...reports.options import MAX_BUDGET
from ...support.errors import InputError, NotFoundError
from ..project import Tracker
from ..runs import side_name
from ..storage.blobs import value_hash
from ..storage.database import Database
from ..storage.schema import Job, JobState, Run, Task, TaskKind, is_id
from .jobs import Claim
from .orders import order_of
from .tasks import TaskRequest


def paired_request(
    tracker: Tracker, kind: TaskKind, before: Run, after: Run, subject: dict[str, Any], budget: float
) -> TaskRequest:
    """Returns the task for this subject. With a larger budget, it is the same task, which goes on for longer."""
    if not 0 < budget <= MAX_BUDGET:
        raise InputError(f"the budget must be more than 0 and at most {MAX_BUDGET} seconds")
    if before.target != after.target:
        raise InputError(f"the two sides are on different targets, {before.target} and {after.target}")
    for run in (before, after):
        if (order := order_of(tracker, run)) is None:
            raise InputError(f"{side_name(run)} was imported, so there is no compiler to run")
        toolchain = order.compiler.toolchain
    arguments = {"subject": subject, "budget": budget, "toolchain": toolchain}
    return TaskRequest(kind, value_hash(before.id, after.id, subject), [before, after], basis_of(budget), arguments)


def request_of(tracker: Tracker, task: Task, budget: float | None = None) -> TaskRequest:
    before, after = task.runs
    budget = budget or task.request["budget"]
    return paired_request(tracker, task.kind, before, after, task.request["subject"], budget)


def basis_of(budget: float) -> str:
    return value_hash(float(budget))


def get_paired(tracker: Tracker, kind: TaskKind, task_id: int) -> Task:
    with tracker.database.read() as session:
        query = select(Task).filter_by(project_id=tracker.project_id, kind=kind, id=task_id)
        if task := session.scalar(query) if is_id(task_id) else None:
            return task
    raise NotFoundError(f"this project has no {kind} {task_id}")


def list_paired(tracker: Tracker, kind: TaskKind, limit: int, offset: int = 0) -> list[Task]:
    """Lists the tasks of a kind, latest first."""
    query = select(Task).filter_by(project_id=tracker.project_id, kind=kind).order_by(Task.id.desc())
    with tracker.database.read() as session:
        return list(session.scalars(query.limit(limit).offset(offset)))


def paired_of(tracker: Tracker, kind: TaskKind, before: Run, after: Run) -> list[Task]:
    """Lists the tasks of a kind that are about two runs, latest first."""
    query = select(Task).filter_by(project_id=tracker.project_id, kind=kind).order_by(Task.id.desc())
    query = query.where(*(Task.members.any(position=at, run_id=run.id) for at, run in enumerate((before, after))))
    with tracker.database.read() as session:
        return list(session.scalars(query))


def save_progress(database: Database, held: Claim, state: bytes, percent: int, line: str) -> bool:
    """Stores a job's state, unless the job was cancelled or has passed to another worker."""
    is_held = exists().where(Job.id == held.job_id, Job.attempt == held.attempt, Job.state == JobState.RUNNING)
    values = {"result": zstandard.compress(state), "percent": percent, "progress": line}
    with database.write() as session:
        saved = update(Task).where(Task.id == held.batch.task_id, is_held).values(values)
        return bool(session.connection().execute(saved).rowcount)
