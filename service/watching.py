"""Follows branches: it fetches them, queues their backlog, and reports each run as it finishes. It drives the bot."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..support.errors import UnreachableError, UserError
from ..tracker.checks import runs_being_checked, stalled_checks
from ..tracker.history.backlog import Backlog
from ..tracker.history.branches import Line, follow_branch, project_branches
from ..tracker.history.lines import Step
from ..tracker.queue.status import runs_marker
from ..tracker.runs import check_finished, short_sha
from ..tracker.storage.schema import Run, RunState
from .bot.following import Bot
from .projects import Project
from .runs import steps_of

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
    follows_forge: bool = True  # If the project has one.


class Watcher:
    """`report` gets what each run changed, oldest commit first, once it has been measured and checked."""

    def __init__(self, project: Project, watch: Watch, report: Callable[[Sequence[Step]], None]) -> None:
        self._project, self._watch, self._report = project, watch, report
        self._branches = list(dict.fromkeys(watch.branches or project_branches(project)))
        self._lines: dict[str, Line] = {}
        self._awaited: dict[int, Run] = {}
        self._unreported: set[int] = set()
        self._failed: list[Run] = []
        self._marker: str | None = None  # How the runs stood when the backlog was last looked at.
        self._warnings: dict[str, float] = {}  # When each was last logged.
        self._fetched_at = 0.0
        has_bot = watch.follows_forge and project.settings.forge
        self._bot = Bot(project, self._branches, watch.targets, _log.info, self._warn) if has_bot else None

    def run(self) -> None:
        """Watches until it is interrupted or done. Errors after the start are logged, since they may pass."""
        self._follow(strict=True)
        self._advance(is_first=True)
        with self._project.scheduler.executing():
            while not self._watch.once or self._is_busy or self._marker != runs_marker(self._project):
                try:
                    self._tick()
                except UserError as error:
                    if self._watch.once:
                        raise
                    self._warn(str(error))
                    time.sleep(_IDLE_SECONDS)
        for check in stalled_checks(self._project):
            self._warn(f"the changes could not all be checked: {check.error}")
        check_finished(self._failed)
        if stale := next((line for line in self._lines.values() if line.error), None):
            raise UnreachableError(f"{stale.branch} may be out of date: {stale.error}")
        if self._bot:
            self._bot.check()

    @property
    def _is_busy(self) -> bool:
        return bool(self._awaited or (self._bot and self._bot.is_busy))

    def _tick(self) -> None:
        for problem in self._project.scheduler.supervise({run.batch_id for run in self._awaited.values()}):
            self._warn(problem)
        if not self._watch.once:
            may_have_moved = self._bot and self._bot.take_events()
            if may_have_moved or time.monotonic() - self._fetched_at > self._watch.interval:
                self._follow(strict=False)
        if has_changed := self._marker != runs_marker(self._project):
            self._advance()
        if self._bot:
            self._bot.tick()
        if not has_changed:
            time.sleep(_BUSY_SECONDS if self._is_busy else min(_IDLE_SECONDS, self._watch.interval))

    def _follow(self, strict: bool) -> None:
        self._fetched_at, self._marker = time.monotonic(), None
        if self._bot:
            self._bot.poll_soon()
        for name in self._branches:
            try:
                line = follow_branch(self._project, name, self._watch.backlog, self._watch.since if strict else None)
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

    def _advance(self, is_first: bool = False) -> None:
        """Reports what has finished, and queues what should follow it."""
        project, targets = self._project, self._watch.targets or self._project.settings.targets
        marker = runs_marker(project)
        backlogs = [Backlog(project, line.shas, targets) for line in self._lines.values()]
        runs = {run.id: run for backlog in backlogs for run in backlog.runs}
        project.scheduler.follow_up({name: line.shas[-1] for name, line in self._lines.items()}, at_once=is_first)
        unjudged = runs_being_checked(project)
        unjudged |= {run.id for backlog in backlogs for run in backlog.runs_with_pending_baseline()}
        awaited = {run.id: run for run in runs.values() if run.state == RunState.PENDING or run.id in unjudged}
        # The runs that were reported before may be checked again, against a new neighbour.
        finished = [run for run in runs.values() if run.id in self._unreported and run.id not in awaited]
        self._report(steps_of(project, finished, finished_only=True))
        self._failed += [run for run in finished if run.state == RunState.FAILED and self._watch.once]

        requested = [run for backlog in backlogs for run in backlog.queue_next(self._watch.every_commit)]
        self._awaited = awaited | {run.id: run for run in requested if run.id not in runs or run.batch_id}
        self._unreported -= {run.id for run in finished}
        self._unreported |= {run.id for run in self._awaited.values() if run.batch_id or run.id not in runs}
        self._marker = marker  # From before the requests, so that one which is done at once is followed up at once.
        if self._bot:
            self._bot.runs_changed(list(self._lines.values()), is_narrowed=not self._awaited)
        with suppress(UnreachableError):  # `supervise` announces them again.
            project.scheduler.submit()

    def _warn(self, message: str) -> None:
        """Repeats a message only now and then, so that an outage does not fill the log."""
        if time.monotonic() - self._warnings.get(message, -_SECONDS_BETWEEN_REPEATS) >= _SECONDS_BETWEEN_REPEATS:
            self._warnings[message] = time.monotonic()
            _log.warning("warning: %s", message)
