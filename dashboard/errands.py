"""Slow work that a page needs. It goes on in the background, and the page is drawn again once it is done."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..support.errors import UserError

_MOST_UNFINISHED = 4
_RETRY_SECONDS = 30

_Value = TypeVar("_Value")

_latest_news = 0.0


class NotYetError(UserError):
    """Says what a section is waiting for."""


def latest_news() -> float:
    """Changes whenever an errand ends that some page has stopped waiting for."""
    return _latest_news


def _announce(_ended: object) -> None:
    global _latest_news
    _latest_news = time.time()


@dataclass
class _Errand:
    outcome: Future[Any] = field(default_factory=Future)
    failed_at: float | None = None
    is_awaited: bool = False

    def announce_its_end(self) -> None:
        if not self.is_awaited or self.outcome.done():
            self.is_awaited = True
            self.outcome.add_done_callback(_announce)


class Errands:
    """Does one at a time, lets only a few wait their turn, and keeps the latest outcomes.

    So however many requests come, they cost one core, and hold no thread of the server's for long.
    """

    def __init__(self, kept: int) -> None:
        self._kept = kept
        self._errands: dict[Hashable, _Errand] = {}
        self._lock, self._turn = threading.Lock(), threading.Lock()

    def __contains__(self, key: Hashable) -> bool:
        """A failure is forgotten after a while, since its cause may have been mended."""
        errand = self._errands.get(key)
        return errand is not None and (errand.failed_at is None or time.monotonic() < errand.failed_at + _RETRY_SECONDS)

    def start(self, key: Hashable, work: Callable[[], object]) -> None:
        """Returns at once. Raises NotYetError where too many are waiting."""
        self._errand(key, work).announce_its_end()

    def result(self, key: Hashable, work: Callable[[], _Value], waiting: str, patience: float = 2) -> _Value:
        """What `work` returns or raises. It runs once for a key, and after `patience` seconds comes NotYetError."""
        errand = self._errand(key, work)
        if not wait([errand.outcome], patience).done:
            errand.announce_its_end()
            raise NotYetError(waiting)
        value: _Value = errand.outcome.result()
        return value

    def _errand(self, key: Hashable, work: Callable[[], object]) -> _Errand:
        with self._lock:
            if key in self:
                return self._errands[key]
            unfinished = [errand for errand in self._errands.values() if not errand.outcome.done()]
            if len(unfinished) >= _MOST_UNFINISHED:
                unfinished[0].announce_its_end()
                raise NotYetError("The server is busy with other pages. This one is waiting its turn.")
            finished = [old for old, errand in self._errands.items() if errand not in unfinished]
            for old in finished[: -self._kept]:
                del self._errands[old]
            errand = self._errands[key] = _Errand()
        # Not a pool, whose threads would keep the process from ending.
        threading.Thread(target=self._run, args=(errand, work), name="errand", daemon=True).start()
        return errand

    def _run(self, errand: _Errand, work: Callable[[], object]) -> None:
        with self._turn:
            try:
                errand.outcome.set_result(work())
            except Exception as error:
                errand.failed_at = time.monotonic()
                errand.outcome.set_exception(error)
