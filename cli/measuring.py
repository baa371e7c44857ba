"""What `run`, `compare` and `demo` share: choosing shaders, waiting for runs, and saying what came of them."""

import sys
from collections.abc import Collection, Sequence

import typer

from ..reports.wording import count_of
from ..toolchains.interface import usable_cores
from ..tracker.comparisons import last_affected
from ..tracker.history import History, Step
from ..tracker.project import Tracker
from ..tracker.runs import side_name
from ..tracker.schema import Run, RunState
from ..tracker.shaders import Selection
from ..worker.dispatch import configured_broker, wait_for_runs
from .progress import ProgressDisplay
from .signals import sigterm_as_ctrl_c

_INTERRUPTED = 130


def selection_of(tracker: Tracker, only: Sequence[str] | None, affected: bool) -> Selection:
    return Selection(only or (), last_affected(tracker) if affected else None)


def wait(tracker: Tracker, runs: Sequence[Run], cores: int | None) -> list[Run]:
    """The same runs, once none is pending."""
    try:
        with sigterm_as_ctrl_c(), ProgressDisplay() as display:
            finished = wait_for_runs(tracker, runs, configured_broker(), cores or usable_cores(), display.show)
    except KeyboardInterrupt:
        print("Interrupted. What was measured is kept, and the same command resumes.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED) from None
    display.finish()
    if timed_out := [run for run in finished.values() if run.timeouts]:
        print(
            f"warning: {count_of(timed_out[0].timeouts, 'program')} of run {timed_out[0].id} ran out of time. "
            "`shaderdelta run --retry` tries them again; `time_limit` in shaderdelta.toml gives them longer.",
            file=sys.stderr,
        )
    return [finished[run.id] for run in runs]


def steps_of(tracker: Tracker, runs: Collection[Run]) -> list[Step]:
    """Each run against the commit before it, in the order given."""
    steps = {
        step.run.id: step
        for target in {run.target for run in runs}
        for step in History(tracker, target).steps([run for run in runs if run.target == target])
    }
    return [steps[run.id] for run in runs]


def print_steps(steps: Sequence[Step]) -> None:
    heading = None
    for step in steps:
        run = step.run
        subject = "uncommitted changes" if run.worktree else printable(run.commit.subject)
        if heading != (heading := f"{side_name(run)} {subject}"):
            print(heading)
        partial = f" (partial: {run.selection})" if run.selection else ""
        print(f"    run {run.id} on {run.target}{partial}: {_outcome(step)}".replace("\n", "\n        "))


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


def printable(text: str) -> str:
    """A commit's subject must not send escape sequences to the terminal."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text)
