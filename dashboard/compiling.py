"""Bounds what looking at a page can make the server compile.

Stored results need no compiler, but a program's passes do, and so does a review's first report. Those are compiled one
at a time. Readers share an allowance of time for them, and a compiler is built only when a writer asks for that.
"""

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

from ..reports.reviews.answers import ReviewReport
from ..support.errors import InputError
from ..tracker.project import Tracker
from ..tracker.queue.batches import kept_order
from ..tracker.reviews.reporting import report_of, stored_report
from ..tracker.storage.schema import Review, Run
from .errands import Errand, Errands, NotYetError
from .security.access import may_write

_Value = TypeVar("_Value")


class NeedsBuildError(InputError):
    """Nothing was started. A writer may call `Compilation.start`."""


class UsedUpError(InputError):
    """Nothing was started, since the readers' allowance is spent."""


class Allowance:
    """So many seconds of work within any period."""

    def __init__(self, seconds: float, period: float) -> None:
        self._seconds, self._period = seconds, period
        self._spent: list[tuple[float, float]] = []  # When each piece of work ended, and how long it took.

    def is_left(self) -> bool:
        return sum(seconds for _, seconds in self._recent()) < self._seconds

    def spend_on(self, work: Callable[[], _Value]) -> _Value:
        start = time.monotonic()
        try:
            return work()
        finally:
            self._spent = [*self._recent(), (time.monotonic(), time.monotonic() - start)]

    def _recent(self) -> list[tuple[float, float]]:
        return [(end, seconds) for end, seconds in self._spent if end > time.monotonic() - self._period]


_READERS = Allowance(seconds=150, period=600)
# Apart, so that an hour's build holds up no other page.
_COMPILES, _BUILDS = Errands(kept=8), Errands(kept=8)
_BUILDING = "Building the compilers. That takes as long as it did for the runs, unless the builds are still there."


@dataclass(frozen=True)
class Compilation(Generic[_Value]):
    """Work that starts the compilers of some runs."""

    tracker: Tracker
    runs: Sequence[Run]
    key: Hashable
    work: Callable[[], _Value]

    def result(self, waiting: str) -> _Value:
        """Raises NotYetError, NeedsBuildError or UsedUpError where there is none to give now."""
        if build := _BUILDS.get(self.key):
            return cast(_Value, build.result(_BUILDING, patience=0))
        return cast(_Value, (_COMPILES.get(self.key) or self._start_for_visitor()).result(waiting))

    def start(self) -> None:
        """Builds if it must, so the caller has checked the permission."""
        try:
            (_BUILDS if self._needs_build() else _COMPILES).start(self.key, self.work).announce_its_end()
        except NotYetError as error:
            raise InputError("the server is busy with other compilers. Try again later.") from error

    def _start_for_visitor(self) -> Errand:
        if self._needs_build():
            raise NeedsBuildError("This needs a build on the server, which a writer can start from its page.")
        if may_write(self.tracker):
            return _COMPILES.start(self.key, self.work)
        if not _READERS.is_left():
            raise UsedUpError("The server has compiled enough for readers for now. Sign in, or try in a few minutes.")
        return _COMPILES.start(self.key, lambda: _READERS.spend_on(self.work))

    def _needs_build(self) -> bool:
        orders = (kept_order(self.tracker.database, run) for run in self.runs)
        return any(order and order.compiler.build for order in orders)


def review_compilation(tracker: Tracker, review: Review) -> Compilation[ReviewReport]:
    runs = [member.run for member in review.members]
    return Compilation(tracker, runs, (tracker.database, review.id, review.key), lambda: report_of(tracker, review))


def review_report(tracker: Tracker, review: Review) -> ReviewReport:
    """Of a finished review. Raises as `Compilation.result` does."""
    waiting = "Compiling a sample of the changed shaders again, for the answers."
    return stored_report(tracker, review) or review_compilation(tracker, review).result(waiting)
