"""Gets the runs that the server queues measured: by Celery workers if there is a broker, and else in this process."""

import logging
import threading
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from ..support.errors import UnreachableError
from ..toolchains.interface import usable_cores
from ..tracker.project import Tracker
from ..tracker.storage.schema import Run
from ..worker.dispatch import Progress, configured_broker, wait_for_runs, wake_workers


class _ClosedError(Exception):
    """Ends a wait, which hands the jobs in hand back to the queue."""


class Launcher:
    """Waits for one request at a time, so that the local pool never has more threads than there are cores."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._broker = configured_broker()
        self._closed = threading.Event()
        self._waiter = ThreadPoolExecutor(1, thread_name_prefix="launcher")

    def start(self, runs: Collection[Run]) -> None:
        """Returns at once."""
        if self._broker:
            with suppress(UnreachableError):  # The jobs are stored, and workers announce overdue ones themselves.
                wake_workers(self._tracker, runs, self._broker)
        else:
            self._waiter.submit(self._measure, runs)

    def close(self) -> None:
        self._closed.set()
        self._waiter.shutdown(cancel_futures=True)

    def _measure(self, runs: Collection[Run]) -> None:
        try:
            wait_for_runs(self._tracker, runs, None, usable_cores(), self._stop_if_closed)
        except _ClosedError:
            pass
        except Exception:
            logging.getLogger(__name__).exception("the local pool stopped, and its jobs stay queued")

    def _stop_if_closed(self, _progress: Progress) -> None:
        if self._closed.is_set():
            raise _ClosedError
