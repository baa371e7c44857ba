"""Starts reviews, and queues their runs stage by stage, since what to verify is known only once the rest is measured.

Each run has a role. A step, such as `1-2`, is the pair of revisions around one patch or around the whole series.

    revision 2          the base with two patches
    check 1-2           revision 2, verified, on the shaders that changed
    recheck 1-2         revision 1, verified, on the shaders that failed the check
    reverted 1-2        revision 2, with the knobs that changed put back
    alone 1-2 KNOB      the same, but for this knob
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import select

from ..reports.comparison import Comparison
from ..reports.reviews.verification import miscompiled_shaders, programs_to_verify
from ..support.errors import UnreachableError, UserError
from .batches import kept_order
from .blobs import value_hash
from .comparisons import compare_runs
from .database import lock_project, now
from .git import Revision
from .imports import imported_runs
from .planning import Broken, Plan, Request, plan
from .project import Tracker
from .runs import load_measurements, short_sha
from .scheduling import schedule
from .schema import Review, ReviewRun, Run, RunState
from .series import Patch, Series
from .shaders import Selection

MOST_ABLATED_KNOBS = 8

_LARGEST_ID = 2**31 - 1
_UNFINISHED = (RunState.FAILED, RunState.CANCELLED)

Roles = dict[str, dict[str, Run]]
"""The runs of each role, by target."""


class Step(NamedTuple):
    before: int
    after: int

    def role(self, kind: str, *words: str) -> str:
        return " ".join([kind, f"{self.before}-{self.after}", *words])


@dataclass(frozen=True)
class Outline:
    series: Series
    targets: list[str]
    globs: list[str]
    affected: list[str] | None
    verifies: list[bool]
    """For each revision, whether its compiler can verify and its runs have not."""

    @property
    def selection(self) -> Selection:
        return Selection(self.globs, self.affected)


_OUTLINE = TypeAdapter(Outline)


class ReviewRuns:
    """A review's runs as they were when it was read."""

    def __init__(self, review: Review) -> None:
        self.outline = _OUTLINE.validate_python(review.outline)
        self.roles: Roles = {}
        for member in review.members:
            self.roles.setdefault(member.role, {})[member.run.target] = member.run
        series = self.outline.series
        self.revisions = [Revision(series.base), *(patch.revision for patch in series.patches if patch.revision)]
        # Some compilers are built by the workers, and only then found broken.
        broken = (index for index in range(len(self.revisions)) if self.error_of(index))
        self.measured = next(broken, len(self.revisions)) - 1
        """How many patches have results."""

    def of_revision(self, index: int) -> dict[str, Run]:
        return self.roles.get(f"revision {index}", {})

    def error_of(self, index: int) -> str | None:
        return next((run.error for run in self.of_revision(index).values() if run.state == RunState.BROKEN), None)

    @property
    def steps(self) -> list[Step]:
        """The whole series, then each patch."""
        patches = [Step(index, index + 1) for index in range(self.measured)]
        return list(dict.fromkeys([Step(0, self.measured), *patches])) if patches else []

    def compare(self, tracker: Tracker, step: Step) -> list[Comparison]:
        """For each target, without the checks."""
        before, after = self.of_revision(step.before), self.of_revision(step.after)
        return [compare_runs(tracker, before[target], after[target], self.outline.selection) for target in before]


def start_review(
    tracker: Tracker, series: Series, *, targets: Sequence[str] = (), selection: Selection | None = None
) -> Review:
    """Queues the baseline and each patch. Starting the same review again resumes it."""
    selection = selection or Selection()
    if imported := _from_imported_runs(tracker, series, targets):
        series, runs = imported
        verifies = [False] * len(runs)
    else:
        series, plans = _plan(tracker, series)
        runs = schedule(tracker, plans, targets or tracker.settings.targets, selection) if len(plans) > 1 else [{}]
        verifies = [each.description.verifies and not tracker.settings.verify for each in plans]
    affected = None if selection.affected is None else sorted(selection.affected)
    outline = asdict(Outline(series, list(runs[0]), list(selection.globs), affected, verifies))
    members = [(f"revision {index}", run.id) for index, by_target in enumerate(runs) for run in by_target.values()]
    key = value_hash(outline, members)

    with tracker.database.write() as session:
        lock_project(session, tracker.project_id)
        review = session.scalar(select(Review).filter_by(project_id=tracker.project_id, key=key))
        if review is None:
            review = Review(project_id=tracker.project_id, key=key, title=series.title, outline=outline)
            review.created_at = now(session)
            review.members = [ReviewRun(role=role, run_id=run_id) for role, run_id in members]
            session.add(review)
        else:
            failed = {member.role for member in review.members if member.run.state in _UNFINISHED}
            review.members = [member for member in review.members if member.role not in failed]
    return get_review(tracker, review.id)


