"""The build folders of one host, which persist so that the next commit builds incrementally.

    builds/<repository>-<hash>/1/source    the checkout
                               1/build     what the build command made
                               1/state     which build that is
                               1/lock      shared while it is used, and exclusive while it is built
                               logs/       the output of each build

The locks are the kernel's, so they end with their process, however that ends.
"""

import fcntl
import json
import logging
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ...compiler.cache import cache_key
from ..interface import BuildError, MissingProgramError
from ..scripts.shell import Shell, missing_program, tail
from .checkouts import Checkout
from .recipe import Build, Recipe

_POLL_SECONDS = 0.1
# Between two jobs nobody holds a build, and it would be a waste to replace it just then.
_IDLE_SECONDS = 0.5
_KEPT_LOGS = 500
_SEARCHED_LOG_BYTES = 200_000
_log = logging.getLogger(__name__)


class BuildFolders:
    def __init__(self, cache_dir: Path, build: Build, diff: bytes | None, shell: Shell) -> None:
        self._build, self._diff, self._shell = build, diff, shell
        self._recipe = Recipe.read(build.recipe)
        self._identity = build.identity()
        # Projects that track one repository with other commands would undo each other's builds.
        name = f"{Path(build.remotes[0]).name[:40]}-{cache_key(build.remotes[0], self._recipe.project)[:12]}"
        root = cache_dir.absolute() / "builds" / name
        self._folders = [root / str(number + 1) for number in range(self._recipe.folders)]
        self.log = root / "logs" / f"{self._identity[:16]}.log"

    @contextmanager
    def built(self) -> Iterator[dict[str, Path]]:
        """The `source` and `build` folders, which stay as they are until the block ends. Raises BuildError."""
        asked_at = time.time()
        while True:
            for folder in self._folders:
                with _locked(folder, fcntl.LOCK_SH) as held:
                    if held and self._has_build(folder, asked_at):
                        try:
                            yield self._paths(folder)
                        finally:
                            (folder / "lock").touch()
                        return
            if not self._build_in_a_free_folder(asked_at):
                self._shell.pause(_POLL_SECONDS)

    def _has_build(self, folder: Path, asked_at: float) -> bool:
        state = _read_state(folder)
        if state.get("identity") != self._identity:
            return False
        # A failure counts only for those who waited for it. Whoever asks later may have mended its cause.
        if state.get("error") and state["ended_at"] >= asked_at:
            raise BuildError(state["error"])
        return state.get("ended_at") is not None and not state.get("error") and (folder / "build").is_dir()

    def _build_in_a_free_folder(self, asked_at: float) -> bool:
        started = [folder for folder in self._folders if _read_state(folder).get("identity") == self._identity]
        for folder in started or sorted(self._folders, key=_last_used):
            if not started and 0 <= time.time() - _last_used(folder) < _IDLE_SECONDS:
                continue
            with _locked(folder, fcntl.LOCK_EX) as held:
                if held:
                    if not self._has_build(folder, asked_at):
                        self._build_in(folder)
                    (folder / "lock").touch()
                    return True
        return False

    def _build_in(self, folder: Path) -> None:
        build, recipe, paths = self._build, self._recipe, self._paths(folder)
        # Make does not notice another flag, and would leave objects that were compiled with the old one.
        flags = cache_key(recipe.identity(), recipe.follows_knobs or build.knobs)
        from_scratch = _read_state(folder).get("flags") != flags
        state: dict[str, Any] = {"identity": self._identity, "flags": None if from_scratch else flags}
        _write_state(folder, state)
        Checkout(folder / "source", self._shell).move_to(build.remotes, build.commit, self._diff, pristine=from_scratch)
        if from_scratch:
            shutil.rmtree(paths["build"], ignore_errors=True)
        paths["build"].mkdir(exist_ok=True)
        _write_state(folder, state := state | {"flags": flags})
        error = self._run_command(paths)
        paths["build"].mkdir(exist_ok=True)  # If the command deleted it, the build would never count as done.
        _write_state(folder, state | {"error": error, "ended_at": time.time()})

    def _run_command(self, paths: dict[str, Path]) -> str | None:
        """None, or else why the commit does not build."""
        recipe = self._recipe
        if not paths["source"].is_dir():
            return f"it does not build: the folder {self._build.prefix} is missing"
        script = recipe.script(recipe.command, self._build.knobs)
        self._start_log(script)
        _log.info("building %s. The log is %s", self._build.commit[:10], self.log)
        ending = self._shell.run(
            script,
            {"SOURCE": paths["source"], "BUILD": paths["build"], "PROJECT": Path(recipe.project)},
            cwd=paths["source"],
            stdout=self.log,
            stderr=self.log,
            time_limit=recipe.time_limit,
            all_cores=True,
        )
        if not ending.code:
            return None
        output = tail(self.log, _SEARCHED_LOG_BYTES)
        program = missing_program(ending, output)
        if program and not program.startswith((".", str(paths["build"].parent))):
            raise MissingProgramError(program, f"the build command needs {program}, which is missing")
        summary = f"it does not build: the command {ending.describe(recipe.time_limit)}"
        return "\n".join([summary, *_telling_lines(output), f"The whole log is {self.log}, on the host that built it."])

    def _start_log(self, script: str) -> None:
        self.log.parent.mkdir(exist_ok=True)
        with suppress(OSError):
            for old in sorted(self.log.parent.iterdir(), key=lambda log: log.stat().st_mtime)[:-_KEPT_LOGS]:
                old.unlink()
        patch = f" with the patch {self._build.patch}" if self._build.patch else ""
        heading = [f"Building {self._build.commit}{patch}:", *script.splitlines()]
        self.log.write_text("".join(f"# {line}\n" for line in heading))

    def _paths(self, folder: Path) -> dict[str, Path]:
        return {"source": folder / "source" / self._build.prefix, "build": folder / "build"}


def _telling_lines(output: str) -> list[str]:
    """From the first error on, since a parallel build goes on printing after it. Otherwise the last lines."""
    lines = [line[:400] for line in output.splitlines() if not line.startswith("# ")]
    first = next((number for number, line in enumerate(lines) if "error:" in line.lower()), None)
    return lines[-20:] if first is None else lines[max(0, first - 2) : first + 18]


@contextmanager
def _locked(folder: Path, mode: int) -> Iterator[bool]:
    """Whether the lock was free. It never waits, so that the caller can be interrupted."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("a") as file:
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            held = False
        else:
            held = True
        yield held


def _last_used(folder: Path) -> float:
    return (folder / "lock").stat().st_mtime if (folder / "state").exists() else 0


def _read_state(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / "state").read_text()))
    except (OSError, ValueError):
        return {}


def _write_state(folder: Path, state: dict[str, Any]) -> None:
    (folder / "state.new").write_text(json.dumps(state))
    (folder / "state.new").replace(folder / "state")
