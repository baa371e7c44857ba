"""`shaderdelta run`: measures a commit or a range, and says what each commit changed."""

from collections.abc import Sequence
from pathlib import Path

import click

from ..support.errors import InputError
from .context import open_tracker
from .options import build_dir_option, jobs_option, knobs_option, no_wait_option, selection_options, targets_option
from .output import tell
from .regressions import note_regressions


@click.command()
@click.argument(
    "revisions",
    required=False,
    metavar="[REV | RANGE]",
    help="A git revision, WORKTREE, or a range such as main~10..main. The default is HEAD.",
)
@knobs_option
@targets_option()
@selection_options
@jobs_option
@build_dir_option
@click.option(
    "--repeat",
    type=click.IntRange(1, 16),
    default=1,
    metavar="N",
    help="Compile N times, with no cache, and list what differs.",
)
@click.option("--retry", is_flag=True, help="Try again where a build failed or a shader ran out of time.")
@no_wait_option
def run(
    revisions: str | None,
    knobs: dict[str, str],
    targets: list[str],
    only: Sequence[str],
    affected: bool,
    jobs: int | None,
    build_dir: Path | None,
    repeat: int,
    retry: bool,
    no_wait: bool,
) -> None:
    """Measure a commit or a range of commits, and say what each changed.

    A range includes the commit that it starts from, as a baseline. What has been measured before is not measured again,
    so the same command resumes after Ctrl-C.
    """
    from ..tracker.comparisons import compare_runs, remember_affected
    from ..tracker.queue.planning import Request
    from ..tracker.queue.scheduling import request_runs
    from ..tracker.runs import check_finished
    from ..tracker.storage.schema import Priority, RunState
    from ..worker.dispatch import configured_broker, wake_workers
    from .measuring import print_compile_time, print_steps, selection_of, steps_of, use_build_dir, wait

    tracker = open_tracker()
    broker = configured_broker()
    revisions = revisions or ("WORKTREE" if build_dir else "HEAD")
    requests = [Request(revision, knobs) for revision in tracker.repository.resolve_range(revisions)]
    use_build_dir(tracker, build_dir, [request.revision for request in requests])
    if revisions == "HEAD" and tracker.repository.has_uncommitted_changes(*tracker.settings.tracked_paths):
        tell("note: this measures HEAD. `shaderdelta run WORKTREE` includes uncommitted changes.")
    chosen = targets or tracker.settings.targets
    selection = selection_of(tracker, only, affected)
    priority = Priority.BACKFILL if len(requests) > 2 else Priority.REQUESTED
    requested = request_runs(
        tracker, requests, chosen, selection, retry_timeouts=retry, repeats=repeat, priority=priority
    )
    runs = [run for by_target in requested for run in by_target.values()]

    if not no_wait:
        runs = wait(tracker, runs, jobs)
    elif broker:
        wake_workers(tracker, runs, broker)
    elif any(run.state == RunState.PENDING for run in runs):
        tell("The jobs wait for `shaderdelta worker`, or for this command without --no-wait.")

    steps = steps_of(tracker, runs)
    print_steps(steps)
    for step in steps[-len(chosen) :]:
        print_compile_time(step.before, step.run)
    last = [step for step in steps[-len(chosen) :] if step.summary and not step.progress]
    remember_affected(tracker, (compare_runs(tracker, step.before, step.run) for step in last if step.before))
    note_regressions(tracker)

    check_finished(runs)
    if all(run.state == RunState.BROKEN for run in runs):
        raise InputError(str(runs[-1].error))
