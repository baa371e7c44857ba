"""Makes one build in one folder, so that it equals a clean build whatever the folder held before."""

import json
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Self

from ...compiler.cache import cache_key
from ..faults import error_line
from ..interface import BuildError, HostError, MissingProgramError, ToolchainError
from ..scripts.shell import Ending, Shell, missing_program, tail
from .checkouts import Changes, Checkout
from .host import ask, check_build
from .incremental import IncrementalBuild, delete_files, generated_files
from .needs import check_needs
from .recipe import Build, Recipe
from .undeclared import UndeclaredInputs

# Mesa would put the commit's hash in each driver, so that no two were identical and every commit had to link them.
# In its direct mode, ccache misses a new header that hides another. Meson uses ccache without being asked.
_EXPORTS = "export MESA_GIT_SHA1_OVERRIDE= CCACHE_NODIRECT=1"
MAX_CHECKED_FILES = 1000
_SEARCHED_LOG_BYTES = 200_000


@dataclass(frozen=True)
class State:
    """What a folder holds. While a build runs it says only `key`, so after a crash nothing is reused."""

    key: str | None = None  # Which build it is.
    settings: str | None = None  # Hashes what no build system tracks. If that changes, a build starts from scratch.
    command: str | None = None
    knobs: str | None = None
    trusted_until: float = 0  # When the last build that ran to its end did so.
    ended_at: float | None = None
    error: str | None = None
    deletes_files: bool = False  # Whether the command itself deletes its build folder, or tracked files.
    is_copy: bool = False  # Whether it was kept without its objects. Nothing can be built on that.

    @property
    def is_built(self) -> bool:
        return self.ended_at is not None and self.error is None

    def check_failure(self, asked_at: float) -> None:
        """Raises a failure for those who waited for it. Whoever asks later may have mended its cause."""
        if self.error and asked_at <= (self.ended_at or 0) <= time.time():
            raise BuildError(self.error)

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls(**json.loads((folder / "state").read_text()))
        except (OSError, ValueError, TypeError):
            return cls()

    def write(self, folder: Path) -> None:
        (folder / "state.new").write_text(json.dumps(asdict(self)))
        (folder / "state.new").replace(folder / "state")


def is_intact(folder: Path) -> bool:
    """Returns whether the files that the last build left are all there."""
    try:
        return all(map(os.path.lexists, (folder / "files").read_bytes().split(b"\0")))
    except FileNotFoundError:
        return False


def paths_in(folder: Path, build: Build) -> dict[str, Path]:
    return {"source": folder / "source" / build.prefix, "build": folder / "build"}


