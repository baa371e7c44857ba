"""Lists regressions, and accepts and reopens them. regression_search.py opens them and finds their fixes."""

from datetime import UTC, datetime

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from ...support.errors import InputError, NotFoundError
from ..project import Tracker
from ..runs import short_sha
from ..storage.database import lock_project, now
from ..storage.schema import Regression, RegressionNote, RegressionState, is_id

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


def regressions_marker(tracker: Tracker) -> str:
    """Returns a value that changes whenever a regression is opened, fixed or withdrawn, or gets a note."""
    with tracker.database.read() as session:
        latest_note = session.scalar(select(func.max(RegressionNote.id)))
    return f"{list(count_regressions(tracker).values())} {latest_note}"


def get_regression(tracker: Tracker, regression_id: int) -> Regression:
    """Returns a regression, even one that was withdrawn."""
    with tracker.database.read() as session:
        return _find(session, tracker, regression_id)


def accept_regression(tracker: Tracker, regression_id: int, note: str, by: str | None = None) -> Regression:
    """Accepts a regression. Accepting it again adds another note."""
    if not (note := _cleaned(note)):
        raise InputError("accepting a regression needs a note that says why")
    return _decide(tracker, regression_id, RegressionState.ACCEPTED, note, by)


def reopen_regression(tracker: Tracker, regression_id: int, note: str = "", by: str | None = None) -> Regression:
    """Takes back an acceptance. The earlier notes stay."""
    return _decide(tracker, regression_id, RegressionState.OPEN, _cleaned(note), by)


def note_heading(note: RegressionNote) -> str:
    """Says what was decided, by whom and when, as in `Accepted by ci on 2025-03-01`."""
    verb = "Accepted" if note.state == RegressionState.ACCEPTED else "Reopened"
    day = note.created_at and f"on {datetime.fromtimestamp(note.created_at, UTC).date()}"
    return " ".join(filter(None, (verb, note.author and f"by {note.author}", day or None)))


def _cleaned(note: str) -> str:
    note = note.replace("\0", "").encode(errors="replace").decode().strip()
    if len(note) > _MAX_NOTE_LENGTH:
        raise InputError(f"a note may have {_MAX_NOTE_LENGTH:,} characters, and this one has {len(note):,}")
    return note


def _decide(tracker: Tracker, regression_id: int, state: RegressionState, text: str, by: str | None) -> Regression:
    """Adds to the regression's log. A request that is sent twice adds one note."""
    with tracker.database.write() as session:
        lock_project(session, tracker.project_id)
        regression = _find(session, tracker, regression_id)
        if regression.fixed_by:
            raise InputError(f"regression {regression_id} was fixed by {short_sha(regression.fixed_by.sha)}")
        is_repeat = any((last.text, last.author) == (text, by) for last in regression.notes[-1:])
        if regression.state != state or (text and not is_repeat):
            regression.notes.append(RegressionNote(state=state, text=text, author=by, created_at=now(session)))
        regression.state = state
        return regression


def _find(session: Session, tracker: Tracker, regression_id: int) -> Regression:
    found = session.get(Regression, regression_id) if is_id(regression_id) else None
    if found is None or found.project_id != tracker.project_id:
        raise NotFoundError(f"there is no regression {regression_id}. `shaderdelta regressions` lists them.")
    return found


def _listed(tracker: Tracker, target: str | None) -> list[ColumnElement[bool]]:
    conditions = [Regression.project_id == tracker.project_id, ~Regression.withdrawn]
    return conditions if target is None else [*conditions, Regression.target == target]
