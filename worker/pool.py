"""The pool: a thread for each core, which feeds a compiler process from the job table."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from ..tracker.storage.database import Database
from .executor import Announce, Executor

_IDLE_SECONDS = 0.5
# Celery's consumer can fall silent for good when Redis dies under it, so even a pool that gets messages must look.
_IDLE_SECONDS_WITH_MESSAGES = 5


@contextmanager
def local_pool(
    database: Database, size: int, batch_ids: Collection[int] | None = None, announce: Announce | None = None
) -> Iterator[Executor]:
    """Executes the jobs of these batches, or of all, until the block ends. Jobs in hand then go back to the queue.

    The caller may change `batch_ids` meanwhile.
    """
    idle_seconds = _IDLE_SECONDS_WITH_MESSAGES if announce else _IDLE_SECONDS
    with Executor(database, announce) as executor:

        def work() -> None:
            while not executor.stopping.is_set():
                if not executor.execute_next(batch_ids=None if batch_ids is None else list(batch_ids)):
                    executor.rest(idle_seconds)

        threads = [threading.Thread(target=work, daemon=True) for _ in range(size)]
        try:
            for thread in threads:
                thread.start()
            yield executor
        finally:
            executor.stop()
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()
