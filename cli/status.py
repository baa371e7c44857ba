"""`shaderdelta status`: the queue, the workers and the latest runs."""

import click

from .context import open_tracker
from .output import show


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
    from ..reports.wording import aligned, count_of
    from ..support.text import printable
    from ..tracker.queue.status import batch_progress, count_runs, latest_runs, live_workers
    from ..tracker.runs import side_name
    from ..worker.dispatch import configured_broker

    tracker = open_tracker()
    broker = configured_broker()
    batches, workers = batch_progress(tracker), live_workers(tracker)
    queued = sum(batch.jobs_queued for batch in batches.values())
    running = sum(batch.jobs_running for batch in batches.values())
    facts = {
        "Project": [tracker.settings.name],
        "Database": [tracker.database.name],
        "Broker": [broker.name if broker else "none; jobs run in the local pool"],
        "Workers": [f"{worker.name}, {count_of(worker.jobs_done, 'job')} done" for worker in workers] or ["none"],
        "Jobs": [f"{queued} queued, {running} running", *(batch.error for batch in batches.values() if batch.error)],
        "Runs": [", ".join(f"{count} {state}" for state, count in count_runs(tracker).items()) or "none yet"],
    }
    if batches and not workers:
        facts["Jobs"].append("Nothing is executing them. Repeat the `run`, or start `shaderdelta worker`.")
    for name, lines in facts.items():
        show(f"{name + ':':10}" + f"\n{'':10}".join(lines))

    rows = [("RUN", "SIDE", "TARGET", "STATE", "")]
    for run in latest_runs(tracker, shown):
        batch = batches.get(run.batch_id or 0)
        state = f"{batch.shaders_done} of {batch.shaders} shaders" if batch else run.state
        remarks = [run.imported and "imported", run.selection and f"partial: {run.selection}"]
        remark = "".join(f"({each}) " for each in remarks if each) + (run.error or run.commit.subject)
        rows.append((str(run.id), side_name(run), run.target, state, printable(remark.partition("\n")[0])))
    if len(rows) > 1:
        show("", *aligned(rows))
    if broker:
        broker.check()
