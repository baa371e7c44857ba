"""Starts, lists and reports reductions."""

import base64
from functools import partial
from typing import Any

from pydantic import Field

from ...reports.options import REDUCTION_BUDGET
from ...service import reductions
from ...service.projects import Project
from ...service.runs import get_run
from ...service.tasks import cancel_unit, retry_unit
from ...service.tokens import Permission
from ...service.values import Task
from .models import Budget, BudgetedTask, Id, Input, Line, Page, Paging, budgeted_fields
from .routing import route


class Reduction(BudgetedTask):
    shader: str
    keep: str
    is_public: bool
    """Whether it may be posted. If not, reading its files needs a token."""


class ReductionResult(Reduction):
    instructions: tuple[float, float] | None = None
    """Those of the original, and of the best so far."""
    attempts: int = 0
    is_minimal: bool = False
    """Whether the reducer ran out of things to try."""
    files: dict[str, str] = Field({})
    """The files that `reduce --output` writes for the best so far, by name and in Base64."""


class ReductionRequest(Input):
    before: Id
    """A finished run's id."""
    after: Id
    shader: Line
    keep: Line
    """A metric in which the shader is HURT, `lost` or `miscompiled`."""
    budget: Budget = REDUCTION_BUDGET


@route("GET", "/reductions", Permission.READ)
def list_reductions(project: Project, query: Paging) -> Page[Reduction]:
    """Lists reductions, the latest first."""
    return query.page(partial(reductions.list_reductions, project), lambda task: Reduction(**_fields(project, task)))


@route("POST", "/reductions", Permission.WRITE, 202)
def start_reduction(project: Project, json: ReductionRequest) -> Reduction:
    """Shrinks a shader that got worse between two runs. The same with a larger budget goes on from the best so far."""
    before, after = get_run(project, json.before), get_run(project, json.after)
    symptom = reductions.symptom_named(project, json.keep)
    task = reductions.start_reduction(project, before, after, json.shader, symptom, json.budget)
    return Reduction(**_fields(project, task))


@route("GET", "/reductions/<int:reduction_id>", Permission.READ)
def get_reduction(project: Project, reduction_id: int) -> ReductionResult:
    """Returns one reduction, with the best that it has found so far."""
    task = reductions.get_reduction(project, reduction_id)
    if (found := reductions.best_so_far(project, task)) is None:
        return ReductionResult(**_fields(project, task))
    files = reductions.files_of(project, task, found)
    return ReductionResult(
        **_fields(project, task),
        instructions=found.instructions,
        attempts=found.attempts,
        is_minimal=found.is_minimal,
        files={name: base64.b64encode(data).decode() for name, data in files.items()},
    )


@route("POST", "/reductions/<int:reduction_id>/cancel", Permission.WRITE)
def cancel_reduction(project: Project, reduction_id: int) -> Reduction:
    """Stops a reduction, which keeps the best so far."""
    cancel_unit(project, reductions.get_reduction(project, reduction_id))
    return Reduction(**_fields(project, reductions.get_reduction(project, reduction_id)))


@route("POST", "/reductions/<int:reduction_id>/retry", Permission.WRITE, 202)
def retry_reduction(project: Project, reduction_id: int) -> Reduction:
    """Resumes a reduction that was cancelled or failed."""
    retry_unit(project, reductions.get_reduction(project, reduction_id))
    return Reduction(**_fields(project, reductions.get_reduction(project, reduction_id)))


def _fields(project: Project, task: Task) -> dict[str, Any]:
    shader, symptom = reductions.subject_of(task)
    own = {"shader": shader, "keep": symptom.word, "is_public": reductions.is_public(project, task)}
    return budgeted_fields(task) | own
