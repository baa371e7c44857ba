"""Opens a project for the other use cases, and decides what a request may name."""

import copy
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from ..support.credentials import withhold_credentials
from ..support.errors import InputError, UnreachableError
from ..tracker.comparisons import last_affected
from ..tracker.git import WORKTREE, Revision
from ..tracker.project import Tracker, nearest_settings
from ..tracker.shaders import Selection
from .compiling import jobs_or_cores
from .scheduler import Listener, Scheduler

_PATH = re.compile(r"[/\\]|^\s*(?:[@~]|\.(?!\d))")


class Project(Tracker):
    """An open project with its scheduler. Close it when done."""

    scheduler: Scheduler
    listener: Listener
    reader_starts: list[float]  # When each task was started for a visitor who may only read.
    is_remote = False  # Whether requests come over the network, and so may not name files of this machine.

    def for_remote_requests(self) -> Self:
        project = copy.copy(self)
        project.is_remote = True
        return project

    def with_jobs(self, jobs: int | None) -> Self:
        """Returns the same project with a local pool of another size."""
        project = copy.copy(self)
        project.scheduler = Scheduler(project, jobs_or_cores(jobs), self.listener)
        return project

    def submit(self) -> None:
        """Hands what has been queued to the workers. A server does not refuse a request for a broker that is down."""
        with suppress(*[UnreachableError] * self.is_remote):
            self.scheduler.submit()

    def close(self) -> None:
        self.database.close()

    def resolve(self, name: str) -> Revision:
        self.refuse_server_files([revision := self.repository.resolve(name)])
        return revision

    def refuse_server_files(self, revisions: Sequence[Revision], knob_values: Iterable[object] = ()) -> None:
        """Holds a remote request to commits and values. Some compilers have options that take a value as a path."""
        if not self.is_remote:
            return
        if any(revision.worktree for revision in revisions):
            raise InputError(f"{WORKTREE} would be the server's own files. Give a commit, or send a patch for review.")
        # The bot fetches merge requests into this clone, and a commit runs outside the sandbox.
        if self.settings.forge and revisions and not self.repository.are_accepted([each.sha for each in revisions]):
            raise InputError("a request may name only commits that are on a branch. Send others as a patch for review.")
        for value in map(str, knob_values):
            if _PATH.search(value):
                raise InputError(f"'{value}' looks like a path, and a request may not name a file on the server")

    def selection(self, only: Sequence[str] = (), affected: bool = False) -> Selection:
        return Selection(only, last_affected(self) if affected else None)

    def use_build_dir(self, folder: Path | None, revisions: Iterable[Revision]) -> None:
        """Lets the user's own build stand for WORKTREE. Nobody knows its commit, so it must not enter the history."""
        if folder is None:
            return
        if not self.settings.build:
            raise InputError("--build-dir needs a project with a [build] table")
        if not folder.is_dir():
            raise InputError(f"--build-dir {folder}: there is no such folder")
        if not any(revision.worktree and not revision.patch for revision in revisions):
            raise InputError("--build-dir stands for WORKTREE, so name that as the revision")
        self.build_dir = folder.resolve()


def open_project(folder: Path, jobs: int | None = None, listener: Listener | None = None) -> Project:
    """Opens the project in this folder or the nearest above it. `jobs` is the size of its local pool."""
    withhold_credentials()
    project = Project.open(nearest_settings(folder))
    project.listener, project.reader_starts = listener or Listener(), []
    return project.with_jobs(jobs)
