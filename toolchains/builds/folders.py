"""Shares out the build folders of one host, which persist so that the next commit can build incrementally.

    builds/<repository>-<hash>/1/source    the checkout
                               1/build     what the build command made
                               1/state     which build that is
                               1/files     the files that it must still have
                               1/lock      shared while it is used, and exclusive while it is built
                               1/kept/     earlier builds, which kept.py swaps in
                               patched-1/  the same for the user's own changes, which never build in 1/
                               spare-1/    the same for a job that needs two builds at once
                               sandboxed/  other people's patches, which sandboxed.py builds
                               logs/       the output of each build

The locks are the kernel's, so they end with their process, however that ends.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Self

from ...compiler.cache import Cache, cache_key
from ..interface import HostError
from ..scripts.shell import Shell
from .builder import Builder, State, is_intact
from .host import ask, host_compilers
from .kept import KeptBuilds
from .logs import watching_log
from .recipe import Build, Recipe
from .system_files import SystemRecord, system_files

SYSTEM_RECORD = "system-files.json"
POLL_SECONDS = 0.1
# Between two jobs nobody holds a build, and it would be a waste to replace it just then.
_IDLE_SECONDS = 0.5
_MAX_SPARES = 64


@dataclass(frozen=True)
class Held:
    """A folder with a build. Two are equal only if nothing has been built or swapped in there meanwhile."""

    folder: Path
    stamp: tuple[int, int]

    @classmethod
    def of(cls, folder: Path) -> Self:
        status = (folder / "state").stat()
        return cls(folder, (status.st_ino, status.st_ctime_ns))


class BuildFolders:
    """The folders that one build may use."""

    def __init__(self, cache_dir: Path, build: Build, diff: bytes | None, shell: Shell) -> None:
        self._build, self._diff, self._shell = build, diff, shell
        self._recipe = Recipe.read(build.recipe)
        self._identity = replace(build, host_tools=None).identity()
        self._key = ""  # The identity together with this host's compilers, once they have been asked.
        self.root = root = builds_root(cache_dir, build.remotes[0], self._recipe)
        self.system = SystemRecord(root / SYSTEM_RECORD, Cache(cache_dir))
        kind = "patched-" if build.patch else ""
        self._folders = [root / f"{kind}{number + 1}" for number in range(self._recipe.folders)]
        self._spares = [root / f"{kind}spare-{number + 1}" for number in range(_MAX_SPARES)]
        self.log = root / "logs" / f"{self._identity[:16]}.log"

    @contextmanager
    def built(self, *, spare: bool = False, with_objects: bool = False) -> Iterator[Held]:
        """Yields the folder with the build, which no other build takes until the block ends.

        With `spare`, it does not wait for the usual folders, one of which the caller may be holding.

        Raises BuildError if the commit does not build. Raises HostError if the machine fails, or if the build is
        deleted before the block ends, whatever else the block made of that.
        """
        with ExitStack() as locks:
            try:
                folder, lock = self._hold_build(locks, self._spares * spare, with_objects)
                held = Held.of(folder)
            except OSError as error:
                raise HostError(f"cannot build in {self.root}: {error}") from error
            try:
                yield held
            finally:
                os.utime(lock.fileno())
                if not os.fstat(lock.fileno()).st_nlink or not is_intact(folder):
                    raise HostError(f"the build in {folder} was deleted while it was in use")

    def _hold_build(self, locks: ExitStack, spares: list[Path], with_objects: bool) -> tuple[Path, IO[str]]:
        """Returns the folder that has the build, and its lock, which stays shared until `locks` closes."""
        asked_at = time.time()
        if not self._key:
            self._find_compilers()
        while True:
            for folder in [*self._folders, *filter(Path.exists, spares)]:
                with ExitStack() as attempt:
                    lock = attempt.enter_context(locked(folder, fcntl.LOCK_SH))
                    if lock and self._has_build(folder, asked_at, with_objects):
                        locks.push(attempt.pop_all())
                        return folder, lock
            if not self._build_in_a_free_folder(asked_at, spares, with_objects):
                self._shell.pause(POLL_SECONDS)

    def host_identity(self) -> str:
        """Returns the hash of this host's compilers, followed by that of any upgrades of what its builds have used."""
        return host_compilers(self._shell, self._recipe) + self.system.upgrades()

    def _find_compilers(self) -> str:
        compilers = self.host_identity()
        self._key = cache_key(self._identity, compilers)
        return compilers

    def _has_build(self, folder: Path, asked_at: float, with_objects: bool) -> bool:
        state = State.read(folder)
        if state.key != self._key or state.ended_at is None or (with_objects and state.is_copy):
            return False
        state.check_failure(asked_at)
        return not state.error and is_intact(folder)

    def _build_in_a_free_folder(self, asked_at: float, spares: list[Path], with_objects: bool) -> bool:
        states = {folder: State.read(folder) for folder in [*self._folders, *spares]}
        started = [
            folder
            for folder, state in states.items()
            if state.key == self._key and not (with_objects and state.is_copy)
        ]
        idle = [each for each in self._folders if spares or not 0 <= time.time() - last_used(each) < _IDLE_SECONDS]
        idle.sort(key=lambda folder: (not KeptBuilds(folder).has(self._key), last_used(folder)))
        for folder in started or [*idle, *spares]:
            with locked(folder, fcntl.LOCK_EX) as lock:
                if lock:
                    compilers = self._find_compilers()
                    if not self._has_build(folder, asked_at, with_objects):
                        self._make(lock, compilers, with_objects)
                    os.utime(lock.fileno())
                    return True
        return False

    def _make(self, lock: IO[str], compilers: str, with_objects: bool) -> None:
        """Puts the build in the folder of this exclusive lock."""
        folder, started = Path(lock.name).parent, time.time_ns()
        kept = KeptBuilds(folder)
        if not kept.swap_in(self._key, with_objects):
            kept.make_room(int(self._recipe.keep * 2**30))
            with watching_log(self.log, self._build):
                Builder(lock, self._build, self._diff, self._shell, self.log).build(self._key, compilers)
            if State.read(folder).is_built:
                self.system.add(system_files(folder, partial(ask, self._shell, self._recipe)), started)


def builds_root(cache_dir: Path, remote: str, recipe: Recipe) -> Path:
    """Returns the folder for one project's builds. Two that track one repository would undo each other's."""
    return cache_dir.resolve() / "builds" / f"{Path(remote).name[:40]}-{cache_key(remote, recipe.project)[:12]}"


@contextmanager
def locked(folder: Path, mode: int) -> Iterator[IO[str] | None]:
    """Yields the lock's file, or None if it is taken. It never waits, so that the caller can be interrupted."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("a") as file:
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            held = False
        else:
            held = True
        yield file if held else None


def last_used(folder: Path) -> float:
    try:
        return (folder / "lock").stat().st_mtime if (folder / "state").exists() else 0
    except FileNotFoundError:
        return 0
