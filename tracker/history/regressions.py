"""Lists regressions, and accepts and reopens them. regression_search.py opens them and finds their fixes."""

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from ...support.errors import InputError, NotFoundError
from ..project import Tracker
from ..runs import short_sha
from ..storage.database import lock_project
from ..storage.schema import Regression, RegressionState, is_id

_MAX_NOTE_LENGTH = 10_000


def list_regressions(
    tracker: Tracker, state: str | None = None, target: str | None = None, limit: int | None = None, offset: int = 0
) -> list[Regression]:
    """Lists regressions, the latest to be opened first."""
    query = select(Regression).where(*_listed(tracker, target)).order_by(Regression.id.desc())
    if state is not None:
        query = query.where(Regression.state == state)
    with tracker.database.read() as session:
        return list(session.scalars(query.limit(limit).offset(offset)))


def count_regressions(tracker: Tracker, target: str | None = None) -> dict[RegressionState, int]:
    per_state = select(Regression.state, func.count()).where(*_listed(tracker, target)).group_by(Regression.state)
    with tracker.database.read() as session:
        counts = {state: count for state, count in session.execute(per_state)}  # noqa: C416
    return {state: counts.get(state, 0) for state in RegressionState}


def get_regression(tracker: Tracker, regression_id: int) -> Regression:
    """Returns a regression, even one that was withdrawn."""
    with tracker.database.read() as session:
        return _find(session, tracker, regression_id)


def accept_regression(tracker: Tracker, regression_id: int, note: str, by: str | None = None) -> Regression:
    """Accepts a regression. Accepting it again replaces the note."""
    note = note.replace("\0", "").encode(errors="replace").decode().strip()
    if not note:
        raise InputError("accepting a regression needs a note that says why")
    if len(note) > _MAX_NOTE_LENGTH:
        raise InputError(f"a note may have {_MAX_NOTE_LENGTH:,} characters, and this one has {len(note):,}")
    return _decide(tracker, regression_id, RegressionState.ACCEPTED, note, by)


def reopen_regression(tracker: Tracker, regression_id: int) -> Regression:
    """Takes back an acceptance, with its note."""
    return _decide(tracker, regression_id, RegressionState.OPEN, None, None)


def _decide(
    tracker: Tracker, regression_id: int, state: RegressionState, note: str | None, by: str | None
) -> Regression:
    with tracker.database.write() as session:
        lock_project(session, tracker.project_id)
        regression = _find(session, tracker, regression_id)
        if regression.fixed_by:
            raise InputError(f"regression {regression_id} was fixed by {short_sha(regression.fixed_by.sha)}")
        regression.state, regression.note, regression.accepted_by = state, note, by
        return regression


def _find(session: Session, tracker: Tracker, regression_id: int) -> Regression:
    found = session.get(Regression, regression_id) if is_id(regression_id) else None
    if found is None or found.project_id != tracker.project_id:
        raise NotFoundError(f"there is no regression {regression_id}. `shaderdelta regressions` lists them.")
    return found


def _listed(tracker: Tracker, target: str | None) -> list[ColumnElement[bool]]:
    conditions = [Regression.project_id == tracker.project_id, ~Regression.withdrawn]
    return conditions if target is None else [*conditions, Regression.target == target]
