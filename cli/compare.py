"""`shaderdelta compare`: the report on two sides, measuring whichever has not been measured."""

from typing import Annotated

import typer

from ..support.errors import UnreachableError, UserError
from .context import open_tracker
from .options import Affected, Cores, Only, Targets
from .report_options import ReportRequest, with_report_options

_SIDE = "A git revision, WORKTREE, REV:knob=value or a run's id."


@with_report_options
def compare(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help=_SIDE)],
    after: Annotated[str, typer.Argument(metavar="AFTER", help=_SIDE)],
    request: ReportRequest,
    targets: Targets = None,
    only: Only = None,
    affected: Affected = False,
    cores: Cores = None,
) -> None:
    """Show which programs are helped, HURT, LOST and GAINED. A side that has not been measured is measured first."""
    from ..tracker.comparisons import compare_runs, remember_affected
    from ..tracker.runs import side_name
    from ..tracker.schema import RunState
    from ..tracker.sides import parse_side, request_sides
    from .measuring import selection_of, wait

    tracker = open_tracker()
    table = request.metric_table(tracker.metric_table)
    selection = selection_of(tracker, only, affected)
    sides = parse_side(tracker, before), parse_side(tracker, after)
    pairs = request_sides(tracker, *sides, list(dict.fromkeys(targets or ())), selection)

    runs = [run for pair in pairs for run in pair]
    if broken := next((run for run in runs if run.state == RunState.BROKEN), None):
        raise UserError(f"{side_name(broken)} cannot be measured: {broken.error}")
    runs = wait(tracker, runs, cores)
    if failed := next((run for run in runs if run.state != RunState.DONE), None):
        raise UnreachableError(f"run {failed.id} could not be finished: {failed.error}")

    comparisons = [
        compare_runs(tracker, old, new, selection, table) for old, new in zip(runs[::2], runs[1::2], strict=True)
    ]
    remember_affected(tracker, comparisons)
    request.deliver(comparisons, default_style="shader-db")
