"""Does what is left once a request's runs have been measured, as a waiting command would."""

import logging
import threading
import time
from collections.abc import Callable, Collection

from ...support.errors import UnreachableError, UserError
from ...tracker.history.regression_search import update_regressions
from ...tracker.reviews.reporting import report_of
from ...tracker.reviews.stages import advance_review
from ...tracker.runs import get_runs
from ...tracker.storage.schema import Review, Run, RunState
from .interface import Call

_POLL_SECONDS = 0.5


def follow_runs(call: Call, runs: Collection[Run]) -> None:
    def finish() -> None:
        _measure(call, runs)
        update_regressions(call.tracker)

    _in_background("looking for regressions", finish)


def follow_review(call: Call, review: Review) -> None:
    def finish() -> None:
        # Each stage's runs can be queued only once those before it are done.
        while pending := advance_review(call.tracker, review):
            _measure(call, pending)
        report_of(call.tracker, review)

    _in_background(f"review {review.id}", finish)


def _in_background(name: str, work: Callable[[], None]) -> None:
    """The thread ends with the server. The jobs stay queued, and the same request resumes them."""

    def logged() -> None:
        try:
            work()
        except UserError as error:
            logging.getLogger(__name__).warning("%s stopped: %s", name, error)

    threading.Thread(target=logged, name=name, daemon=True).start()


def _measure(call: Call, runs: Collection[Run]) -> None:
    call.launcher.start(runs)
    while _any_pending(call, runs):
        time.sleep(_POLL_SECONDS)


def _any_pending(call: Call, runs: Collection[Run]) -> bool:
    try:
        return any(run.state == RunState.PENDING for run in get_runs(call.tracker, [run.id for run in runs]))
    except UnreachableError:  # The database may come back.
        return True
