"""Shows notes and progress on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from ..service.scheduler import Listener, Progress
from ..service.values import Regression
from ..support.text import printable
from .exits import INTERRUPTED, sigterm_as_ctrl_c
from .history_text import describe_regression
from .output import tell

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 5


@dataclass
class TerminalListener(Listener):
    tells_regressions: bool

    def note(self, text: str) -> None:
        tell(text)

    def regressions_changed(self, changed: Sequence[Regression]) -> None:
        if self.tells_regressions:
            tell(*map(describe_regression, changed))

    @contextmanager
    def waiting(self) -> Iterator[Callable[[Progress], None]]:
        try:
            with sigterm_as_ctrl_c(), ProgressDisplay() as display:
                yield display.show
        except KeyboardInterrupt:
            tell("Interrupted. What was measured is kept, and the same command resumes.")
            sys.exit(INTERRUPTED)
        display.finish()


class ProgressDisplay:
    def __init__(self) -> None:
        self._bar: rich.progress.Progress | None = None
        self._started = time.monotonic()
        self._printed_at: float | None = None
        self._done_at_start: int | None = None
        self._first_result: tuple[float, int] | None = None
        self._warned: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def show(self, progress: Progress) -> None:
        for problem in progress.problems:
            if problem not in self._warned:
                self._warned.add(problem)
                self._say(f"warning: {problem}")
        if progress.budgeted:
            self._draw(*progress.budgeted, 100)
        elif progress.total:  # Or else a worker finished it all before we first looked.
            self._draw(self._count(progress), progress.done, progress.total)

    def _count(self, progress: Progress) -> str:
        moment = time.monotonic()
        if self._done_at_start is None:
            self._done_at_start = progress.done
            if 0 < progress.done < progress.total:
                self._say(f"Resuming: {progress.done} of {progress.total} compiles are done already.")
        if self._first_result is None and progress.done > self._done_at_start:
            self._first_result = (moment, progress.done)
        return f"{progress.activity}: {progress.done} of {progress.total} compiles, {self._time_left(progress, moment)}"

    def _draw(self, text: str, done: int, total: int) -> None:
        moment = time.monotonic()
        if sys.stderr.isatty():
            bar = self._bar = self._bar or _new_bar()
            bar.update(bar.task_ids[0], completed=done, total=total, description=text)
            bar.start()
        elif self._printed_at is None or moment - self._printed_at >= _SECONDS_BETWEEN_LINES:
            self._printed_at = moment
            self._say(text)

    def finish(self) -> None:
        if self._done_at_start is not None:
            self._say(f"Finished in {duration(time.monotonic() - self._started)}.")

    def _time_left(self, progress: Progress, moment: float) -> str:
        """Estimates from the rate since the first result, which leaves out start-up and any wait for a worker."""
        if progress.done == progress.total:
            return "storing the results"
        if self._first_result is None or progress.done <= self._first_result[1]:
            return "time left not known yet"
        since, done_then = self._first_result
        return (
            f"about {duration((progress.total - progress.done) * (moment - since) / (progress.done - done_then))} left"
        )

    def _say(self, line: str) -> None:
        if self._bar:
            self._bar.console.print(*map(printable, line.splitlines()), sep="\n")
        else:
            tell(line)


def _new_bar() -> "rich.progress.Progress":
    """Makes the bar. Rich is imported only here, since it is slow to load and most commands do not wait."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (BarColumn(bar_width=24), TextColumn("{task.description}", markup=False))
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    bar.add_task("")
    return bar


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"
