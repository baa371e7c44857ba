"""`shaderdelta report`: compares two log files, with no project."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ...support.errors import InputError, unknown_name
from ..options import targets_option
from ..output import show_all, tell
from ..report_options import ReportCommand, ReportRequest, report_options


@click.command(cls=ReportCommand)
@click.argument("before", type=Path, help="A log: plain or compressed; - is standard input.")
@click.argument("after", type=Path, required=False, help="Another. One log is enough for --worst and --best.")
@targets_option("Only this target of the logs; may repeat.")
@report_options
@click.option("--affected", is_flag=True, help="fossil: --affected-shaders, as report-fossil.py writes it.")
def report(before: Path, after: Path | None, targets: list[str], affected: bool, **flags: Any) -> None:
    """Compare two logs of shader-db, Fossilize or `shaderdelta compile`."""
    # Polars's allocator keeps freed memory for 1.5 s, which adds some 100 MB to the peak for large logs.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:200,muzzy_decay_ms:0")
    from ...reports.comparison import compare_by_target
    from ...reports.readers import read_logs
    from ...reports.render import render_extremes, usual_style

    request = ReportRequest.of(**flags)
    if affected:
        request = replace(request, options=replace(request.options, affected_shaders=True))
    if after is None and (request.rules or (request.options.worst is None and request.options.best is None)):
        raise InputError("give two logs, BEFORE and AFTER. One is enough only for --worst and --best.")

    table = request.metric_table()
    sides = read_logs([before] if after is None else [before, after], table)
    for warning in (warning for side in sides for warning in side.warnings):
        tell(f"warning: {warning}")
    if targets:
        known = {name for side in sides for name in side.targets}
        if unknown := [name for name in targets if name not in known]:
            raise unknown_name("target", unknown[0], known)
        sides = [side.on_target(*targets) for side in sides]

    comparisons = compare_by_target(sides[0], sides[-1], table)
    if after is None:
        show_all(render_extremes(comparisons, request.options))
        return
    if not any(each.common_metrics for each in comparisons) and all(side.metrics for side in sides):
        raise InputError(f"{sides[0].name} and {sides[1].name} have no metric in common. Are they of the same driver?")
    request.deliver(comparisons, usual_style(sides[0]))
