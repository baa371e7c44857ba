"""Starts, imports, cancels and retries runs, and reads them."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from ..reports.experiments.design import PIPELINE
from ..reports.measurements import Measurements
from ..reports.wording import count_of
from ..support.errors import InputError, unknown_name
from ..tracker.comparisons import compare_runs, remember_affected
from ..tracker.history.lines import History, Step
from ..tracker.imports import import_run
from ..tracker.queue import cancelling
from ..tracker.queue.planning import Request
from ..tracker.queue.scheduling import RunOptions, request_runs
from ..tracker.queue.status import latest_runs, pending_runs, pending_tasks
from ..tracker.runs import check_done, check_finished, get_run, get_runs, load_measurements, runs_on_each_target
from ..tracker.storage.schema import Priority, Run, RunState
from .projects import Project

__all__ = [
    "cancel_everything",
    "cancel_runs",
    "check_done",
    "check_measured",
    "finish_runs",
    "get_run",
    "get_runs",
    "import_log",
    "latest_runs",
    "load_measurements",
    "retry_runs",
    "runs_on_each_target",
    "start_runs",
    "steps_of",
]

MAX_REMOTE_COMMITS = 200


def start_runs(
    project: Project,
    revisions: str,
    *,
    knobs: Mapping[str, str] | None = None,
    targets: Sequence[str] = (),
    only: Sequence[str] = (),
    affected: bool = False,
    build_dir: Path | None = None,
    repeats: int = 1,
    retry: bool = False,
) -> list[Run]:
    """Queues a run for each commit of a revision or range, and each target. Asking twice gives the same runs."""
    knobs, resolved = knobs or {}, project.repository.resolve_range(revisions)
    project.refuse_server_files(resolved, knobs.values())
    if PIPELINE in knobs:
        raise InputError("a run cannot name a pipeline file. Commit it, or set its knobs.")
    if project.is_remote and len(resolved) > MAX_REMOTE_COMMITS:
        raise InputError(f"a request takes at most {MAX_REMOTE_COMMITS} commits, and this has {len(resolved):,}")
    project.use_build_dir(build_dir, resolved)
    if revisions == "HEAD" and project.repository.has_uncommitted_changes(*project.settings.tracked_paths):
        project.listener.note("note: this measures HEAD. `shaderdelta run WORKTREE` includes uncommitted changes.")
    priority = Priority.BACKFILL if len(resolved) > 2 else Priority.REQUESTED
    options = RunOptions(targets, project.selection(only, affected), priority, retry, repeats)
    requested = request_runs(project, [Request(revision, knobs) for revision in resolved], options)
    project.submit()
    return [run for by_target in requested for run in by_target.values()]


def finish_runs(project: Project, runs: Sequence[Run]) -> list[Step]:
    """Waits until the runs are measured and checked, and returns what each changed."""
    steps = steps_of(project, runs := project.scheduler.wait(runs, recheck=True))
    if timed_out := next((run for run in runs if run.timeouts), None):
        project.listener.note(
            f"warning: {count_of(timed_out.timeouts, 'program')} of run {timed_out.id} ran out of time. "
            "`shaderdelta run --retry` tries them again; `time_limit` in shaderdelta.toml gives them longer."
        )
    last = {step.run.target: step for step in steps}.values()
    compared = (compare_runs(project, step.before, step.run) for step in last if step.before and step.summary)
    remember_affected(project, compared)
    return steps


def check_measured(runs: Sequence[Run]) -> None:
    """Raises if a run could not be finished, or if every commit is broken."""
    check_finished(runs)
    if all(run.state == RunState.BROKEN for run in runs):
        raise InputError(str(runs[-1].error))


def steps_of(project: Project, runs: Collection[Run], finished_only: bool = False) -> list[Step]:
    """Compares each run with the commit before it, in the order given. `finished_only` skips a pending baseline."""
    steps = {
        step.run.id: step
        for target in {run.target for run in runs}
        for step in History(project, target, finished_only).steps([run for run in runs if run.target == target])
    }
    return [steps[run.id] for run in runs]


def import_log(project: Project, log: Measurements, commit: str, target: str) -> tuple[Run, Measurements]:
    """Stores a log as the run of a commit, and returns that with the part of the log that it holds."""
    if len(log.targets) > 1:
        if target not in log.targets:
            raise unknown_name("target", target, log.targets)
        log = log.on_target(target)
    (run,) = project.scheduler.wait([import_run(project, project.resolve(commit), target, log)], recheck=True)
    return run, log


def cancel_runs(project: Project, run_ids: Collection[int]) -> list[Run]:
    """Cancels those of these runs that are pending, and returns them."""
    return cancelling.cancel(project, [get_run(project, run_id) for run_id in run_ids])


def cancel_everything(project: Project) -> tuple[list[Run], int]:
    """Cancels all pending work, and returns the runs and the number of tasks that it had."""
    tasks = pending_tasks(project)
    return cancelling.cancel(project, pending_runs(project), tasks), len(tasks)


def retry_runs(project: Project, run_ids: Collection[int]) -> list[Run]:
    """Queues again whatever is not `ok` in these runs, and returns the runs that this changes."""
    retried = cancelling.retry_runs(project, [get_run(project, run_id) for run_id in run_ids])
    project.submit()
    return retried
