"""Starts reviews, and reads their reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..reports.comparison import Comparison
from ..reports.experiments.goal import Gate
from ..reports.reviews.ablation import MAX_KNOBS, KnobChanges
from ..reports.reviews.answers import ReviewReport
from ..reports.rules import COMPILE_TIME, Rule
from ..support.errors import InputError
from ..support.text import printable
from ..tracker.comparisons import remember_affected
from ..tracker.forges.interface import MergeRequest
from ..tracker.git import Revision
from ..tracker.imports import imported_runs
from ..tracker.privacy.audience import outsiders
from ..tracker.queue.planning import Plan, Request, plan
from ..tracker.queue.sandboxing import needs_sandbox
from ..tracker.queue.scheduling import RunOptions, scheduling
from ..tracker.queue.tasks import add_task, current_task, result_of
from ..tracker.reviews.patch_files import parse_patches
from ..tracker.reviews.records import (
    Origin,
    Outline,
    ReviewRuns,
    Span,
    add_review,
    build_problem,
    get_review,
    list_reviews,
    spans_of,
)
from ..tracker.reviews.reporting import REPORT, compare_span, review_request
from ..tracker.reviews.series import Patch, Series, read_series, series_of_commits, series_of_patches
from ..tracker.runs import short_sha
from ..tracker.storage.schema import Review, Role, Run, RunState, Task
from .goals import check_goal_in_advance
from .projects import Project
from .tasks import Access, Status, check_task, finish_task, start_task, task_status
from .timings import finish_timing, start_timing, stored_compile_time, with_stored_timing

__all__ = [
    "Upload",
    "finish_review",
    "follow_review",
    "get_review",
    "list_reviews",
    "outline_of",
    "problem_in_full",
    "report_json",
    "series_comparisons",
    "start_review",
    "stored_report",
]


class PlanningError(InputError):
    """A review's runs could not be planned. The message may quote a compiler."""


@dataclass(frozen=True)
class Upload:
    """Patch files that were sent, by name."""

    files: Mapping[str, bytes]
    sender: str | None = None


def start_review(
    project: Project,
    source: Sequence[str] | Upload,
    *,
    base: str | None = None,
    targets: Sequence[str] = (),
    only: Sequence[str] = (),
    affected: bool = False,
    knobs: Mapping[str, str] | None = None,
    merge_request: MergeRequest | None = None,
    rules: Sequence[Rule] = (),
) -> Review:
    """Queues the review of a range, of patch files or of an upload. Starting the same one again resumes it.

    `knobs` are set on top of the last patch, and are measured as one more. A merge request's code is never trusted.
    `rules` are only checked: one that could never fire is refused, which may have to wait for the base's runs.
    """
    project.refuse_server_files((), (knobs := knobs or {}).values())
    if merge_request and not isinstance(source, Upload):
        series = series_of_commits(project, source[0], untrusted=True)
    else:
        series = _read_series(project, source, base)
    origin, selection = _origin(project, source, series, merge_request), project.selection(only, affected)
    try:
        return _queue_review(project, series, origin, RunOptions(targets, selection), knobs, rules)
    except InputError as error:
        raise PlanningError(str(error)) from error


def finish_review(
    project: Project, review: Review, timing_budget: float | None = None
) -> tuple[ReviewReport, list[Comparison]]:
    """Waits for a review, and returns its report and the whole series' comparison on each target.

    With a `timing_budget`, it also times the series' compilers for up to that many seconds on each target.
    """
    check_task(task := finish_task(project, review_request(project, get_review(project, review.id))))
    if timing_budget is not None:
        for before, after in _series_pairs(project, review):
            finish_timing(project, start_timing(project, before, after, timing_budget))
    remember_affected(project, comparisons := series_comparisons(project, review))
    return _report_of(project, review, task), comparisons


def follow_review(project: Project, review: Review, access: Access) -> tuple[Status, ReviewReport | None]:
    """Returns how far a review has got, and its report once it is done. One that is out of date is written again."""
    task = start_task(project, review_request(project, review), access)
    report = _report_of(project, review, task) if task.state == RunState.DONE else None
    return task_status(project, task), report


def series_comparisons(project: Project, review: Review) -> list[Comparison]:
    """Compares the whole series on each target. It is empty where no patch could be measured."""
    runs = ReviewRuns(get_review(project, review.id))
    return [
        with_stored_timing(project, comparison, *pair)
        for span in runs.spans[:1]
        for comparison, pair in zip(compare_span(project, runs, span), runs.pairs(span), strict=True)
    ]


def _series_pairs(project: Project, review: Review) -> list[tuple[Run, Run]]:
    runs = ReviewRuns(get_review(project, review.id))
    return [pair for span in runs.spans[:1] for pair in runs.pairs(span)]


def _report_of(project: Project, review: Review, task: Task) -> ReviewReport:
    times = (stored_compile_time(project, *pair) for pair in _series_pairs(project, review))
    return replace(REPORT.validate_json(result_of(project, task)), compile_time=list(filter(None, times)))


def stored_report(project: Project, review: Review) -> ReviewReport | None:
    """Returns a review's report if one is stored and up to date. It starts nothing."""
    task = current_task(project, review_request(project, review))
    return REPORT.validate_json(result_of(project, task)) if task and task.state == RunState.DONE else None


def outline_of(review: Review) -> Outline:
    return ReviewRuns(review).outline


def problem_in_full(review: Review, report: ReviewReport) -> str | None:
    """Returns the report's problem with its whole log, or as it is posted if the current audience may see no more."""
    if outsiders():
        return report.problem
    runs = ReviewRuns(review)
    patches = [replace(patch, problem=runs.problem_of(index)) for index, patch in enumerate(report.patches)]
    return replace(report, patches=patches).problem


