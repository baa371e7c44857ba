"""`shaderdelta cancel` and `shaderdelta retry`: take runs out of the queue, and put them back."""

from collections.abc import Sequence

import click

from ..support.errors import InputError
from .context import open_tracker
from .options import ROW_ID, jobs_option, no_wait_option
from .output import show, tell

_RUNS = "Ids, as `shaderdelta status` lists them."


@click.command()
@click.argument("run_ids", nargs=-1, type=ROW_ID, metavar="[RUN]...", help=_RUNS)
@click.option("--all", "everything", is_flag=True, help="Every pending run of the project.")
def cancel(run_ids: Sequence[int], everything: bool) -> None:
    """Cancel pending runs. Workers stop their compilers within a few seconds."""
    from ..tracker.queue.cancelling import cancel_runs, pending_runs
    from ..tracker.runs import get_runs, side_name

    if everything == bool(run_ids):
        raise InputError("give either the ids of runs or --all. `shaderdelta status` lists the latest runs.")
    tracker = open_tracker()
    run_ids = list(dict.fromkeys(run_ids or [run.id for run in pending_runs(tracker)]))
    cancelled = {run.id for run in cancel_runs(tracker, run_ids)}
    for run in get_runs(tracker, run_ids):
        name = f"{run.id} ({side_name(run)} on {run.target})"
        show(f"Cancelled run {name}." if run.id in cancelled else f"Run {name} was already {run.state}.")
    if not run_ids:
        show("No run is pending.")


@click.command()
@click.argument("run_ids", nargs=-1, required=True, type=ROW_ID, metavar="RUN...", help=_RUNS)
@jobs_option
@no_wait_option
def retry(run_ids: Sequence[int], jobs: int | None, no_wait: bool) -> None:
    """Measure runs again.

    This is for those that failed, were cancelled, did not build or had timeouts. They keep the corpus that they had.
    """
    from ..tracker.queue.cancelling import retry_runs
    from ..tracker.runs import get_runs
    from ..tracker.sides import check_done
    from ..tracker.storage.schema import RunState
    from ..worker.dispatch import configured_broker, wake_workers
    from .measuring import print_steps, steps_of, wait
    from .regressions import note_regressions

    tracker = open_tracker()
    broker = configured_broker()
    retried = {run.id for run in retry_runs(tracker, run_ids)}
    runs = get_runs(tracker, list(dict.fromkeys(run_ids)))
    for run in runs:
        if run.id not in retried and run.state != RunState.PENDING:
            tell(f"note: run {run.id} would come out the same, so it is not measured again.")
    if not no_wait:
        runs = wait(tracker, runs, jobs)
    elif broker:
        wake_workers(tracker, runs, broker)
    print_steps(steps_of(tracker, runs))
    note_regressions(tracker)
    check_done(run for run in runs if run.state != RunState.PENDING)
