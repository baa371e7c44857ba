"""Lists regressions, and accepts and reopens them."""

from functools import partial
from typing import Literal

from flask import g

from ...service import regressions
from ...service.projects import Project
from ...service.tokens import Permission
from .models import Input, Line, Output, Page, Paging, Time
from .routing import route
from .runs import Commit

State = Literal["open", "accepted", "fixed"]


class Note(Output):
    state: Literal["accepted", "open"]
    """What it made of the regression."""
    text: str
    author: str | None
    created_at: Time | None


class Regression(Output):
    id: int
    commit: Commit
    target: str
    before_id: int
    """With `after_id`, the runs to compare."""
    after_id: int
    causes: dict[str, str]
    """Each rule that fired, and why."""
    suspects: int
    """The cause is in one of this many commits that end here."""
    state: State
    note: str | None
    """The text of the latest note, if that accepted it."""
    accepted_by: str | None
    notes: list[Note]
    """Every acceptance and reopening, the oldest first."""
    fixed_by: Commit | None
    withdrawn: bool
    opened_at: Time


class RegressionFilter(Paging):
    state: State | None = None
    target: Line | None = None


class Acceptance(Input):
    note: str
    """Why it is acceptable."""


class Reopening(Input):
    note: str = ""
    """Why it is no longer acceptable."""


@route("GET", "/regressions", Permission.READ)
def list_regressions(project: Project, query: RegressionFilter) -> Page[Regression]:
    """Lists regressions, the latest to be opened first."""
    fetch = partial(regressions.list_regressions, project, query.state, query.target)
    return query.page(fetch, Regression.model_validate)


@route("GET", "/regressions/<int:regression_id>", Permission.READ)
def get_regression(project: Project, regression_id: int) -> Regression:
    """Returns one regression, even if it was withdrawn."""
    return Regression.model_validate(regressions.get_regression(project, regression_id))


@route("POST", "/regressions/<int:regression_id>/accept", Permission.WRITE)
def accept_regression(project: Project, regression_id: int, json: Acceptance) -> Regression:
    """Accepts a regression in the token's name."""
    return Regression.model_validate(regressions.accept_regression(project, regression_id, json.note, g.token_name))


@route("POST", "/regressions/<int:regression_id>/reopen", Permission.WRITE)
def reopen_regression(project: Project, regression_id: int, json: Reopening) -> Regression:
    """Takes back an acceptance in the token's name. The earlier notes stay."""
    return Regression.model_validate(regressions.reopen_regression(project, regression_id, json.note, g.token_name))
