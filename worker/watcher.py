"""The watcher's loop: follows branches, queues their backlog, reconciles jobs and keeps regressions up to date."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..support.errors import UnreachableError, UserError
from ..tracker.history.backlog import Backlog
from ..tracker.history.branches import Line, follow_branch
from ..tracker.history.regression_search import update_regressions
from ..tracker.project import Tracker
from ..tracker.queue import jobs
from ..tracker.queue.status import runs_marker
from ..tracker.runs import check_finished, short_sha
from ..tracker.storage.schema import Regression, Run, RunState
from .dispatch import lack_of_workers, wake_workers
from .executor import Executor
from .pool import local_pool

if TYPE_CHECKING:
    from .broker import Broker

_BUSY_SECONDS, _IDLE_SECONDS = 0.2, 2.0
_SECONDS_BETWEEN_REPEATS = 600
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Watch:
    branches: Sequence[str]
    targets: Sequence[str]
    interval: float  # Between fetches, in seconds.
    backlog: int
    since: str | None = None
    every_commit: bool = False
    once: bool = False


class Watcher:
    """`report` gets the runs that have just finished, oldest commit first, and the regressions that changed."""

    def __init__(
        self,
        tracker: Tracker,
        watch: Watch,
        broker: "Broker | None",
        report: Callable[[Sequence[Run], Sequence[Regression]], None],
    ) -> None:
        self._tracker, self._watch, self._broker, self._report = tracker, watch, broker, report
        self._pool: Executor | None = None
        self._lines: dict[str, Line] = {}
        self._awaited: dict[int, Run] = {}
        self._failed: list[Run] = []
        self._marker: str | None = None  # How the runs stood when the backlog was last looked at.
        self._warnings: dict[str, float] = {}  # When each was last logged.
        self._fetched_at = 0.0

    def run(self, cores: int) -> None:
        """A mistake that is there from the start is raised. Later ones are logged, since they may pass."""
        self._follow(strict=True)
        self._advance()
        with ExitStack() as stack:
            if self._broker is None:
                self._pool = stack.enter_context(local_pool(self._tracker.database, cores))
            while not self._watch.once or self._awaited or self._marker != runs_marker(self._tracker):
                try:
                    self._tick()
                except UserError as error:
                    if self._watch.once:
                        raise
                    self._warn(str(error))
                    time.sleep(_IDLE_SECONDS)
        check_finished(self._failed)
        if stale := next((line for line in self._lines.values() if line.error), None):
            raise UnreachableError(f"{stale.branch} may be out of date: {stale.error}")

    def _tick(self) -> None:
        self._reconcile()
        if not self._watch.once and time.monotonic() - self._fetched_at > self._watch.interval:
            self._follow(strict=False)
        if self._marker != runs_marker(self._tracker):
            self._advance()
        else:
            time.sleep(_BUSY_SECONDS if self._awaited else min(_IDLE_SECONDS, self._watch.interval))

    def _follow(self, strict: bool) -> None:
        self._fetched_at, self._marker = time.monotonic(), None
        for name in self._watch.branches:
            try:
                line = follow_branch(self._tracker, name, self._watch.backlog, self._watch.since if strict else None)
            except UserError as error:
                if strict:
                    raise
                self._warn(str(error))
                continue
            if line.error:
                self._warn(line.error)
            if name not in self._lines or self._lines[name].shas[-1] != line.shas[-1]:
                _log.info("%s %s %s", name, "was rewritten to" if line.rewritten else "is at", short_sha(line.shas[-1]))
            self._lines[name] = line

    def _advance(self) -> None:
        """Reports what has finished, and queues what should follow it."""
        marker = runs_marker(self._tracker)
        backlogs = [Backlog(self._tracker, line.shas, self._watch.targets) for line in self._lines.values()]
        runs = {run.id: run for backlog in backlogs for run in backlog.runs}
        finished = [run for run in runs.values() if run.id in self._awaited and run.state != RunState.PENDING]
        tips = {name: line.shas[-1] for name, line in self._lines.items()}
        self._report(finished, update_regressions(self._tracker, tips))
        if self._watch.once:
            self._failed += [run for run in finished if run.state == RunState.FAILED]
        self._awaited = {run.id: run for run in runs.values() if run.state == RunState.PENDING}

        requested = [run for backlog in backlogs for run in backlog.queue_next(self._watch.every_commit)]
        self._awaited |= {run.id: run for run in requested if run.id not in runs or run.state == RunState.PENDING}
        self._marker = marker  # From before the requests, so that one which is done at once is followed up at once.
        if requested and self._broker:
            with suppress(UnreachableError):  # Reconciling announces them again.
                wake_workers(self._tracker, requested, self._broker)

    def _reconcile(self) -> None:
        if self._pool:  # It reconciles by itself.
            self._pool.give_up_declined({run.batch_id for run in self._awaited.values()})
        elif self._broker:
            try:
                self._broker.announce(jobs.reconcile(self._tracker.database))
            except UnreachableError as error:
                self._warn(str(error))
            if self._awaited and (warning := lack_of_workers(self._tracker, self._fetched_at)):
                self._warn(warning)

    def _warn(self, message: str) -> None:
        """Repeats a message only now and then, so that an outage does not fill the log."""
        if time.monotonic() - self._warnings.get(message, -_SECONDS_BETWEEN_REPEATS) >= _SECONDS_BETWEEN_REPEATS:
            self._warnings[message] = time.monotonic()
            _log.warning("warning: %s", message)
