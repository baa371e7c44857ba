"""Compares the commits of a project."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..support.errors import InputError
from .arguments import StrPath, names_of
from .compiling import jobs_or_cores
from .results import Comparison

if TYPE_CHECKING:
    from ..tracker.project import Tracker
    from ..tracker.storage.schema import Run


def open_project(folder: StrPath = ".") -> "Project":
    """Opens the project in this folder or the nearest above it. The database's and broker's variables apply."""
    from ..tracker.project import Tracker
    from ..tracker.settings import FILE_NAME, find_settings

    settings_file = find_settings(Path(folder).resolve()) if Path(folder).is_dir() else None
    if settings_file is None:
        raise InputError(f"{folder} is not a folder with {FILE_NAME} in or above it")
    return Project(Tracker.open(settings_file))


class Project:
    """A git repository with its toolchain, targets, corpus and stored runs. Use it in a `with` block, or close it."""

    def __init__(self, tracker: "Tracker") -> None:
        self._tracker = tracker

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def compare(
        self,
        before: str,
        after: str,
        *,
        targets: str | Iterable[str] = (),
        only: str | Iterable[str] = (),
        jobs: int | None = None,
    ) -> list[Comparison]:
        """Gives a comparison for each target, as `shaderdelta compare` does. It waits while a side is measured."""
        from ..tracker.comparisons import compare_runs
        from ..tracker.shaders import Selection
        from ..tracker.sides import finished_pairs, parse_side, request_sides
        from ..worker.dispatch import configured_broker, wait_for_runs

        tracker, selection, cores = self._tracker, Selection(names_of(only)), jobs_or_cores(jobs)

        def wait(runs: Sequence["Run"]) -> list["Run"]:
            finished = wait_for_runs(tracker, runs, configured_broker(), cores, lambda progress: None)
            return [finished[run.id] for run in runs]

        sides = parse_side(tracker, before), parse_side(tracker, after)
        pairs = finished_pairs(request_sides(tracker, *sides, names_of(targets), selection), wait)
        return [Comparison(compare_runs(tracker, old, new, selection)) for old, new in pairs]

    def close(self) -> None:
        """Closes its connections to the database."""
        self._tracker.database.close()
