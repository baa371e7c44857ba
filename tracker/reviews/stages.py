"""Starts reviews, and queues their runs stage by stage, since what to verify is known only once the rest is measured.

Each run has a role. A step, such as `1-2`, is the pair of revisions around one patch or around the whole series.

    revision 2          the base with two patches
    check 1-2           revision 2, verified, on the shaders that changed
    recheck 1-2         revision 1, verified, on the shaders that failed the check
    reverted 1-2        revision 2, with the knobs that changed put back
    alone 1-2 KNOB      the same but for this knob, or revision 1 with it where only knobs changed
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import select

from ...reports.comparison import Comparison
from ...reports.reviews.ablation import MOST_KNOBS, KnobChanges
from ...reports.reviews.verification import miscompiled_shaders, programs_to_verify
from ...support.errors import InputError, UnreachableError, UserError
from ..comparisons import compare_runs
from ..git import Revision
from ..imports import imported_runs
from ..project import Tracker
from ..queue.batches import kept_order
from ..queue.planning import Plan, Request, plan
from ..queue.scheduling import schedule
from ..runs import check_finished, load_measurements, short_sha, why_unfinished
from ..shaders import Selection
from ..storage.blobs import value_hash
from ..storage.database import lock_project, now
from ..storage.schema import Review, ReviewRun, Run, RunState, is_id
from .series import Patch, Series

Roles = dict[str, dict[str, Run]]
"""The runs of each role, by target."""


class Step(NamedTuple):
    before: int
    after: int

    def role(self, kind: str, *words: str) -> str:
        return " ".join([kind, f"{self.before}-{self.after}", *words])


def _steps(patches: int) -> list[Step]:
    """The whole series, then each patch."""
    singles = [Step(index, index + 1) for index in range(patches)]
    return [Step(0, patches), *singles] if patches > 1 else singles


def _revision_role(index: int) -> str:
    return f"revision {index}"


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
        return self.roles.get(_revision_role(index), {})

    def error_of(self, index: int) -> str | None:
        return next((run.error for run in self.of_revision(index).values() if run.state == RunState.BROKEN), None)

    @property
    def steps(self) -> list[Step]:
        return _steps(self.measured)

    def knob_changes(self, tracker: Tracker, step: Step) -> KnobChanges:
        old, new = (kept_order(tracker.database, next(iter(self.of_revision(index).values()))) for index in step)
        if old is None or new is None:
            return KnobChanges({}, False)
        return KnobChanges.between(old.configurations[0], new.configurations[0], old.fingerprint == new.fingerprint)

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
        roles = {_revision_role(index): by_target for index, by_target in enumerate(runs)}
        verifies = [False] * len(runs)
    else:
        series, plans = _plan(tracker, series)
        roles = _queue_patches(tracker, plans, targets or tracker.settings.targets, selection)
        verifies = [each.description.verifies and not tracker.settings.verify for each in plans]
    affected = None if selection.affected is None else sorted(selection.affected)
    outline = asdict(Outline(series, list(roles.get(_revision_role(0), ())), list(selection.globs), affected, verifies))
    members = [(role, run.id) for role, by_target in roles.items() for run in by_target.values()]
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
            failed = {member.role for member in review.members if why_unfinished([member.run])}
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
            raise InputError(f"the base, {short_sha(series.base)}, cannot be measured: {planned.error}")
        broken, *later = (replace(patch, revision=None, problem=None) for patch in series.patches[index - 1 :])
        broken = replace(broken, problem=build_problem(planned.error))
        return replace(series, patches=[*series.patches[: index - 1], broken, *later]), plans
    return series, plans


def build_problem(error: str) -> str:
    """A broken run's error, as it follows a patch's subject."""
    return (
        error.removeprefix("it ")
        if error.startswith(("it does not build", "it builds"))
        else f"does not build: {error}"
    )


def _queue_patches(tracker: Tracker, plans: Sequence[Plan], targets: Sequence[str], selection: Selection) -> Roles:
    """With their ablations, which cost little in the same batch."""
    wanted = {_revision_role(index): planned for index, planned in enumerate(plans)}
    for step in _steps(len(plans) - 1):
        old, new = (plans[index] for index in step)
        same_compiler = old.description.fingerprint == new.description.fingerprint
        changes = KnobChanges.between(old.configuration, new.configuration, same_compiler)
        wanted |= _plan_ablation(tracker, step, [each.request.revision for each in plans], changes)
    if len(plans) < 2:
        return {}
    return dict(zip(wanted, schedule(tracker, list(wanted.values()), targets, selection), strict=True))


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
    """The runs that the review waits for, after queueing those whose turn has come. Empty once it is finished."""
    for stage in (_queue_checks, _queue_ablations, _queue_rechecks, None):
        review = get_review(tracker, review.id)
        runs = [member.run for member in review.members]
        check_finished(runs)
        if pending := [run for run in runs if run.state == RunState.PENDING]:
            return pending
        if review.finished_at or not runs:
            break
        known = ReviewRuns(review)
        if known.measured < 0:
            raise InputError(f"the base, {short_sha(known.revisions[0].sha)}, cannot be measured: {known.error_of(0)}")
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


def _queue_ablations(tracker: Tracker, known: ReviewRuns, step: Step) -> Iterator[tuple[str, dict[str, Run]]]:
    """Only for a series that a failed build has cut short. The others' were queued with the patches."""
    if not any(role.startswith(step.role("alone", "")) for role in known.roles):
        plans = _plan_ablation(tracker, step, known.revisions, known.knob_changes(tracker, step))
        if plans:
            runs = schedule(tracker, list(plans.values()), known.outline.targets, known.outline.selection)
            yield from zip(plans, runs, strict=True)


def _plan_ablation(
    tracker: Tracker, step: Step, revisions: Sequence[Revision], changes: KnobChanges
) -> dict[str, Plan]:
    """By role. Where the compiler changes too, they use the after side's, which knows the new values."""
    if changes.parts < 2 or len(changes.knobs) > MOST_KNOBS:
        return {}
    before, after = (revisions[index] for index in step)
    if changes.is_all:
        wanted = {step.role("alone", knob): Request(before, {knob: new}) for knob, (_, new) in changes.knobs.items()}
    else:
        reverted = {knob: old for knob, (old, _) in changes.knobs.items()}
        wanted = {
            step.role("alone", knob): Request(after, {name: old for name, old in reverted.items() if name != knob})
            for knob in reverted
        }
        wanted[step.role("reverted")] = Request(after, reverted)
    try:
        plans = plan(tracker, list(wanted.values()))
    except UnreachableError:
        raise
    except UserError:
        return {}  # The patch has done away with an old value. The report says that there is no ablation.
    return {role: planned for role, planned in zip(wanted, plans, strict=True) if isinstance(planned, Plan)}


def list_reviews(tracker: Tracker, limit: int | None = None, offset: int = 0) -> list[Review]:
    """The latest first."""
    own = select(Review).filter_by(project_id=tracker.project_id).order_by(Review.id.desc())
    with tracker.database.read() as session:
        return list(session.scalars(own.limit(limit).offset(offset)))


def get_review(tracker: Tracker, review_id: int) -> Review:
    own = select(Review).filter_by(project_id=tracker.project_id, id=review_id)
    with tracker.database.read() as session:
        if is_id(review_id) and (review := session.scalar(own)):
            return review
    raise InputError(f"there is no review {review_id}")