class Builder:
    """Builds in the folder whose exclusive lock the caller holds."""

    def __init__(self, lock: IO[str], build: Build, diff: bytes | None, shell: Shell, log: Path) -> None:
        self._lock, self._build, self._diff, self._shell, self._log = lock, build, diff, shell, log
        self._folder = Path(lock.name).parent
        self._recipe = Recipe.read(build.recipe)
        self._checkout = Checkout(self._folder / "source", shell)
        self._tracked: set[str] = set()
        self._is_running = False
        self._lost_files = False  # Whether the build folder or a tracked file vanished while the command last ran.

    def build(self, key: str, host_compilers: str) -> None:
        """Records the outcome in the folder's state. A fault of the machine is raised instead."""
        folder, recipe, previous = self._folder, self._recipe, State.read(self._folder)
        State(key).write(folder)
        if previous.settings is None or not is_intact(folder):
            delete_folder(folder / "source")  # Git itself may have been killed, or have lost its objects.
            previous = State()
        changes = self._check_out(previous)

        knobs = cache_key(self._build.knobs)
        source = str(paths_in(folder, self._build)["source"])  # A copy of the cache still names the original.
        settings = cache_key(recipe.untracked_identity(), source, host_compilers, recipe.follows_knobs or knobs)
        is_reusable = previous.settings == settings and not previous.deletes_files
        trusted_until = min(previous.trusted_until, time.time()) if is_reusable else 0
        state = State(key, settings, cache_key(recipe.identity()), knobs, trusted_until)
        earlier = folder / "earlier-build"
        delete_folder(earlier)
        try:
            update = self._incremental_build(changes, trusted_until) if is_reusable else None
            is_built = update and update.attempt(
                same_command=previous.command == state.command,
                same_configuration=previous.is_built and previous.knobs == knobs,
            )
            if update and not is_built and not self._lost_files:
                (folder / "build").rename(earlier)
            error = None if is_built else self._build_from_scratch()
            if self._lost_files and not previous.deletes_files:
                error = self._build_from_scratch()  # If they vanish again, it is the command that deletes them.
        except (ToolchainError, KeyboardInterrupt):
            if self._is_running:
                self._put_back(earlier)
                self._finish(state)  # It was cancelled, and what earlier builds made is still good.
            raise
        now = time.time()
        if not (error and self._put_back(earlier)):
            delete_folder(earlier)
            state = replace(state, trusted_until=now)
        self._finish(replace(state, ended_at=now, error=error, deletes_files=self._lost_files))

    def _put_back(self, earlier: Path) -> bool:
        """Prefers the earlier objects to those of a build from scratch that stopped, as at a typo in the command."""
        if found := earlier.exists():
            delete_folder(self._folder / "build")
            earlier.rename(self._folder / "build")
        return found

    def _check_out(self, previous: State) -> Changes:
        try:
            changes = self._checkout.move_to(self._build, self._diff)
        except ToolchainError:
            self._check_folder()
            previous.write(self._folder)  # A fetch failed or was cancelled, before any file was changed.
            raise
        self._tracked = changes.tracked
        return changes

    def _incremental_build(self, changes: Changes, trusted_until: float) -> IncrementalBuild | None:
        def run() -> bool:
            return self._run_command() is None and not self._lost_files

        undeclared = UndeclaredInputs(self._folder, self._run, partial(self._watching, self._folder / "build"))
        asking = partial(ask, self._shell, self._recipe)
        update = IncrementalBuild(self._folder, changes, trusted_until, asking, run, undeclared)
        return update if update.is_possible else None

    def _build_from_scratch(self) -> str | None:
        self._checkout.restore()
        source = paths_in(self._folder, self._build)["source"]
        check_needs(self._recipe.needs, lambda test: ask(self._shell, self._recipe, test, source))
        delete_folder(self._folder / "build")
        delete_files(generated_files(self._folder, self._tracked))  # Git does not clean the folders of submodules.
        return self._run_command()

    def _run_command(self) -> str | None:
        """Runs the recipe's command. Returns None, or else why the commit does not build."""
        recipe, paths = self._recipe, paths_in(self._folder, self._build)
        self._check_folder()
        if not any(path.startswith(f"{paths['source']}/") for path in self._tracked) and self._build.prefix:
            return f"it does not build: the folder {self._build.prefix} is missing"
        self._start_log(recipe.script(recipe.command, self._build.knobs))
        with self._watching(paths["build"]):
            ending = self._run(None, self._log)
        output = tail(self._log, _SEARCHED_LOG_BYTES)
        check_build(ending, output, self._folder, recipe.time_limit)
        if not ending.code:
            return None
        program = missing_program(ending, output)
        if program and not program.startswith((".", str(self._folder))):
            raise MissingProgramError(program, f"the build command needs {program}, which is missing")
        summary = f"it does not build: the command {ending.describe(recipe.time_limit)}"
        return "\n".join([summary, *_error_lines(output), f"The whole log is {self._log}, on the host that built it."])

    def _run(self, script: str | None, log: Path, tracer: Sequence[str] = ()) -> Ending:
        """Runs a script as the recipe's command is run, or else that command."""
        recipe, paths = self._recipe, paths_in(self._folder, self._build)
        start = recipe.script(":" if script else recipe.command, self._build.knobs)
        return self._shell.run(
            "\n".join([_EXPORTS, start, script or ""]),
            {"SOURCE": paths["source"], "BUILD": paths["build"], "PROJECT": Path(recipe.project)},
            cwd=paths["source"],
            stdout=log,
            stderr=log,
            time_limit=recipe.time_limit,
            all_cores=True,
            tracer=tracer,
        )

    @contextmanager
    def _watching(self, build_folder: Path) -> Iterator[None]:
        """Notes whether files vanish while the command runs."""
        build_folder.mkdir(exist_ok=True)
        descriptor = os.open(build_folder, os.O_RDONLY)
        try:
            self._is_running = True
            yield
            self._is_running = False
            is_same = build_folder.is_dir() and os.path.samestat(os.fstat(descriptor), build_folder.stat())
        finally:
            os.close(descriptor)
        self._check_folder()
        self._lost_files = not is_same or not all(map(os.path.lexists, self._tracked))

    def _check_folder(self) -> None:
        if not os.fstat(self._lock.fileno()).st_nlink or (self._tracked and not self._checkout.exists()):
            raise HostError(f"{self._folder} was deleted during the build")

    def _finish(self, state: State) -> None:
        """Writes the state, and the list for `is_intact`. That has a sample of the sources, since each job reads it."""
        self._check_folder()
        (self._folder / "build").mkdir(exist_ok=True)
        sources = sorted(self._tracked)[:: len(self._tracked) // MAX_CHECKED_FILES + 1]
        files = [f"{self._folder}/build", f"{self._folder}/source/.git/HEAD", *filter(os.path.lexists, sources)]
        files += generated_files(self._folder, self._tracked)
        (self._folder / "files").write_bytes(b"\0".join(map(os.fsencode, files)))
        state.write(self._folder)

    def _start_log(self, script: str) -> None:
        patch = f" with the patch {self._build.patch}" if self._build.patch else ""
        heading = [f"Building {self._build.commit}{patch}:", *script.splitlines()]
        self._log.write_text("".join(f"# {line}\n" for line in heading))


def _error_lines(output: str) -> list[str]:
    """Returns the lines from the first error on, since a parallel build goes on printing, or else the last lines."""
    lines = [line[:400] for line in output.splitlines() if not line.startswith("# ")]
    first = next((number for number, line in enumerate(lines) if "error:" in line.lower()), None)
    return lines[-20:] if first is None else lines[max(0, first - 2) : first + 18]


def delete_folder(folder: Path) -> None:
    """Deletes a folder, however deep, also where a build made parts of it read-only. It follows no link."""
    if os.path.lexists(folder):
        script = 'rm -rf "$0" || { chmod -R u+rwX "$0"; rm -rf "$0"; }'
        deleted = subprocess.run(["/bin/sh", "-c", script, folder], capture_output=True, env={}, check=False)
        if deleted.returncode:
            raise HostError(f"cannot delete {folder}: {error_line(deleted.stderr.decode(errors='replace'))}")
