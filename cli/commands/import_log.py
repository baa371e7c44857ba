"""`shaderdelta import`: stores a log as the run of a commit."""

from pathlib import Path

import click

from ..context import open_project
from ..options import metrics_file_option
from ..output import show, tell


@click.command("import")
@click.argument("log", type=Path, help="Any log that `report` reads; - is standard input.")
@click.option("--commit", required=True, metavar="REV", help="The commit that was measured.")
@click.option("--target", required=True, metavar="NAME", help="The GPU that it was measured for, such as skl.")
@metrics_file_option
def import_log(log: Path, commit: str, target: str, metrics_file: Path | None) -> None:
    """Store a log as the run of a commit.

    `compare`, the history and the dashboard then find it. Importing again for that commit and target replaces it.
    """
    from ...reports.metrics import load_metrics
    from ...reports.readers import read_log
    from ...reports.wording import count_of
    from ...service import runs

    project = open_project()
    measurements = read_log(log, load_metrics(metrics_file, project.metric_table))
    for warning in (*measurements.warnings, *(f"{measurements.name}: {note}" for note in measurements.notes)):
        tell(f"warning: {warning}")
    run, measurements = runs.import_log(project, measurements, commit, target)
    compiled = int((measurements.frame["status"] == "ok").sum())
    failures = f" and {count_of(count, 'failure')}" if (count := measurements.frame.height - compiled) else ""
    show(f"Imported {count_of(compiled, 'program')}{failures} as run {run.id}: {run.commit.sha[:10]} on {target}.")
