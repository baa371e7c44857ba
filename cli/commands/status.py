"""`shaderdelta status`: the queue, the workers and the latest runs."""

import click

from ..context import open_project
from ..output import show


@click.command()
@click.option(
    "--runs",
    "shown",
    type=click.IntRange(0, 10**6),
    default=10,
    show_default=True,
    metavar="N",
    help="List the latest N runs.",
)
def status(shown: int) -> None:
    """Show the queue, the workers and the latest runs."""
    from ...reports.wording import aligned, count_of
    from ...service.queue import batch_progress, count_runs, live_workers
    from ...service.runs import latest_runs
    from ...service.tasks import list_unfinished
    from ...service.values import side_name
    from ...support.text import printable

    project = open_project()
    broker = project.scheduler.broker
    batches, workers = batch_progress(project), live_workers(project.database)
    queued = sum(batch.jobs_queued for batch in batches.values())
    running = sum(batch.jobs_running for batch in batches.values())
    lines_of = {
        "Project": [project.settings.name],
        "Database": [project.database.name],
        "Broker": [broker.name if broker else "none; jobs run in the local pool"],
        "Workers": [f"{worker.name}, {count_of(worker.jobs_done, 'job')} done" for worker in workers] or ["none"],
        "Jobs": [f"{queued} queued, {running} running", *(batch.error for batch in batches.values() if batch.error)],
        "Runs": [", ".join(f"{count} {state}" for state, count in count_runs(project).items()) or "none yet"],
    }
    if units := list_unfinished(project, shown):
        lines_of["Work"] = [printable(f"{unit} is {status.state}, at {status.percent}%") for unit, status in units]
    if batches and not workers:
        lines_of["Jobs"].append("Nothing is executing them. Repeat the `run`, or start `shaderdelta worker`.")
    for name, lines in lines_of.items():
        show(f"{name + ':':10}" + f"\n{'':10}".join(lines))

    rows = [("RUN", "SIDE", "TARGET", "STATE", "")]
    for run in latest_runs(project, shown):
        batch = batches.get(run.batch_id or 0)
        state = f"{batch.shaders_done} of {batch.shaders} shaders" if batch else run.state
        remarks = [run.imported and "imported", run.selection and f"partial: {run.selection}"]
        remark = "".join(f"({each}) " for each in remarks if each) + (run.error or run.subject)
        rows.append((str(run.id), side_name(run), run.target, state, printable(remark.partition("\n")[0])))
    if len(rows) > 1:
        show("", *aligned(rows))
    if broker:
        broker.check()
