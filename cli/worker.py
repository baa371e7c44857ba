"""`shaderdelta worker`: executes the jobs of every project in the database until it is stopped."""

import logging
from contextlib import suppress

import click

from .context import open_database
from .exits import sigterm_as_ctrl_c
from .options import jobs_option


@click.command()
@jobs_option
def worker(jobs: int | None) -> None:
    """Execute queued jobs until stopped.

    With SHADERDELTA_BROKER_URL this is a Celery worker, and without it, it watches the job table. With
    SHADERDELTA_DATABASE_URL it needs no project folder.
    """
    from ..toolchains.interface import usable_cores
    from ..worker.dispatch import configured_broker
    from ..worker.pool import local_pool

    database = open_database()
    if broker := configured_broker():
        broker.check()
    size = jobs or usable_cores()

    logging.basicConfig(format="%(asctime)s %(message)s")
    log = logging.getLogger("shaderdelta")
    log.setLevel(logging.INFO)
    log.info("Waiting for jobs in %s, %d at a time%s", database.name, size, f", by {broker.name}" if broker else "")
    if broker:
        broker.serve(database, size)
        return
    with suppress(KeyboardInterrupt), sigterm_as_ctrl_c(), local_pool(database, size) as executor:
        executor.stopping.wait()
