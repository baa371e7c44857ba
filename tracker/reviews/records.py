"""Stores reviews, and reads a review's runs by their roles."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from ...reports.reviews.ablation import KnobChanges
from ...support.errors import NotFoundError
from ..git import Revision
from ..project import Tracker
from ..queue.orders import order_of
from ..shaders import Selection
from ..storage.blobs import value_hash
from ..storage.database import now
from ..storage.schema import Review, ReviewRun, Role, Run, RunState, is_id
from .series import Series


class Span(NamedTuple):
    """The revisions around one patch, or around the whole series. Revision N is the base with N patches."""

    before: int
    after: int

    def role(self, kind: str, knob: str | None = None) -> Role:
        return Role(kind, self.after, self.before, knob)


def spans_of(patches: int) -> list[Span]:
    """Returns the whole series, then each patch."""
    singles = [Span(index, index + 1) for index in range(patches)]
    return [Span(0, patches), *singles] if patches > 1 else singles


@dataclass(frozen=True)
class Outline:
    series: Series
    targets: list[str]
    globs: list[str]
    affected: list[str] | None

    @property
    def selection(self) -> Selection:
        return Selection(self.globs, self.affected)


_OUTLINE = TypeAdapter(Outline)


class Origin(NamedTuple):
    author: str | None = None
    merge_request_url: str | None = None


class ReviewRuns:
    """A review's runs as they were when it was read."""

    def __init__(self, review: Review) -> None:
        self.outline = _OUTLINE.validate_python(review.outline)
        self.roles: dict[Role, dict[str, Run]] = {}
        for member in review.members:
            self.roles.setdefault(member.role, {})[member.run.target] = member.run
        series = self.outline.series
        self.revisions = [Revision(series.base), *(patch.revision for patch in series.patches if patch.revision)]
        # Some compilers are built by the workers, and only then found broken.
        broken = (index for index in range(len(self.revisions)) if self.error_of(index))
        self.measured = next(broken, len(self.revisions)) - 1
        """How many patches have results."""

    def of_revision(self, index: int) -> dict[str, Run]:
        return self.roles.get(Role("revision", index), {})

    def error_of(self, index: int) -> str | None:
        return next((run.error for run in self.of_revision(index).values() if run.state == RunState.BROKEN), None)

    def problem_of(self, index: int) -> str | None:
        """Returns why the patch at this index was not measured, if it is the first such."""
        error = self.error_of(index + 1) if index == self.measured else None
        return build_problem(error) if error else self.outline.series.patches[index].problem

    @property
    def spans(self) -> list[Span]:
        return spans_of(self.measured)

    def pairs(self, span: Span) -> list[tuple[Run, Run]]:
        """Returns the runs before and after, for each target."""
        return list(zip(self.of_revision(span.before).values(), self.of_revision(span.after).values(), strict=True))

    def knob_changes(self, tracker: Tracker, span: Span) -> KnobChanges:
        old, new = (order_of(tracker, run) for run in self.pairs(span)[0])
        if old is None or new is None:
            return KnobChanges({}, False)
        return KnobChanges.between(old.configurations[0], new.configurations[0], old.fingerprint == new.fingerprint)


def add_review(
    session: Session,
    tracker: Tracker,
    series: Series,
    selection: Selection,
    roles: Mapping[Role, Mapping[str, Run]],
    origin: Origin,
) -> Review:
    """Stores a review, unless the same one is stored already."""
    affected = None if selection.affected is None else sorted(selection.affected)
    outline = asdict(Outline(series, list(roles.get(Role("revision", 0), ())), list(selection.globs), affected))
    members = [(role, run.id) for role, by_target in roles.items() for run in by_target.values()]
    key = value_hash(outline, members)
    review = session.scalar(select(Review).filter_by(project_id=tracker.project_id, key=key))
    if review is None:
        review = Review(project_id=tracker.project_id, key=key, title=series.title, outline=outline)
        review.created_at = now(session)
        review.members = [ReviewRun(**role._asdict(), run=session.get_one(Run, run_id)) for role, run_id in members]
        for member in review.members:
            if member.run.patch and member.role.kind == "revision":
                member.run.patch_subject = series.patches[member.role.revision - 1].subject
        session.add(review)
    if not review.merge_request_url:
        review.author, review.merge_request_url = origin
    session.flush()
    return review


def build_problem(error: str) -> str:
    """Words a broken run's error so that it can follow a patch's subject."""
    is_worded = error.startswith(("it does not build", "it builds"))
    return error.removeprefix("it ") if is_worded else f"does not build: {error}"


def list_reviews(tracker: Tracker, limit: int | None = None, offset: int = 0, text: str = "") -> list[Review]:
    """Lists the reviews whose title or author has the text, latest first."""
    own = select(Review).filter_by(project_id=tracker.project_id).order_by(Review.id.desc())
    own = own.where(Review.title.icontains(text, autoescape=True) | Review.author.icontains(text, autoescape=True))
    with tracker.database.read() as session:
        return list(session.scalars(own.limit(limit).offset(offset)))


def get_review(tracker: Tracker, review_id: int) -> Review:
    own = select(Review).filter_by(project_id=tracker.project_id, id=review_id)
    with tracker.database.read() as session:
        if is_id(review_id) and (review := session.scalar(own)):
            return review
    raise NotFoundError(f"there is no review {review_id}")