def report_json(report: ReviewReport) -> bytes:
    return REPORT.dump_json(report)


def _read_series(project: Project, source: Sequence[str] | Upload, base: str | None) -> Series:
    if isinstance(source, Upload):
        project.resolve(base or "HEAD")
        return series_of_patches(project, parse_patches(source.files), base)
    if not project.is_remote:
        return read_series(project, source, base)
    if len(source) != 1 or base:
        raise InputError("give either commits, such as main..topic, or patch files with an optional base")
    project.refuse_server_files(project.repository.resolve_range(source[0]))
    return series_of_commits(project, source[0])


def _queue_review(
    project: Project,
    series: Series,
    origin: Origin,
    options: RunOptions,
    knobs: Mapping[str, str],
    rules: Sequence[Rule],
) -> Review:
    roles: dict[Role, dict[str, Run]] = {}
    plans: dict[Role, Plan] = {}
    if not knobs and (imported := _from_imported_runs(project, series, list(dict.fromkeys(options.targets)))):
        series, roles = imported
    else:
        series, plans = _plan_series(project, series, knobs)
    if base := plans.get(Role("revision", 0)):
        gate = Gate([rule.text for rule in rules if rule.name != COMPILE_TIME])
        check_goal_in_advance(project, gate, base, options, may_wait=True)
    with scheduling(project, list(plans.values()), options) as (session, runs):
        roles |= zip(plans, runs, strict=True)
        review = add_review(session, project, series, options.selection, roles, origin)
        add_task(session, project, review_request(project, review))
    project.submit()
    return review


def _origin(
    project: Project, source: Sequence[str] | Upload, series: Series, merge_request: MergeRequest | None
) -> Origin:
    if merge_request:
        return Origin(printable(merge_request.author.name), merge_request.url)
    if isinstance(source, Upload):
        return Origin(source.sender)
    commit = series.patches[-1].commit
    return Origin(printable(project.repository.details([commit])[0].author) if commit else None)


def _with_knobs(series: Series, knobs: Mapping[str, str]) -> Series:
    """Adds a patch that stands for the knob values."""
    values = [f"{name}={value}" for name, value in knobs.items()]
    patch = Patch(printable(f"Set {', '.join(values)}"), series.patches[-1].revision)
    flags = (word for value in values for word in ("--set", printable(value)))
    return replace(series, patches=[*series.patches, patch], arguments=[*series.arguments, *flags])


def _plan_series(project: Project, series: Series, knobs: Mapping[str, str]) -> tuple[Series, dict[Role, Plan]]:
    """Plans each revision and ablation, and ends the series before the first patch that cannot be measured."""
    series = _with_knobs(series, knobs) if knobs else series
    requests = [
        Request(Revision(series.base)),
        *(Request(patch.revision) for patch in series.patches if patch.revision),
    ]
    if series.patches[-1].revision:
        requests[-1] = Request(requests[-1].revision, knobs)
    plans: list[Plan] = []
    for index, planned in enumerate(plan(project, requests)):
        if isinstance(planned, Plan):
            plans.append(planned)
            continue
        if not index:
            raise InputError(f"the base, {short_sha(series.base)}, cannot be measured: {planned.error}")
        broken, *later = (replace(patch, revision=None, problem=None) for patch in series.patches[index - 1 :])
        saw_no_shader = not project.settings.compiler or needs_sandbox(project, planned.request.revision)
        broken = replace(broken, problem=build_problem(planned.error), saw_no_shader=saw_no_shader)
        series = replace(series, patches=[*series.patches[: index - 1], broken, *later])
        break
    wanted = {Role("revision", index): planned for index, planned in enumerate(plans)}
    for span in spans_of(len(plans) - 1):
        wanted |= _plan_ablation(project, span, plans[span.before], plans[span.after])
    return series, wanted if len(plans) > 1 else {}


def _plan_ablation(project: Project, span: Span, old: Plan, new: Plan) -> dict[Role, Plan]:
    """Plans a run for each changed knob alone. If the compiler changes too, they use the new one."""
    same_compiler = old.description.fingerprint == new.description.fingerprint
    changes = KnobChanges.between(old.configuration, new.configuration, same_compiler)
    if changes.parts < 2 or len(changes.knobs) > MAX_KNOBS:
        return {}
    before, after = old.request.revision, new.request.revision
    if changes.is_all:
        wanted = {span.role("alone", knob): Request(before, {knob: to}) for knob, (_, to) in changes.knobs.items()}
    else:
        reverted = {knob: value for knob, (value, _) in changes.knobs.items()}
        wanted = {
            span.role("alone", knob): Request(
                after, {**new.request.knobs, **{name: value for name, value in reverted.items() if name != knob}}
            )
            for knob in reverted
        }
        wanted[span.role("reverted")] = Request(after, reverted)
    try:
        plans = plan(project, list(wanted.values()))
    except InputError:
        return {}  # The patch has done away with an old value. The report says that there is no ablation.
    return {role: planned for role, planned in zip(wanted, plans, strict=True) if isinstance(planned, Plan)}


def _from_imported_runs(
    project: Project, series: Series, targets: Sequence[str]
) -> tuple[Series, dict[Role, dict[str, Run]]] | None:
    """Returns the series over imported runs, if both its ends have them, as `compare` would use them."""
    if not all(patch.commit for patch in series.patches):
        return None
    found = [imported_runs(project, Revision(sha or "")) for sha in (series.base, *(p.commit for p in series.patches))]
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
    return replace(series, patches=patches), {Role("revision", index): each for index, each in enumerate(runs)}
