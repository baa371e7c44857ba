"""Slow work that a page needs. It goes on in the background, and the page is drawn again once it is done."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Any

from ..support.errors import InputError

_MOST_UNFINISHED = 4
_RETRY_SECONDS = 30

_latest_news = 0.0


class NotYetError(InputError):
    """Says what a section is waiting for."""


def latest_news() -> float:
    """Changes whenever an errand ends that some page has stopped waiting for."""
    return _latest_news


def _announce(_ended: object) -> None:
    global _latest_news
    _latest_news = time.time()


class Errand:
    def __init__(self) -> None:
        self._outcome: Future[Any] = Future()
        self._failed_at: float | None = None
        self._is_awaited = False

    @property
    def is_done(self) -> bool:
        return self._outcome.done()

    @property
    def may_be_retried(self) -> bool:
        """A while after a failure, since its cause may have been mended."""
        return self._failed_at is not None and time.monotonic() > self._failed_at + _RETRY_SECONDS

    def result(self, waiting: str, patience: float = 2) -> Any:
        """What the work returned or raised. After `patience` seconds comes NotYetError."""
        if not wait([self._outcome], patience).done:
            self.announce_its_end()
            raise NotYetError(waiting)
        return self._outcome.result()

    def announce_its_end(self) -> None:
        if not self._is_awaited or self.is_done:
            self._is_awaited = True
            self._outcome.add_done_callback(_announce)

    def run(self, work: Callable[[], object], turn: threading.Lock) -> None:
        with turn:
            try:
                self._outcome.set_result(work())
            except Exception as error:
                self._failed_at = time.monotonic()
                self._outcome.set_exception(error)


class Errands:
    """Does one at a time, lets only a few wait their turn, and keeps the latest outcomes.

    So however many requests come, they cost one core, and hold no thread of the server's for long.
    """

    def __init__(self, kept: int) -> None:
        self._kept = kept
        self._errands: dict[Hashable, Errand] = {}
        self._lock, self._turn = threading.Lock(), threading.Lock()

    def get(self, key: Hashable) -> Errand | None:
        errand = self._errands.get(key)
        return None if errand is None or errand.may_be_retried else errand

    def start(self, key: Hashable, work: Callable[[], object]) -> Errand:
        """Unless this key has an errand already. Raises NotYetError where too many are waiting."""
        with self._lock:
            if known := self.get(key):
                return known
            unfinished = [errand for errand in self._errands.values() if not errand.is_done]
            if len(unfinished) >= _MOST_UNFINISHED:
                unfinished[0].announce_its_end()
                raise NotYetError("The server is busy with other pages. This one is waiting its turn.")
            finished = [old for old, errand in self._errands.items() if errand not in unfinished]
            for old in finished[: -self._kept]:
                del self._errands[old]
            errand = self._errands[key] = Errand()
        # Not a pool, whose threads would keep the process from ending.
        threading.Thread(target=errand.run, args=(work, self._turn), name="errand", daemon=True).start()
        return errand
