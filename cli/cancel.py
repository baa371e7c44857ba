"""`shaderdelta cancel` and `shaderdelta retry`: take runs out of the queue, and put them back."""

import sys
from typing import Annotated

import typer

from ..support.errors import UserError
from .context import open_tracker
from .options import Cores

_RUNS = "Ids, as `shaderdelta status` lists them."


def cancel(
    run_ids: Annotated[list[int] | None, typer.Argument(metavar="[RUN]...", help=_RUNS)] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every pending run of the project.")] = False,
) -> None:
    """Cancel pending runs. Workers stop their compilers within a few seconds."""
    from ..tracker.queue.cancelling import cancel_runs, pending_runs
    from ..tracker.runs import get_runs, side_name

    if everything == bool(run_ids):
        raise UserError("give either the ids of runs or --all. `shaderdelta status` lists the latest runs.")
    tracker = open_tracker()
    run_ids = list(dict.fromkeys(run_ids or [run.id for run in pending_runs(tracker)]))
    cancelled = {run.id for run in cancel_runs(tracker, run_ids)}
    for run in get_runs(tracker, run_ids):
        name = f"{run.id} ({side_name(run)} on {run.target})"
        print(f"Cancelled run {name}." if run.id in cancelled else f"Run {name} was already {run.state}.")
    if not run_ids:
        print("No run is pending.")


def retry(
    run_ids: Annotated[list[int], typer.Argument(metavar="RUN...", help=_RUNS)],
    cores: Cores = None,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Queue the jobs and leave them to workers.")] = False,
) -> None:
    """Measure runs again that failed, were cancelled, did not build or had timeouts."""
    from ..tracker.queue.cancelling import retry_runs
    from ..tracker.runs import get_runs
    from ..tracker.storage.schema import RunState
    from ..worker.dispatch import configured_broker, wake_workers
    from .measuring import check_done, print_steps, steps_of, wait
    from .regressions import note_regressions

    tracker = open_tracker()
    broker = configured_broker()
    retried = {run.id for run in retry_runs(tracker, run_ids)}
    runs = get_runs(tracker, list(dict.fromkeys(run_ids)))
    for run in runs:
        if run.id not in retried and run.state != RunState.PENDING:
            print(f"note: run {run.id} would come out the same, so it is not measured again.", file=sys.stderr)
    if not no_wait:
        runs = wait(tracker, runs, cores)
    elif broker:
        wake_workers(tracker, runs, broker)
    print_steps(steps_of(tracker, runs))
    note_regressions(tracker)
    check_done(run for run in runs if run.state != RunState.PENDING)
