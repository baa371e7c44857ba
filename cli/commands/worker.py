"""`shaderdelta worker`: executes the jobs of every project in the database until it is stopped."""

import logging
from collections.abc import Sequence
from contextlib import suppress

import click

from ..exits import sigterm_as_ctrl_c
from ..options import jobs_option


@click.command()
@jobs_option
@click.option("--toolchain", "toolchains", multiple=True, metavar="NAME", help="Take only its jobs; may repeat.")
def worker(jobs: int | None, toolchains: Sequence[str]) -> None:
    """Execute queued jobs until stopped.

    With SHADERDELTA_BROKER_URL this is a Celery worker, and without it, it watches the job table. With
    SHADERDELTA_DATABASE_URL it needs no project folder.
    """
    from ...service.queue import run_worker

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("shaderdelta").setLevel(logging.INFO)
    with suppress(KeyboardInterrupt), sigterm_as_ctrl_c():
        run_worker(jobs, toolchains)
