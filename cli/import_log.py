"""`shaderdelta import`: stores a log as the run of a commit."""

from pathlib import Path

import click

from ..support.errors import unknown_name
from .context import open_tracker
from .options import metrics_file_option
from .output import show, tell
from .regressions import note_regressions


@click.command("import")
@click.argument("log", type=Path, help="Any log that `report` reads; - is standard input.")
@click.option("--commit", required=True, metavar="REV", help="The commit that was measured.")
@click.option("--target", required=True, metavar="NAME", help="The GPU that it was measured for, such as skl.")
@metrics_file_option
def import_log(log: Path, commit: str, target: str, metrics_file: Path | None) -> None:
    """Store a log as the run of a commit.

    `compare`, the history and the dashboard then find it. Importing again for that commit and target replaces it.
    """
    from ..reports.metrics import load_metrics
    from ..reports.readers import read_log
    from ..reports.wording import count_of
    from ..tracker.imports import import_run

    tracker = open_tracker()
    measurements = read_log(log, load_metrics(metrics_file, tracker.metric_table))
    for warning in (*measurements.warnings, *(f"{measurements.name}: {note}" for note in measurements.notes)):
        tell(f"warning: {warning}")
    if len(measurements.targets) > 1:
        if target not in measurements.targets:
            raise unknown_name("target", target, measurements.targets)
        measurements = measurements.on_target(target)

    run = import_run(tracker, commit, target, measurements)
    compiled = int((measurements.frame["status"] == "ok").sum())
    failures = f" and {count_of(count, 'failure')}" if (count := measurements.frame.height - compiled) else ""
    show(f"Imported {count_of(compiled, 'program')}{failures} as run {run.id}: {run.commit.sha[:10]} on {target}.")
    note_regressions(tracker)
