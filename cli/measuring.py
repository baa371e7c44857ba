"""What `run`, `compare` and `demo` share: choosing shaders, waiting for runs, and saying what came of them."""

import sys
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from ..reports.wording import count_of
from ..support.errors import InputError
from ..support.text import printable
from ..toolchains import default_cache_dir
from ..toolchains.interface import usable_cores
from ..tracker.comparisons import last_affected
from ..tracker.facts import compile_time
from ..tracker.git import Revision
from ..tracker.history.lines import History, Step
from ..tracker.project import Tracker
from ..tracker.runs import side_name
from ..tracker.shaders import Selection
from ..tracker.storage.schema import Run, RunState
from ..worker.dispatch import configured_broker, wait_for_runs
from .exits import INTERRUPTED, sigterm_as_ctrl_c
from .output import show, tell
from .progress import ProgressDisplay


def selection_of(tracker: Tracker, only: Sequence[str] | None, affected: bool) -> Selection:
    return Selection(only or (), last_affected(tracker) if affected else None)


def use_build_dir(tracker: Tracker, folder: Path | None, revisions: Iterable[Revision]) -> None:
    """Nobody knows which commit such a build came from, so it must not enter the history as one."""
    if folder is None:
        return
    if not tracker.settings.build:
        raise InputError("--build-dir needs a project with a [build] table")
    if not folder.is_dir():
        raise InputError(f"--build-dir {folder}: there is no such folder")
    if not any(revision.worktree and not revision.patch for revision in revisions):
        raise InputError("--build-dir stands for WORKTREE, so name that as the revision")
    tracker.build_dir = folder.resolve()


def wait(tracker: Tracker, runs: Sequence[Run], jobs: int | None) -> list[Run]:
    """The same runs, once none is pending."""
    if tracker.settings.build and not tracker.build_dir and any(run.state == RunState.PENDING for run in runs):
        builds = "each worker's cache folder" if configured_broker() else default_cache_dir() / "builds"
        tell(f"Each commit is built first. The builds and their logs are in {builds}.")
    try:
        with sigterm_as_ctrl_c(), ProgressDisplay() as display:
            finished = wait_for_runs(tracker, runs, configured_broker(), jobs or usable_cores(), display.show)
    except KeyboardInterrupt:
        tell("Interrupted. What was measured is kept, and the same command resumes.")
        sys.exit(INTERRUPTED)
    display.finish()
    if timed_out := [run for run in finished.values() if run.timeouts]:
        tell(
            f"warning: {count_of(timed_out[0].timeouts, 'program')} of run {timed_out[0].id} ran out of time. "
            "`shaderdelta run --retry` tries them again; `time_limit` in shaderdelta.toml gives them longer."
        )
    return [finished[run.id] for run in runs]


def print_compile_time(before: Run | None, after: Run) -> None:
    """On standard error, since a result reads the same each time that it is measured, and a time does not."""
    if line := compile_time(before, after):
        tell(f"run {after.id} on {after.target}: {line}")


def steps_of(tracker: Tracker, runs: Collection[Run], finished_only: bool = False) -> list[Step]:
    """Each run against the commit before it, in the order given. `finished_only` passes over a pending baseline."""
    steps = {
        step.run.id: step
        for target in {run.target for run in runs}
        for step in History(tracker, target, finished_only).steps([run for run in runs if run.target == target])
    }
    return [steps[run.id] for run in runs]


def print_steps(steps: Sequence[Step]) -> None:
    heading = None
    for step in steps:
        run = step.run
        subject = "uncommitted changes" if run.worktree else printable(run.commit.subject)
        if heading != (heading := f"{side_name(run)} {subject}"):
            show(heading)
        partial = f" (partial: {run.selection})" if run.selection else ""
        show(f"    run {run.id} on {run.target}{partial}: {_outcome(step)}".replace("\n", "\n        "))
        if run.state == RunState.DONE and run.repeats > 1:
            steady = f"Deterministic: {run.repeats} compiles agreed."
            lines = f"NOT DETERMINISTIC: {run.unsteady}" if run.unsteady else steady
            show("\n".join(f"        {printable(line)}" for line in lines.splitlines()))


def _outcome(step: Step) -> str:
    run, summary = step.run, step.summary
    if run.state == RunState.PENDING:
        return "queued"
    if summary is None and run.state != RunState.DONE:
        return f"{run.state}: {run.error}"
    if summary is None:
        return "done"
    if step.before and not step.progress:
        return summary.verdict
    not_compiled = f", and {summary.not_compiled} did not" if summary.not_compiled else ""
    return f"{count_of(summary.compiled, 'program')} compiled{not_compiled}."
