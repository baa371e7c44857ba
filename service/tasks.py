"""Follows, cancels and retries a unit of work as a whole, and bounds the work that page views start."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from ..support.errors import InputError, UnreachableError
from ..tracker.experiments import experiment_request
from ..tracker.queue import cancelling
from ..tracker.queue.orders import order_of
from ..tracker.queue.paired import request_of
from ..tracker.queue.status import BatchProgress, percent_done
from ..tracker.queue.tasks import PAIRED_KINDS, TaskRequest, current_task, get_tasks, request_task, unfinished_units
from ..tracker.reviews.reporting import review_request
from ..tracker.runs import why_unfinished
from ..tracker.storage.schema import Experiment, Priority, Review, RunState, Task
from .projects import Project

Unit = Experiment | Review | Task  # A reduction or a timing has no row but its task.

MAX_READER_TASKS = 60  # Within _READER_SECONDS, for all visitors who have no token that may write.
_READER_SECONDS = 600


class Access(Enum):
    """Who wants a task's result, which decides what may be started for it."""

    READER = auto()  # A visitor who may not write. They share an allowance.
    WRITER = auto()  # A visitor who may, but who only looks.
    REQUEST = auto()  # Somebody who asked for the work. Only this builds compilers, or tries a failure again.


class NeedsBuildError(InputError):
    """Nothing was started, since it needs a compiler to be built. Access.REQUEST starts it."""


class BusyError(UnreachableError):
    """Nothing was started, since the readers' allowance is spent."""


@dataclass(frozen=True)
class Status:
    state: RunState
    percent: int
    error: str | None = None


def start_task(project: Project, wanted: TaskRequest, access: Access) -> Task:
    """Returns a task, after starting it if it must be and may be."""
    if access != Access.REQUEST:
        if task := current_task(project, wanted):
            return task
        if any((order := order_of(project, run)) and order.compiler.build for run in wanted.runs):
            raise NeedsBuildError("This needs a build on the server, which a writer can start from its page.")
    if access == Access.READER:
        starts = project.reader_starts
        starts[:] = [moment for moment in starts if moment > time.monotonic() - _READER_SECONDS]
        if len(starts) >= MAX_READER_TASKS:
            raise BusyError("The server has compiled enough for readers for now. Sign in, or try in a few minutes.")
        starts.append(time.monotonic())
    task = request_task(project, wanted, Priority.TIP if access == Access.READER else Priority.REQUESTED)
    project.submit()
    return task


def finish_task(project: Project, wanted: TaskRequest) -> Task:
    """Starts a task if need be, and returns it once it has ended."""
    task = get_tasks(project, [request_task(project, wanted).id])[0]
    project.scheduler.wait(tasks=[task])
    return get_tasks(project, [task.id])[0]


def check_task(task: Task) -> None:
    """Raises unless a task that has been waited for is done."""
    if task.state == RunState.BROKEN:
        raise InputError(str(task.error))
    if task.state != RunState.DONE:
        cause = (
            why_unfinished(task.runs) or f"the {task.kind} could not be finished: {task.error or 'it was restarted'}"
        )
        raise UnreachableError(cause)


def task_status(project: Project, task: Task) -> Status:
    percent = task.percent if task.kind in PAIRED_KINDS else percent_done(project, task)
    return Status(RunState(task.state), percent, None if task.state == RunState.DONE else task.error)


def status_of(project: Project, unit: Unit) -> Status:
    """Returns how far a unit has got. It starts nothing."""
    if task := current_task(project, _request(project, unit)):
        return task_status(project, task)
    # It has no task until somebody asks for its result again.
    if any(run.state == RunState.PENDING for run in unit.runs):
        return Status(RunState.PENDING, 0)
    problem = why_unfinished(unit.runs)
    return Status(RunState.FAILED, 0, problem) if problem else Status(RunState.DONE, 100)


def list_unfinished(project: Project, limit: int, offset: int = 0) -> list[tuple[Unit, Status]]:
    """Lists the latest units that have not finished well."""
    return [(unit, task_status(project, task)) for unit, task in unfinished_units(project, offset + limit)[offset:]]


def waiting_units(project: Project, batches: Mapping[int, BatchProgress]) -> dict[int, list[Unit]]:
    """Returns the units that wait for each of these batches, by its id."""
    pending = [(unit, task) for unit, task in unfinished_units(project, None) if task.state == RunState.PENDING]
    return {
        id_: [unit for unit, task in pending if task.id == batch.task_id or id_ in (run.batch_id for run in task.runs)]
        for id_, batch in batches.items()
    }


def cancel_unit(project: Project, unit: Unit) -> Status:
    """Cancels a unit, with its runs that no other needs."""
    task = current_task(project, _request(project, unit))
    cancelling.cancel(project, [] if task else unit.runs, [task] if task else [])
    return status_of(project, unit)


def retry_unit(project: Project, unit: Unit, wait: bool = False) -> Status:
    """Queues whatever a unit lacks. That resumes one that was cancelled, and retries one that failed."""
    cancelling.retry_runs(project, [run for run in unit.runs if run.state != RunState.DONE])
    task = start_task(project, wanted := _request(project, unit), Access.REQUEST)
    if wait:
        check_task(task := finish_task(project, wanted))
    return task_status(project, task)


def _request(project: Project, unit: Unit) -> TaskRequest:
    if isinstance(unit, Task):
        return request_of(project, unit)
    return review_request(project, unit) if isinstance(unit, Review) else experiment_request(project, unit)
