"""Builds and runs somebody else's patch in the sandbox, on a copy of its base's build that nothing else ever uses.

A build holds its own absolute paths, so the sandbox shows the copy in the place of the folder that it came from.

    sandboxed/<key>/tree/     the copy. The patch may write all of it while it builds, and none of it afterwards.
                    origin    where the sandbox shows it
                    state, files and lock, as in other build folders, and out of the patch's reach
"""

import fcntl
import os
import subprocess
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ...compiler.cache import cache_key, default_cache_dir
from ..faults import error_line, host_errors
from ..interface import BuildError, Description, HostError, Settings, Toolchain
from ..sandbox.limits import PAGE_BYTES, Limits, folder_bytes
from ..sandbox.process import NOT_SHOWN, SandboxProcess
from ..sandbox.toolchain import SandboxedToolchain, sandboxed_fingerprint
from ..sandbox.view import View
from ..scripts.shell import Shell
from .builder import MAX_CHECKED_FILES, Builder, State, delete_folder, is_intact, paths_in
from .checkouts import Checkout
from .folders import POLL_SECONDS, BuildFolders, Held, last_used, locked
from .graphs import holds_objects
from .host import host_compilers
from .kept import PARTS, within_limit
from .logs import watching_log
from .recipe import Build, Recipe
from .toolchain import BuiltToolchain

MAX_BUILD_MEMORY = os.sysconf("SC_PHYS_PAGES") * PAGE_BYTES * 3 // 4
MAX_GROWTH_BYTES = 8 << 30  # A patch's tree may take this much more than twice its base's.

_RECENT_SECONDS = 60  # A build that was used since is kept whatever its size, because more of its jobs may follow.


class SandboxedBuild(BuiltToolchain):
    def __init__(self, settings: Settings, name: str, build: Build, diff: bytes | None, view: View) -> None:
        super().__init__(settings, name, build, diff)
        self._diff, self._recipe = diff, Recipe.read(build.recipe)
        self._view = view
        self._base = replace(build, patch=None, content=build.base_content or build.commit)
        self._base_folders = BuildFolders(default_cache_dir(), self._base, None, self._shell)
        self._compilers: str | None = None
        self._building: SandboxProcess | None = None

    def describe(self) -> Description:
        description = super().describe()
        return replace(description, fingerprint=sandboxed_fingerprint(description.fingerprint, self._view))

    def front_ends(self, formats: Collection[str]) -> dict[str, str]:
        with SandboxedToolchain(self._settings, self._name, self._view, "") as toolchain:
            return toolchain.front_ends(formats)

    def folders(self) -> dict[str, Path]:
        raise BuildError("this patch runs only in the sandbox. If you trust it, apply it and name WORKTREE.")

    def close(self) -> None:
        super().close()
        if building := self._building:
            building.close()

    def _open_wrapped(self, held: Held | None) -> Toolchain:
        assert held
        origin = (held.folder / "origin").read_text()
        view = replace(self._view, moved={origin: str(held.folder / "tree")})
        return SandboxedToolchain(self._settings_for(paths_in(Path(origin), self._build)), self._name, view, "")

    @contextmanager
    def _built(self) -> Iterator[Held]:
        asked_at = time.time()
        self._compilers = self._compilers or self._folders.host_identity()
        folder = self._folders.root / "sandboxed" / cache_key(self.describe().fingerprint, self._compilers)[:32]
        with host_errors(f"cannot build in {folder}"):
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # A patch could leave a setuid program.
            while True:
                with locked(folder, fcntl.LOCK_SH) as lock:
                    if lock and _has_build(folder, asked_at):
                        try:
                            yield Held.of(folder)
                        finally:
                            os.utime(lock.fileno())
                            if not is_intact(folder):
                                raise HostError(f"the build in {folder} was deleted while it was in use")
                        return
                if not (lock and self._try_to_build(folder, asked_at)):
                    self._shell.pause(POLL_SECONDS)

    def _try_to_build(self, folder: Path, asked_at: float) -> bool:
        """Returns False if another thread has the folder. No lock is held while the base is awaited."""
        with ExitStack() as own_lock:
            with self._base_folder() as base:
                if not (lock := own_lock.enter_context(locked(folder, fcntl.LOCK_EX))):
                    return False
                if _has_build(folder, asked_at):
                    return True
                State().write(folder)
                _copy(base, folder / "tree")
            origin = base or self._folders.root / "1"
            Checkout(folder / "tree" / "source", self._shell).keep_only(self._base)
            (folder / "origin").write_text(str(origin))
            error = self._build_inside(folder / "tree", origin)
            _list_files(folder)
            State(folder.name, ended_at=time.time(), error=error).write(folder)
            os.utime(lock.fileno())
            _delete_oldest(folder.parent, int(self._recipe.keep * 2**30))
        return True

    @contextmanager
    def _base_folder(self) -> Iterator[Path | None]:
        """Yields the folder with the base's build, or None if the base does not build. The patch may mend that."""
        with ExitStack() as lock:
            try:
                built = self._base_folders.built(spare=self._may_use_spare, with_objects=True)
                folder = lock.enter_context(built).folder
            except BuildError:
                folder = None
            yield folder

    def _build_inside(self, tree: Path, origin: Path) -> str | None:
        """Returns None, or else why the patch does not build."""
        log = self._folders.log
        view = replace(self._view, moved={str(origin): str(tree), str(log): str(log)}, is_writable=True)
        limits = Limits(MAX_BUILD_MEMORY, 2 * (folder_bytes(tree) or 0) + MAX_GROWTH_BYTES, tree)
        with watching_log(log, self._build):
            self._building = SandboxProcess(partial(_Inside, origin, self._build, self._diff, log), view, limits)
            try:
                self._shell.check_open()
                self._building.call("build", self._compilers, seconds=self._recipe.time_limit)
            except BuildError as error:
                failure: str | None = str(error)
            else:
                failure = None
            finally:
                self._building.close()
        if failure := failure or limits.exceeded_on_disk():
            delete_folder(tree)
        return failure


