"""`shaderdelta report`: compares two log files, with no project."""

import atexit
import gc
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ..support.errors import UserError, unknown_name
from .report_options import ReportRequest, print_lines, with_report_options


@with_report_options
def report(
    request: ReportRequest,
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help="A log: plain, gzip or zstd; - is standard input.")],
    after: Annotated[Path | None, typer.Argument(metavar="AFTER", help="Optional with --worst or --best.")] = None,
    target: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this target of the logs.")] = None,
    affected: Annotated[bool, typer.Option("--affected", help="report-fossil.py's --affected-shaders.")] = False,
) -> None:
    """Compare two logs of shader-db, Fossilize or `shaderdelta compile`."""
    _tune_process()
    from ..reports.comparison import compare_by_target
    from ..reports.readers import read_logs
    from ..reports.render import render_extremes, usual_style

    if affected:
        request = replace(request, options=replace(request.options, affected_shaders=True))
    if after is None and (request.rules or (request.options.worst is None and request.options.best is None)):
        raise UserError("give two logs, BEFORE and AFTER. One is enough only for --worst and --best.")

    table = request.metric_table()
    sides = read_logs([before] if after is None else [before, after], table)
    for warning in (warning for side in sides for warning in side.warnings):
        print(f"warning: {warning}", file=sys.stderr)
    if target:
        known = {name for side in sides for name in side.targets}
        if unknown := [name for name in target if name not in known]:
            raise unknown_name("target", unknown[0], known)
        sides = [side.on_target(*target) for side in sides]

    comparisons = compare_by_target(sides[0], sides[-1], table)
    if after is None:
        print_lines(render_extremes(comparisons, request.options))
        return
    if not any(each.common_metrics for each in comparisons) and all(side.metrics for side in sides):
        raise UserError(f"{sides[0].name} and {sides[1].name} have no metric in common. Are they of the same driver?")
    request.deliver(comparisons, usual_style(sides[0]))


def _tune_process() -> None:
    """For one short job. This must come before Polars is imported."""
    # Polars's allocator keeps freed memory for 1.5 s, which adds some 100 MB to the peak for large logs.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:200,muzzy_decay_ms:0")
    atexit.register(gc.freeze)  # or the exit would look for garbage among all the imports
