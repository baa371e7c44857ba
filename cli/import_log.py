"""`shaderdelta import`: stores a log as the run of a commit."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..support.errors import unknown_name
from .context import open_tracker
from .regressions import note_regressions
from .report_options import MetricsFile


def import_log(
    log: Annotated[Path, typer.Argument(metavar="LOG", help="Any log that `report` reads; - is standard input.")],
    commit: Annotated[str, typer.Option(metavar="REV", help="The commit that was measured.")],
    target: Annotated[str, typer.Option(metavar="NAME", help="The GPU that it was measured for, such as skl.")],
    metrics_file: MetricsFile = None,
) -> None:
    """Store a log as the run of a commit, for the history and the dashboard. Importing again replaces it."""
    from ..reports.metrics import load_metrics
    from ..reports.readers import read_log
    from ..reports.wording import count_of
    from ..tracker.imports import import_run

    tracker = open_tracker()
    measurements = read_log(log, load_metrics(metrics_file, tracker.metric_table))
    for warning in (*measurements.warnings, *(f"{measurements.name}: {note}" for note in measurements.notes)):
        print(f"warning: {warning}", file=sys.stderr)
    if len(measurements.targets) > 1:
        if target not in measurements.targets:
            raise unknown_name("target", target, measurements.targets)
        measurements = measurements.on_target(target)

    run = import_run(tracker, commit, target, measurements)
    compiled = int((measurements.frame["status"] == "ok").sum())
    failures = f" and {count_of(count, 'failure')}" if (count := measurements.frame.height - compiled) else ""
    print(f"Imported {count_of(compiled, 'program')}{failures} as run {run.id}: {run.commit.sha[:10]} on {target}.")
    note_regressions(tracker)
