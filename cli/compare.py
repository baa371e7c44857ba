"""`shaderdelta compare`: the report on two sides, measuring whichever has not been measured."""

from typing import Annotated

import typer

from .context import open_tracker
from .options import Affected, BuildDir, Cores, Only, Targets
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
    build_dir: BuildDir = None,
) -> None:
    """Show which programs are helped, HURT, LOST and GAINED. A side that has not been measured is measured first."""
    from ..tracker.comparisons import compare_runs, remember_affected
    from ..tracker.queue.planning import Request
    from ..tracker.sides import parse_side, request_sides
    from ..tracker.storage.schema import RunState
    from .measuring import check_done, print_compile_time, selection_of, use_build_dir, wait

    tracker = open_tracker()
    table = request.metric_table(tracker.metric_table)
    selection = selection_of(tracker, only, affected)
    sides = parse_side(tracker, before), parse_side(tracker, after)
    use_build_dir(tracker, build_dir, [side.revision for side in sides if isinstance(side, Request)])
    pairs = request_sides(tracker, *sides, list(dict.fromkeys(targets or ())), selection)

    runs = [run for pair in pairs for run in pair]
    check_done(run for run in runs if run.state == RunState.BROKEN)
    runs = wait(tracker, runs, cores)
    check_done(runs)
    for old, new in zip(runs[::2], runs[1::2], strict=True):
        print_compile_time(old, new)

    comparisons = [
        compare_runs(tracker, old, new, selection, table) for old, new in zip(runs[::2], runs[1::2], strict=True)
    ]
    remember_affected(tracker, comparisons)
    request.deliver(comparisons, default_style="shader-db")
