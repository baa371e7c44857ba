"""Shows how far measuring has got, on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bar

from ..worker.dispatch import Progress

_SECONDS_BETWEEN_LINES = 5


class ProgressDisplay:
    def __init__(self) -> None:
        console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = (BarColumn(bar_width=24), TextColumn("{task.description}", markup=False))
        self._bar = Bar(*columns, console=console, transient=True, redirect_stdout=False)
        self._task = self._bar.add_task("")
        self._on_terminal = sys.stderr.isatty()
        self._started = time.monotonic()
        self._printed_at: float | None = None
        self._done_at_start: int | None = None
        self._first_result: tuple[float, int] | None = None
        self._warned: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._on_terminal:
            self._bar.stop()

    def show(self, progress: Progress) -> None:
        if not progress.total:  # A worker finished it all before we first looked.
            return
        moment = time.monotonic()
        if self._done_at_start is None:
            self._done_at_start = progress.done
            if 0 < progress.done < progress.total:
                self._say(f"Resuming: {progress.done} of {progress.total} compiles are done already.")
        if self._first_result is None and progress.done > self._done_at_start:
            self._first_result = (moment, progress.done)
        for problem in progress.problems:
            if problem not in self._warned:
                self._warned.add(problem)
                self._say(f"warning: {problem}")

        text = f"{progress.done} of {progress.total} compiles, {self._time_left(progress, moment)}"
        if self._on_terminal:
            self._bar.update(self._task, completed=progress.done, total=progress.total, description=text)
            self._bar.start()
        elif self._printed_at is None or moment - self._printed_at >= _SECONDS_BETWEEN_LINES:
            self._printed_at = moment
            self._say(f"Measuring: {text}")

    def finish(self) -> None:
        if self._done_at_start is not None:
            self._say(f"Finished in {duration(time.monotonic() - self._started)}.")

    def _time_left(self, progress: Progress, moment: float) -> str:
        """The rate is taken from the first result on, which leaves out start-up and any wait for a worker."""
        if progress.done == progress.total:
            return "storing the results"
        if self._first_result is None or progress.done <= self._first_result[1]:
            return "time left not known yet"
        since, done_then = self._first_result
        return (
            f"about {duration((progress.total - progress.done) * (moment - since) / (progress.done - done_then))} left"
        )

    def _say(self, line: str) -> None:
        self._bar.console.print(line)


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"
