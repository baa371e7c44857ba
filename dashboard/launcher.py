"""Gets the runs that the server queues measured: by Celery workers if there is a broker, and else in this process."""

import logging
import threading
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from ..support.errors import UnreachableError, UserError
from ..toolchains.interface import usable_cores
from ..tracker.history.regression_search import update_regressions
from ..tracker.project import Tracker
from ..tracker.reviews.stages import advance_review
from ..tracker.runs import get_runs
from ..tracker.storage.schema import Review, Run, RunState
from ..worker.dispatch import Progress, configured_broker, wait_for_runs, wake_workers
from .compiling import review_compilation

_POLL_SECONDS = 0.5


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

    def follow_runs(self, runs: Collection[Run]) -> None:
        """Starts them, and looks for regressions once they are measured, as a waiting command would."""

        def finish() -> None:
            self._await(runs)
            update_regressions(self._tracker)

        _in_background("looking for regressions", finish)

    def follow_review(self, review: Review) -> None:
        """Takes it through its stages, each of which can be queued only once those before it are done."""

        def finish() -> None:
            while pending := advance_review(self._tracker, review):
                self._await(pending)
            review_compilation(self._tracker, review).start()

        _in_background(f"review {review.id}", finish)

    def close(self) -> None:
        self._closed.set()
        self._waiter.shutdown(cancel_futures=True)

    def _await(self, runs: Collection[Run]) -> None:
        self.start(runs)
        while self._any_pending(runs):
            if self._closed.wait(_POLL_SECONDS):
                raise _ClosedError

    def _any_pending(self, runs: Collection[Run]) -> bool:
        try:
            return any(run.state == RunState.PENDING for run in get_runs(self._tracker, [run.id for run in runs]))
        except UnreachableError:  # The database may come back.
            return True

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


def _in_background(name: str, work: Callable[[], None]) -> None:
    """The thread ends with the server. The jobs stay queued, and the same request resumes them."""

    def logged() -> None:
        try:
            work()
        except _ClosedError:
            pass
        except UserError as error:
            logging.getLogger(__name__).warning("%s stopped: %s", name, error)

    threading.Thread(target=logged, name=name, daemon=True).start()