def _plan(tracker: Tracker, series: Series) -> tuple[Series, list[Plan]]:
    """Ends the series before the first patch that does not build."""
    revisions = [Revision(series.base), *(patch.revision for patch in series.patches if patch.revision)]
    plans: list[Plan] = []
    for index, planned in enumerate(plan(tracker, [Request(revision) for revision in revisions])):
        if isinstance(planned, Plan):
            plans.append(planned)
            continue
        if not index:
            raise UserError(f"the base, {short_sha(series.base)}, cannot be measured: {planned.error}")
        broken, *later = (replace(patch, revision=None, problem=None) for patch in series.patches[index - 1 :])
        broken = replace(broken, problem=f"does not build: {planned.error}")
        return replace(series, patches=[*series.patches[: index - 1], broken, *later]), plans
    return series, plans


def _from_imported_runs(
    tracker: Tracker, series: Series, targets: Sequence[str]
) -> tuple[Series, list[dict[str, Run]]] | None:
    """As in `compare`, commits that both have imported runs are compared by those."""
    if not all(patch.commit for patch in series.patches):
        return None
    found = [imported_runs(tracker, Revision(sha or "")) for sha in (series.base, *(p.commit for p in series.patches))]
    on_both = [target for target in found[0] if target in found[-1]]
    if not on_both or not set(targets) <= set(on_both):
        return None
    targets = targets or on_both
    runs = [{target: found[0][target] for target in targets}]
    patches: list[Patch] = []
    skipped = 0
    for patch, own in zip(series.patches, found[1:], strict=True):
        if set(targets) <= own.keys():
            subject = f"{patch.subject} (with the {skipped} before it)" if skipped else patch.subject
            patches.append(Patch(subject, Revision(patch.commit or ""), patch.commit))
            runs.append({target: own[target] for target in targets})
        skipped = 0 if set(targets) <= own.keys() else skipped + 1
    return replace(series, patches=patches), runs


def advance_review(tracker: Tracker, review: Review) -> list[Run]:
    """The runs that the review waits for, after queueing those whose turn has come. None means that it is finished."""
    for stage in (_queue_checks, _queue_ablations, _queue_rechecks, None):
        review = get_review(tracker, review.id)
        runs = [member.run for member in review.members]
        if failed := next((run for run in runs if run.state in _UNFINISHED), None):
            raise UnreachableError(f"run {failed.id} could not be finished: {failed.error or failed.state}")
        if pending := [run for run in runs if run.state == RunState.PENDING]:
            return pending
        if review.finished_at or not runs:
            break
        known = ReviewRuns(review)
        if known.measured < 0:
            raise UserError(f"the base, {short_sha(known.revisions[0].sha)}, cannot be measured: {known.error_of(0)}")
        if stage:
            _add_members(
                tracker, review, {role: runs for step in known.steps for role, runs in stage(tracker, known, step)}
            )
    with tracker.database.write() as session:
        stored = session.get_one(Review, review.id)
        stored.finished_at = stored.finished_at or now(session)
    return []


def _add_members(tracker: Tracker, review: Review, roles: Roles) -> None:
    with tracker.database.write() as session:
        lock_project(session, tracker.project_id)
        stored = session.get_one(Review, review.id)
        for role in sorted(roles.keys() - {member.role for member in stored.members}):
            stored.members += [ReviewRun(role=role, run_id=run.id) for run in roles[role].values()]


