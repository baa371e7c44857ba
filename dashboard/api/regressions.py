"""Lists regressions, and accepts and reopens them."""

from functools import partial
from typing import Literal

from werkzeug.exceptions import NotFound

from ...tracker.history import regressions
from ...tracker.tokens import Permission
from .models import Input, Line, Output, Page, Paging, Time
from .routing import Call, route
from .runs import Commit

State = Literal["open", "accepted", "fixed"]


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
    accepted_by: str | None
    fixed_by: Commit | None
    withdrawn: bool
    opened_at: Time


class RegressionFilter(Paging):
    state: State | None = None
    target: Line | None = None


class Acceptance(Input):
    note: str
    """Why it is acceptable."""


@route("GET", "/regressions", Permission.READ)
def list_regressions(call: Call, query: RegressionFilter) -> Page[Regression]:
    """Lists regressions, the latest to be opened first."""
    fetch = partial(regressions.list_regressions, call.tracker, query.state, query.target)
    return query.page(fetch, Regression.model_validate)


@route("GET", "/regressions/<int:regression_id>", Permission.READ)
def get_regression(call: Call, regression_id: int) -> Regression:
    """Returns one regression, even if it was withdrawn."""
    if (found := regressions.get_regression(call.tracker, regression_id)) is None:
        raise NotFound(f"there is no regression {regression_id}")
    return Regression.model_validate(found)


@route("POST", "/regressions/<int:regression_id>/accept", Permission.WRITE)
def accept_regression(call: Call, regression_id: int, json: Acceptance) -> Regression:
    """Accepts a regression in the token's name."""
    known = get_regression(call, regression_id)
    return Regression.model_validate(regressions.accept_regression(call.tracker, known.id, json.note, call.token_name))


@route("POST", "/regressions/<int:regression_id>/reopen", Permission.WRITE)
def reopen_regression(call: Call, regression_id: int) -> Regression:
    """Takes back an acceptance, with its note."""
    known = get_regression(call, regression_id)
    return Regression.model_validate(regressions.reopen_regression(call.tracker, known.id))
