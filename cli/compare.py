"""`shaderdelta compare`: the report on two sides, measuring whichever has not been measured."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from .context import open_tracker
from .options import build_dir_option, jobs_option, selection_options, side_arguments, targets_option
from .report_options import ReportCommand, ReportRequest, report_options


@click.command(cls=ReportCommand)
@side_arguments
@targets_option()
@selection_options
@jobs_option
@build_dir_option
@report_options
def compare(
    before: str,
    after: str,
    targets: list[str],
    only: Sequence[str],
    affected: bool,
    jobs: int | None,
    build_dir: Path | None,
    **flags: Any,
) -> None:
    """Show which programs are helped, HURT, LOST and GAINED.

    A side that has not been measured is measured first. Two commits that both have imported runs are compared by those.
    """
    from ..tracker.comparisons import compare_runs, remember_affected
    from ..tracker.queue.planning import Request
    from ..tracker.sides import finished_pairs, parse_side, request_sides
    from .measuring import print_compile_time, selection_of, use_build_dir, wait

    request = ReportRequest.of(**flags)
    tracker = open_tracker()
    table = request.metric_table(tracker.metric_table)
    selection = selection_of(tracker, only, affected)
    sides = parse_side(tracker, before), parse_side(tracker, after)
    use_build_dir(tracker, build_dir, [side.revision for side in sides if isinstance(side, Request)])
    pairs = request_sides(tracker, *sides, targets, selection)
    pairs = finished_pairs(pairs, lambda runs: wait(tracker, runs, jobs))
    for old, new in pairs:
        print_compile_time(old, new)

    comparisons = [compare_runs(tracker, old, new, selection, table) for old, new in pairs]
    remember_affected(tracker, comparisons)
    request.deliver(comparisons)