def _queue_checks(tracker: Tracker, known: ReviewRuns, step: Step) -> Iterator[tuple[str, dict[str, Run]]]:
    if known.outline.verifies[step.after] and step.role("check") not in known.roles:
        shaders = {key.shader for each in known.compare(tracker, step) for key in programs_to_verify(each)}
        if shaders:
            yield step.role("check"), _verify(tracker, known, step.after, shaders)


def _queue_rechecks(tracker: Tracker, known: ReviewRuns, step: Step) -> Iterator[tuple[str, dict[str, Run]]]:
    if known.outline.verifies[step.before] and step.role("recheck") not in known.roles:
        checks = known.roles.get(step.role("check"), {}).values()
        if shaders := {name for run in checks for name in miscompiled_shaders(load_measurements(tracker, run))}:
            yield step.role("recheck"), _verify(tracker, known, step.before, shaders)


def _verify(tracker: Tracker, known: ReviewRuns, index: int, shaders: set[str]) -> dict[str, Run]:
    plans = plan(tracker, [Request(known.revisions[index])])
    return schedule(tracker, plans, known.outline.targets, Selection(affected=shaders), verify=True)[0]


class KnobChanges(NamedTuple):
    knobs: dict[str, tuple[str, str]]
    """Each knob that both sides have with different values, and those as they would be typed."""
    is_all: bool
    """Whether nothing else differs: not the compiler, and not the list of passes."""

    @property
    def parts(self) -> int:
        return len(self.knobs) + (not self.is_all)


def knob_changes(tracker: Tracker, known: ReviewRuns, step: Step) -> KnobChanges:
    old, new = (kept_order(tracker.database, next(iter(known.of_revision(index).values()))) for index in step)
    if old is None or new is None:
        return KnobChanges({}, False)
    before, after = old.configurations[0], new.configurations[0]
    knobs = {
        name: (_typed(value), _typed(after["knobs"][name]))
        for name, value in before["knobs"].items()
        if value is not None and after["knobs"].get(name) not in (None, value)
    }
    reverted = after | {"knobs": after["knobs"] | {name: before["knobs"][name] for name in knobs}}
    return KnobChanges(knobs, old.fingerprint == new.fingerprint and reverted == before)


def _typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _queue_ablations(tracker: Tracker, known: ReviewRuns, step: Step) -> Iterator[tuple[str, dict[str, Run]]]:
    """All use the after side's compiler, which knows the new values, and so they share each shader's work."""
    changes = knob_changes(tracker, known, step)
    if changes.parts < 2 or len(changes.knobs) > MOST_ABLATED_KNOBS:
        return
    reverted = {name: values[0] for name, values in changes.knobs.items()}
    wanted: dict[str, Mapping[str, str]] = {
        step.role("alone", knob): {name: value for name, value in reverted.items() if name != knob} for knob in reverted
    }
    if not changes.is_all:
        wanted[step.role("reverted")] = reverted
    if wanted.keys() <= known.roles.keys():
        return
    try:
        plans = plan(tracker, [Request(known.revisions[step.after], knobs) for knobs in wanted.values()])
    except UnreachableError:
        raise
    except UserError:
        return  # The patch has done away with an old value. The report says that there is no ablation.
    if not any(isinstance(each, Broken) for each in plans):
        yield from zip(wanted, schedule(tracker, plans, known.outline.targets, known.outline.selection), strict=True)


def list_reviews(tracker: Tracker, limit: int | None = None, offset: int = 0) -> list[Review]:
    """The latest first."""
    own = select(Review).filter_by(project_id=tracker.project_id).order_by(Review.id.desc())
    with tracker.database.read() as session:
        return list(session.scalars(own.limit(limit).offset(offset)))


def get_review(tracker: Tracker, review_id: int) -> Review:
    own = select(Review).filter_by(project_id=tracker.project_id, id=review_id)
    with tracker.database.read() as session:
        if 0 < review_id <= _LARGEST_ID and (review := session.scalar(own)):
            return review
    raise UserError(f"there is no review {review_id}")
