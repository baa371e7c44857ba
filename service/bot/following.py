"""Follows a forge for the watcher: it polls, acts on webhooks, and backs off from what fails."""

import fcntl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import takewhile
from typing import TypeVar

from ...support.errors import UnreachableError, UserError
from ...tracker.forges import records
from ...tracker.forges.interface import OutageError, RateLimitError, RequestError, State
from ...tracker.history.branches import Line
from ...tracker.project import state_folder
from ...tracker.storage.schema import FollowedMergeRequest
from ..projects import Project
from .merge_requests import Reviewer
from .posting import Poster
from .regressions import RegressionReporter

MAX_FIRST_AGE_DAYS = 7  # The first poll leaves alone the merge requests that have been quiet for longer.
MAX_PAUSE_SECONDS = 900

_FIRST_PAUSE_SECONDS = 2
_OVERLAP_SECONDS = 300  # Between listings, for updates that become visible out of order.
_FORGE = "forge"  # The step that has all the others in it, and that an outage fails.

T = TypeVar("T")


@dataclass(frozen=True)
class _Failure:
    message: str
    pause: float
    retry_at: float


class Bot:
    """The watcher calls `tick` often, and that makes no request unless something is due.

    The work is made of named steps. Each backs off by itself, so that one which keeps failing holds up no other.
    """

    def __init__(
        self,
        project: Project,
        branches: Sequence[str],
        targets: Sequence[str],
        log: Callable[[str], None],
        warn: Callable[[str], None],
    ) -> None:
        self._project, self._warn, poster = project, warn, Poster(project)
        self._forge = poster.forge
        self._reviewer = Reviewer(project, poster, branches, targets, log)
        self._reporter = RegressionReporter(project, poster, log)
        self._failures: dict[str, _Failure] = {}  # By the name of the step.
        self._wanted: set[str] = set()  # The steps that have come up in this round of work.
        self._events: set[int] = set()
        self._lines: Sequence[Line] = []
        self._is_poll_due = self._is_work_due = self._is_reviewing = self._is_narrowed = False

    @property
    def is_busy(self) -> bool:
        """Returns whether there is work left that does not wait for the forge to come back."""
        return _FORGE not in self._failures and (self._is_work_due or self._is_reviewing)

    def poll_soon(self) -> None:
        self._is_poll_due = self._is_work_due = True

    def runs_changed(self, lines: Sequence[Line], is_narrowed: bool) -> None:
        """Notes that a review or a regression may have news. `is_narrowed` means that no gap is being halved."""
        self._lines, self._is_narrowed, self._is_work_due = lines, is_narrowed, True

    def take_events(self) -> bool:
        """Notes the webhooks that have come. Returns whether any of them may have moved a branch."""
        events = records.take_events(self._project)
        self._events |= events - {records.BRANCHES}
        return records.BRANCHES in events

    def tick(self) -> None:
        is_retry_due = any(failure.retry_at <= time.monotonic() for failure in self._failures.values())
        if self._is_work_due or self._events or is_retry_due:
            self._attempt(_FORGE, self._work)

    def check(self) -> None:
        """Raises if anything is left undone through a fault."""
        if failure := self._failures.get(_FORGE) or next(iter(self._failures.values()), None):
            raise UnreachableError(failure.message)

    def _work(self) -> None:
        self._wanted = {_FORGE}
        with self._alone():
            self._read()
            unsettled = [each for each in records.unfinished_merge_requests(self._project) if not each.is_settled]
            under_way = [followed for followed in unsettled if self._advance(followed)]
            for name, step in self._reporter.due(self._lines, self._is_narrowed):
                self._attempt(name, step)
        self._failures = {name: failure for name, failure in self._failures.items() if name in self._wanted}
        self._is_reviewing, self._is_work_due = bool(under_way), False

    def _read(self) -> None:
        """Reads what has changed on the forge."""
        if self._is_poll_due or self._events:
            self._reporter.look_again()
        if self._is_poll_due:
            latest = records.latest_update(self._project)
            since = latest - _OVERLAP_SECONDS if latest else time.time() - MAX_FIRST_AGE_DAYS * 86_400
            changed = takewhile(lambda request: request.updated_at >= since, self._forge.merge_requests())
            records.record_listing(self._project, list(changed))
        for number in sorted(self._events):
            with suppress(RequestError):  # A webhook is only a hint, and may be about an issue.
                records.record_one(self._project, self._forge.merge_request(number))
        may_write = cache(self._forge.may_write)
        for followed in records.unfinished_merge_requests(self._project):
            name = f"read {followed.number}"
            is_due = self._is_poll_due or followed.number in self._events or name in self._failures
            if is_due and followed.read_until is not None:
                read = partial(self._reviewer.read, followed, may_write)
                self._attempt(name, partial(self._reviewer.unless_over, followed, read))
        self._is_poll_due, self._events = False, set()

    def _advance(self, followed: FollowedMergeRequest) -> bool:
        """Takes a merge request as far as it can go. Returns whether a review of it is under way."""
        reviewer, place = self._reviewer, f"{followed.number} at {records.details_of(followed).head}"
        if (outcomes := self._attempt(f"review {place}", partial(reviewer.review, followed))) is None:
            return False
        posts = {f"status {place}": reviewer.set_statuses, f"comment {place}": reviewer.keep_comment}
        for name, post in posts.items():
            self._attempt(name, partial(reviewer.unless_over, followed, partial(post, followed, outcomes)))
        if self._failures.keys().isdisjoint(posts):
            reviewer.settle(followed, outcomes)
        return any(outcome.state == State.PENDING for outcome in outcomes.values())

    def _attempt(self, name: str, step: Callable[[], T]) -> T | None:
        """Takes a step, unless it has failed too recently. Each failure doubles the pause."""
        self._wanted.add(name)
        failure = self._failures.get(name)
        if failure and time.monotonic() < failure.retry_at:
            return None
        try:
            result = step()
        except UserError as error:
            if isinstance(error, OutageError) and name != _FORGE:
                raise
            pause = min(2 * failure.pause, MAX_PAUSE_SECONDS) if failure else _FIRST_PAUSE_SECONDS
            pause = max(pause, error.seconds) if isinstance(error, RateLimitError) else pause
            self._failures[name] = _Failure(str(error), pause, time.monotonic() + pause)
            self._warn(str(error))
            return None
        self._failures.pop(name, None)
        return result

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Keeps out the project's other watchers on this machine, such as those that cron has started."""
        with (state_folder(self._project.folder) / "bot.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
