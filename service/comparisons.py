"""Compares two sides, and explains how one shader differs between them."""

from collections.abc import Sequence
from pathlib import Path

from ..corpus import Shader
from ..reports.comparison import Comparison
from ..reports.diffs.explanation import Explanation
from ..reports.metrics import MetricTable
from ..reports.reviews.answers import FirstPasses
from ..toolchains import toolchain_class
from ..tracker.checks import check_request, failed_shaders
from ..tracker.comparisons import compare_runs, remember_affected
from ..tracker.explanations import explain_programs, find_shader, group_changes, trace_request
from ..tracker.first_passes import first_passes_request, read_first_passes
from ..tracker.lookalikes import lookalike_groups
from ..tracker.queue.planning import Request
from ..tracker.queue.scheduling import finished_runs
from ..tracker.queue.status import verdicts_marker
from ..tracker.queue.tasks import current_task
from ..tracker.run_metadata import compile_time
from ..tracker.runs import check_done, contents_of
from ..tracker.shaders import Selection, is_outside_corpus, outside_name, project_shaders, whole_corpus
from ..tracker.storage.schema import Run, RunState
from .previews import previewing
from .privacy import is_withholding
from .projects import Project
from .sides import Side, can_measure, parse_side, request_sides, shader_names
from .tasks import Access, Status, check_task, finish_task, start_task, task_status
from .timings import finish_timing, start_timing

__all__ = [
    "compare",
    "compare_runs",
    "explain",
    "explain_programs",
    "first_passes",
    "first_passes_so_far",
    "group_changes",
    "lookalike_groups",
    "measure_sides",
    "start_first_passes",
    "trace_programs",
    "verify_pair",
    "version_of",
]


def compare(
    project: Project,
    before: str,
    after: str,
    *,
    targets: Sequence[str] = (),
    only: Sequence[str] = (),
    affected: bool = False,
    build_dir: Path | None = None,
    table: MetricTable | None = None,
    timing_budget: float | None = None,
) -> list[Comparison]:
    """Compares two sides on each target, after measuring and checking whatever has not been.

    With a `timing_budget`, it also times their compilers for up to that many seconds on each target.
    """
    selection, sides = project.selection(only, affected), (parse_side(project, before), parse_side(project, after))
    project.use_build_dir(build_dir, [side.revision for side in sides if isinstance(side, Request)])
    pairs = measure_sides(project, sides, targets, selection)
    for old, new in pairs:
        if timing_budget is None and (line := compile_time(old, new)):
            project.listener.note(f"run {new.id} on {new.target}: {line}")
    comparisons = [compare_runs(project, old, new, selection, table) for old, new in pairs]
    remember_affected(project, comparisons)
    if timing_budget is None:
        return comparisons
    # One target after the other, so that they do not disturb each other.
    times = [finish_timing(project, start_timing(project, *pair, timing_budget, selection)) for pair in pairs]
    return [comparison.timed(time) for comparison, time in zip(comparisons, times, strict=True)]


def explain(project: Project, before: str, after: str, shader: str, targets: Sequence[str] = ()) -> list[Explanation]:
    """Explains each program of one shader on each target, after measuring and tracing it.

    The shader may also be a file outside the corpus, such as a reduced one.
    """
    sides = parse_side(project, before), parse_side(project, after)
    requests = [side for side in sides if isinstance(side, Request) and can_measure(project, side)]
    if len(requests) < len(sides):
        name = find_shader(shader, shader_names(project, sides))
        pairs = measure_sides(project, sides, targets, Selection([name]))
    elif is_outside_corpus(project, file := Path(shader)):
        name, pairs = outside_name(file), measure_sides(project, sides, targets, Selection(file=file))
    else:
        shaders = project_shaders(project)
        name = find_shader(shader, {each.name for each in shaders})
        pairs = _measured_before(project, requests, targets, shaders, name)
        pairs = pairs or measure_sides(project, sides, targets, Selection([name]))
    explanations = []
    for old, new in pairs:
        trace = finish_task(project, trace_request(project, old, new, name))
        explanations += explain_programs(project, old, new, name, trace)
    return explanations


def _measured_before(
    project: Project, requests: Sequence[Request], targets: Sequence[str], shaders: Sequence[Shader], name: str
) -> list[tuple[Run, Run]]:
    """Returns the sides' runs on the whole corpus, if they exist and leave nothing of this shader to check.

    That spares a round of starting both compilers, which for Mesa is half of the work.
    """
    if toolchain_class(project.settings.toolchain).can_verify:
        return []
    found = finished_runs(project, requests, targets or project.settings.targets, whole_corpus(project, shaders))
    has_failed = any(name in failed_shaders(project, run) for pair in found for run in pair)
    return [] if has_failed else [(old, new) for old, new in found]


def first_passes(
    project: Project,
    before: str,
    after: str,
    targets: Sequence[str] = (),
    only: Sequence[str] = (),
    affected: bool = False,
) -> dict[str, FirstPasses]:
    """Counts each target's changed programs by first differing pass, after measuring and tracing them."""
    selection, sides = project.selection(only, affected), (parse_side(project, before), parse_side(project, after))
    found = {}
    for old, new in measure_sides(project, sides, targets, selection):
        check_task(task := finish_task(project, first_passes_request(project, old, new, selection)))
        found[new.target] = read_first_passes(project, task)
    return found


def start_first_passes(project: Project, before: Run, after: Run) -> None:
    start_task(project, first_passes_request(project, before, after, Selection()), Access.REQUEST)


def first_passes_so_far(project: Project, before: Run, after: Run) -> tuple[Status | None, FirstPasses | None]:
    """Returns how far the count has got, if anybody asked for it, and its result once it is done."""
    if (task := current_task(project, first_passes_request(project, before, after, Selection()))) is None:
        return None, None
    return task_status(project, task), read_first_passes(project, task) if task.state == RunState.DONE else None


def measure_sides(
    project: Project, sides: tuple[Side, Side], targets: Sequence[str], selection: Selection
) -> list[tuple[Run, Run]]:
    """Returns the pair of finished and checked runs for each target."""
    pairs = request_sides(project, *sides, targets, selection)
    runs = [run for pair in pairs for run in pair]
    check_done(run for run in runs if run.state == RunState.BROKEN)
    with previewing(project, pairs):
        if wanted := check_request(project, pairs):
            finish_task(project, wanted)
        check_done(runs := project.scheduler.wait(runs))
    return list(zip(runs[::2], runs[1::2], strict=True))


def verify_pair(project: Project, before: Run, after: Run, access: Access) -> Status | None:
    """Starts the check of two finished runs whose comparison has `unverified` programs, and says how far it is."""
    wanted = check_request(project, [(before, after)])
    return wanted and task_status(project, start_task(project, wanted, access))


def trace_programs(project: Project, before: Run, after: Run, shader: str, access: Access) -> list[Explanation] | None:
    """Explains a shader's programs with their passes, or returns None while the job that traces them is pending."""
    task = start_task(project, trace_request(project, before, after, shader), access)
    return None if task.state == RunState.PENDING else explain_programs(project, before, after, shader, task)


def version_of(project: Project, runs: Sequence[Run]) -> str:
    """Returns a value that changes with these runs' stored results, their verdicts, and what is withheld of them."""
    contents = [(run.id, run.finished_at, contents_of(run)) for run in runs]
    return repr((contents, verdicts_marker(project), is_withholding()))
