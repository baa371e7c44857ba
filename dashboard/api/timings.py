"""Starts, lists and reports comparisons of compile time."""

from dataclasses import asdict
from functools import partial
from typing import Any

from ...reports.options import TIMING_BUDGET
from ...service import timings
from ...service.projects import Project
from ...service.runs import get_run
from ...service.tasks import cancel_unit, retry_unit
from ...service.tokens import Permission
from ...service.values import Task
from .models import Budget, BudgetedTask, Id, Input, Page, Paging, budgeted_fields
from .routing import route


class Timing(BudgetedTask):
    pass


class TimingResult(Timing):
    compile_time: dict[str, Any] | None
    """The verdict so far, as a comparison's JSON has it."""


class TimingRequest(Input):
    before: Id
    """A finished run's id."""
    after: Id
    budget: Budget = TIMING_BUDGET


@route("GET", "/timings", Permission.READ)
def list_timings(project: Project, query: Paging) -> Page[Timing]:
    """Lists comparisons of compile time, the latest first."""
    return query.page(partial(timings.list_timings, project), _show)


@route("POST", "/timings", Permission.WRITE, 202)
def start_timing(project: Project, json: TimingRequest) -> Timing:
    """Times two runs' compilers. Once it is done, their comparison and their review have the verdict."""
    before, after = get_run(project, json.before), get_run(project, json.after)
    return _show(timings.start_timing(project, before, after, json.budget))


@route("GET", "/timings/<int:timing_id>", Permission.READ)
def get_timing(project: Project, timing_id: int) -> TimingResult:
    """Returns one comparison of compile time, with its verdict so far."""
    task = timings.get_timing(project, timing_id)
    result = timings.compile_time_of(project, task)
    return TimingResult(**budgeted_fields(task), compile_time=asdict(result) if result else None)


@route("POST", "/timings/<int:timing_id>/cancel", Permission.WRITE)
def cancel_timing(project: Project, timing_id: int) -> Timing:
    """Stops a timing, which keeps its samples."""
    cancel_unit(project, timings.get_timing(project, timing_id))
    return _show(timings.get_timing(project, timing_id))


@route("POST", "/timings/<int:timing_id>/retry", Permission.WRITE, 202)
def retry_timing(project: Project, timing_id: int) -> Timing:
    """Resumes a timing that was cancelled or failed."""
    retry_unit(project, timings.get_timing(project, timing_id))
    return _show(timings.get_timing(project, timing_id))


def _show(task: Task) -> Timing:
    return Timing(**budgeted_fields(task))
