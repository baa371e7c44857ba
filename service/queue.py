"""Says what the queue and its workers are doing, and runs a worker."""

import logging
from collections.abc import Sequence
from contextlib import closing

from ..support.errors import unknown_name
from ..toolchains import toolchain_names
from ..tracker.project import open_database
from ..tracker.queue.jobs import Scope
from ..tracker.queue.status import batch_progress, change_marker, count_runs, live_workers, pending_runs
from ..worker import configured_broker
from ..worker.executor import Executor
from ..worker.pool import local_pool
from .compiling import jobs_or_cores

__all__ = ["batch_progress", "change_marker", "count_runs", "live_workers", "pending_runs", "run_worker"]

_log = logging.getLogger(__name__)


def run_worker(jobs: int | None, toolchains: Sequence[str] = ()) -> None:
    """Executes the jobs of every project until it is interrupted: all, or only those of some toolchains."""
    for name in set(toolchains) - set(known := toolchain_names()):
        raise unknown_name("toolchain", name, known)
    size, broker = jobs_or_cores(jobs), configured_broker()
    with closing(open_database()) as database:
        if broker:
            broker.check()
        _log.info(
            "Waiting for jobs in %s, %d at a time%s", database.name, size, f", by {broker.name}" if broker else ""
        )
        if not broker:
            with (
                Executor(database) as executor,
                local_pool(executor, size, lambda: Scope(toolchains=toolchains or None)),
            ):
                executor.stopping.wait()
            return
    from ..worker.celery import start_worker  # Importing it needs the broker.

    start_worker(size, toolchains or known)
