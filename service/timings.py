"""Compares the compile time of two sides, and reads the verdicts."""

from dataclasses import replace

from ..reports.comparison import Comparison
from ..reports.compile_time.analysis import CompileTime, analyse
from ..tracker.privacy.audience import unrestricted
from ..tracker.privacy.names import name_filter
from ..tracker.privacy.public import withholding
from ..tracker.queue.paired import get_paired, list_paired, paired_of, request_of
from ..tracker.runs import check_done, side_name
from ..tracker.shaders import Selection
from ..tracker.storage.schema import Run, RunState, Task, TaskKind
from ..tracker.timings import samples_of, selection_of, timing_request
from .projects import Project
from .tasks import Access, check_task, finish_task, start_task


def start_timing(project: Project, before: Run, after: Run, budget: float, selection: Selection | None = None) -> Task:
    """Queues a new timing of two finished runs' compilers, or resumes their latest if that did not finish."""
    check_done([before, after])
    return start_task(project, timing_request(project, before, after, selection or Selection(), budget), Access.REQUEST)


def finish_timing(project: Project, task: Task) -> CompileTime:
    """Waits for a timing, and returns its verdict."""
    check_task(finish_task(project, request_of(project, task)))
    result = compile_time_of(project, task)
    assert result
    return result


def get_timing(project: Project, timing_id: int) -> Task:
    return get_paired(project, TaskKind.TIMING, timing_id)


def list_timings(project: Project, limit: int, offset: int = 0) -> list[Task]:
    return list_paired(project, TaskKind.TIMING, limit, offset)


def title_of(task: Task) -> str:
    before, after = task.runs
    return f"Compile time from {side_name(before)} to {side_name(after)}"


def latest_timing(project: Project, before: Run, after: Run) -> Task | None:
    """Returns the latest timing of all the shaders of two runs."""
    tasks = paired_of(project, TaskKind.TIMING, before, after)
    return next((task for task in tasks if not str(selection_of(task))), None)


def compile_time_of(project: Project, task: Task) -> CompileTime | None:
    """Returns the verdict so far, which is fit to post, or None until the first round has ended."""
    with unrestricted():
        if (samples := samples_of(project, task)) is None:
            return None
    before, after = task.runs
    earlier = {name for each in samples.rounds for name, (seconds, _) in each.passes.items() if seconds}
    with withholding(project):
        old, new = name_filter(project, before), name_filter(project, after, lambda _: earlier)
    result = analyse(samples)
    passes = {(old if name in earlier else new)(name): change for name, change in result.passes.items()}
    return replace(result, passes=passes)


def stored_compile_time(project: Project, before: Run, after: Run) -> CompileTime | None:
    """Returns the verdict of two runs' latest timing, if that has finished."""
    task = latest_timing(project, before, after)
    return compile_time_of(project, task) if task and task.state == RunState.DONE else None


def with_stored_timing(project: Project, comparison: Comparison, before: Run, after: Run) -> Comparison:
    return comparison.timed(stored_compile_time(project, before, after))
