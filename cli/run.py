"""`shaderdelta run`: measures a commit or a range, and says what each commit changed."""

import sys
from typing import Annotated

import typer

from ..support.errors import UnreachableError, UserError
from .context import open_tracker
from .knobs import parse_assignments
from .options import Affected, BuildDir, Cores, Only, Targets
from .regressions import note_regressions


def run(
    revisions: Annotated[
        str | None,
        typer.Argument(metavar="REV | RANGE", help="A git revision, WORKTREE, or a range such as main~10..main."),
    ] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KNOB=VALUE", help="Set a knob; may repeat.")
    ] = None,
    targets: Targets = None,
    only: Only = None,
    affected: Affected = False,
    cores: Cores = None,
    build_dir: BuildDir = None,
    repeat: Annotated[
        int, typer.Option(min=1, max=16, metavar="N", help="Compile N times, with no cache, and list what differs.")
    ] = 1,
    retry: Annotated[
        bool, typer.Option("--retry", help="Try again where a build failed or a shader ran out of time.")
    ] = False,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Queue the jobs and leave them to workers.")] = False,
) -> None:
    """Measure a commit or a range of commits. The default is HEAD.

    A range includes the commit that it starts from, as a baseline. What has been measured before is not measured again,
    so the same command resumes after Ctrl-C.
    """
    from ..tracker.comparisons import compare_runs, remember_affected
    from ..tracker.queue.planning import Request
    from ..tracker.queue.scheduling import request_runs
    from ..tracker.storage.schema import Priority, RunState
    from ..worker.dispatch import configured_broker, wake_workers
    from .measuring import print_compile_time, print_steps, selection_of, steps_of, use_build_dir, wait

    knobs = parse_assignments(assignments)
    tracker = open_tracker()
    broker = configured_broker()
    revisions = revisions or ("WORKTREE" if build_dir else "HEAD")
    requests = [Request(revision, knobs) for revision in tracker.repository.resolve_range(revisions)]
    use_build_dir(tracker, build_dir, [request.revision for request in requests])
    if revisions == "HEAD" and tracker.repository.has_uncommitted_changes(*tracker.settings.tracked_paths):
        print("note: this measures HEAD. `shaderdelta run WORKTREE` includes uncommitted changes.", file=sys.stderr)
    chosen = list(dict.fromkeys(targets or tracker.settings.targets))
    selection = selection_of(tracker, only, affected)
    priority = Priority.BACKFILL if len(requests) > 2 else Priority.REQUESTED
    requested = request_runs(
        tracker, requests, chosen, selection, retry_timeouts=retry, repeats=repeat, priority=priority
    )
    runs = [run for by_target in requested for run in by_target.values()]

    if not no_wait:
        runs = wait(tracker, runs, cores)
    elif broker:
        wake_workers(tracker, runs, broker)
    elif any(run.state == RunState.PENDING for run in runs):
        print("The jobs wait for `shaderdelta worker`, or for this command without --no-wait.", file=sys.stderr)

    steps = steps_of(tracker, runs)
    print_steps(steps)
    for step in steps[-len(chosen) :]:
        print_compile_time(step.before, step.run)
    last = [step for step in steps[-len(chosen) :] if step.summary and not step.progress]
    remember_affected(tracker, (compare_runs(tracker, step.before, step.run) for step in last if step.before))
    note_regressions(tracker)

    if failed := [run for run in runs if run.state in (RunState.FAILED, RunState.CANCELLED)]:
        raise UnreachableError(f"run {failed[0].id} could not be finished: {failed[0].error}")
    if all(run.state == RunState.BROKEN for run in runs):
        raise UserError(str(runs[-1].error))