@dataclass
class _Inside:
    """The build as the sandbox sees it."""

    folder: Path
    own: Build
    diff: bytes | None
    log: Path

    def build(self, compilers: str) -> None:
        shell, recipe = Shell(), Recipe.read(self.own.recipe)
        Path(recipe.project).mkdir(parents=True, exist_ok=True)
        if not compilers.startswith(host_compilers(shell, recipe)):
            raise BuildError(f"it would be built by other compilers than its base. {NOT_SHOWN}")
        with (self.folder / "lock").open("a") as lock:
            Builder(lock, self.own, self.diff, shell, self.log).build("sandboxed", compilers)
        if error := State.read(self.folder).error:
            raise BuildError(error)
        for parent, folders, _ in os.walk(self.folder / "build"):
            for name in filter(holds_objects, folders):
                delete_folder(Path(parent, name))


def _has_build(folder: Path, asked_at: float) -> bool:
    state = State.read(folder)
    state.check_failure(asked_at)
    return state.is_built and is_intact(folder)


def _copy(base: Path | None, tree: Path) -> None:
    """Copies a build with its dates. Hard links would let the patch write the base's files."""
    delete_folder(tree)
    tree.mkdir()
    if base:
        command = ["cp", "-a", "--reflink=auto", "-t", str(tree), *(str(base / part) for part in PARTS)]
        if (copied := subprocess.run(command, capture_output=True, text=True, env={}, check=False)).returncode:
            raise HostError(f"cannot copy the build in {base}: {error_line(copied.stderr)}")


def _list_files(folder: Path) -> None:
    """Writes a sample of the tree's paths for `is_intact`. `find` follows no link."""
    found = subprocess.run(["find", folder / "tree", "-print0"], capture_output=True, env={}, check=False).stdout
    paths = found.split(b"\0")
    sample = filter(os.path.lexists, paths[:: len(paths) // MAX_CHECKED_FILES + 1])
    (folder / "files").write_bytes(b"\0".join(sample))


def _delete_oldest(root: Path, max_bytes: int) -> None:
    folders = sorted(root.iterdir(), key=last_used, reverse=True)
    for folder in set(folders).difference(within_limit(folders, max_bytes)):
        with locked(folder, fcntl.LOCK_EX) as unused:
            if unused and time.time() - last_used(folder) > _RECENT_SECONDS:
                delete_folder(folder)
