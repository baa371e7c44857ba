"""Finds what a build's generators and its configure step read without telling Meson or CMake.

Tracing a whole build would slow its compilers. So a step that the build left alone is run again under strace, and then
no more while all that it looked at stays the same. Without strace, it runs again for each commit.
"""

import json
import os
import shlex
import stat
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from ...compiler.cache import NO_CACHE, cache_key
from ..binaries import file_digest
from ..faults import check_space, scratch_folder
from ..scripts.shell import Ending
from ..tracing import Trace, read_trace, strace_command
from .graphs import Generator, Graph

Run = Callable[[str | None, Path, Sequence[str]], Ending]
"""Runs a script, or else the recipe's command, in the build's environment. It is given a log's path and a tracer."""


class UndeclaredInputs:
    """Checks a build that has just ended. Commands run inside `running`."""

    def __init__(self, folder: Path, run: Run, running: Callable[[], AbstractContextManager[None]]) -> None:
        self._folder, self._run, self._running = folder, run, running
        self._file = folder / "source/.git/undeclared-inputs.json"  # No build's command sees or cleans it there.
        self._known: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            self._known = json.loads(self._file.read_text())

    def read_while_configuring(self, graphs: Sequence[Graph]) -> set[str] | None:
        """Returns the files that the command reads when it configures and compiles nothing, or None if unknown."""
        caches = sorted(graph.configuration for graph in graphs)
        stamps, paths = self._known.get("configure", (None, ()))
        if stamps != list(map(_stamp, caches)):
            for path in caches:
                os.utime(path)  # The build tool now configures again, in whatever environment the command gives it.
            with self._running():
                _, trace = self._traced(None, tests=False)
            if not (paths := trace and self._within(trace.programs | trace.read)):
                return None
            self._keep({"configure": (list(map(_stamp, caches)), paths)})
        return set(paths)

    def stale_generators(self, generators: Collection[Generator]) -> list[Generator]:
        """Returns those that would now make something else. The outputs of the others keep their dates."""
        stamp = cache(_stamp)

        def is_current(generator: Generator) -> bool:
            known = self._known.get(_key(generator))
            return bool(known) and all(stamp(path) == earlier for path, earlier in dict(known or {}).items())

        doubted = [generator for generator in generators if not is_current(generator)]
        if not doubted:
            return []
        made = {path for generator in generators for path in generator.outputs}
        first = [generator for generator in doubted if made.isdisjoint(generator.inputs)]
        later = sorted(set(doubted).difference(first), key=lambda generator: os.lstat(generator.outputs[0]).st_mtime_ns)
        with self._running(), ThreadPoolExecutor(os.cpu_count()) as threads:
            found = dict(zip(first, threads.map(self._repeat, first), strict=True))
            found |= {generator: self._repeat(generator) for generator in later}
        stamp = cache(_stamp)
        self._keep({_key(each): {path: stamp(path) for path in paths} for each, paths in found.items() if paths})
        return [generator for generator, paths in found.items() if paths is None]

    def _repeat(self, generator: Generator) -> list[str] | None:
        """Returns None if the outputs come out otherwise, and else all that it looked at, as far as that is known."""
        dates = {path: os.lstat(path) for path in generator.outputs}
        contents = list(map(_content, generator.outputs))
        script = f"cd {shlex.quote(generator.folder)}; /bin/sh -c {shlex.quote(generator.command)}"
        worked, trace = self._traced(script, tests=True)
        if not worked and strace_command(self._file):  # It may be one that refuses to be traced.
            with scratch_folder() as scratch:
                worked = not self._run(script, scratch / "log", ()).code
        if not worked or list(map(_content, generator.outputs)) != contents:
            return None
        for path, status in dates.items():
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)
        seen = self._within(trace.programs | trace.read | trace.tested | trace.sought) if trace else []
        listed = [f"{folder}/" for folder in self._within(trace.listed)] if trace else []
        return seen and [*seen, *listed, *generator.outputs]

    def _traced(self, script: str | None, *, tests: bool) -> tuple[bool, Trace | None]:
        with scratch_folder() as scratch:
            started, log = time.time_ns(), scratch / "trace"
            worked = not self._run(script, scratch / "log", strace_command(log, fast=True, tests=tests)).code
            check_space(scratch)
            trace = read_trace(log, started) if worked else None
        return worked, trace if trace and not trace.has_peer else None

    def _within(self, paths: Iterable[Path]) -> list[str]:
        """Returns the paths in the build's folder, both as they were named and without their links."""
        spellings = {spell(path) for path in paths for spell in (os.path.normpath, os.path.realpath)}
        return sorted(path for path in map(str, spellings) if path.startswith(f"{self._folder}/"))

    def _keep(self, entries: dict[str, Any]) -> None:
        self._known |= entries
        self._file.write_text(json.dumps(self._known))


def _key(generator: Generator) -> str:
    return cache_key(ascii(generator))


def _content(path: str) -> str:
    return file_digest(Path(path), None, NO_CACHE)


def _stamp(path: str) -> str | None:
    """Returns what changes with a file, or with the names in a folder that ends in a slash. It survives a copy."""
    try:
        if path.endswith("/"):
            return cache_key(ascii(sorted(entry.name for entry in Path(path).iterdir())))
        status = Path(path).stat()
    except OSError:
        return None
    return "folder" if stat.S_ISDIR(status.st_mode) else f"{status.st_mtime_ns} {status.st_size}"
