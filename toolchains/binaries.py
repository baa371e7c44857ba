"""Identifies an installed compiler by the content of its files, since a build changes while its version stays."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.resources import files
from itertools import chain
from pathlib import Path

from ..compiler.cache import Cache, cache_key
from .faults import Stopped, check_space, scratch_folder
from .interface import CompilerChangedError
from .processes import Finished, Runner
from .tracing import REFUSES_TRACING, Trace, read_trace, strace_command, system_program

# A file that changed more recently could change again within the same tick of its file system's clock.
_SETTLED_NS = 2 * 10**9

_Stamp = tuple[int, ...] | None


class CompilerFiles:
    """The files of one compiler. `is_complete` is False where it may have more."""

    is_complete = True

    def __init__(self, name: str, paths: Iterable[Path], cache: Cache) -> None:
        self._name = name
        self._stamps: dict[Path, _Stamp] = {}
        self._real = self.watch(paths)
        # No folder is part of the digest, so hosts may keep the same compiler in different places.
        self.digest = cache_key(
            sorted((path.name, file_digest(path, self._stamps[path], cache)) for path in self._real)
        )

    def watch(self, paths: Iterable[Path]) -> set[Path]:
        """Adds files to those that must not change, and returns their real paths."""
        named = list(paths)
        for path in {*_real(named), *chain.from_iterable(map(_links_to, named))}:
            self._stamps.setdefault(path, file_stamp(path))
        return _real(named)

    def check_unchanged(self) -> None:
        """Raises CompilerChangedError if a file has changed, even if it was changed back."""
        for path, stamp in self._stamps.copy().items():
            if file_stamp(path) != stamp:
                raise self._changed(path)

    def _changed(self, cause: object) -> CompilerChangedError:
        return CompilerChangedError(f"{self._name} was changed while it was in use ({cause})")


class TracedCompiler(CompilerFiles):
    """The files that a compiler reads for a probe. Where `probe` cannot trace it, `guess` names some of them."""

    def __init__(
        self, name: str, probe: Callable[[], Trace | None], guess: Callable[[], list[Path]], cache: Cache
    ) -> None:
        self._cache, self._probe = cache, probe
        trace = probe()
        if trace and trace.written:
            trace = probe()  # The first call may have built the compiler, or made a file that later ones read.
        super().__init__(name, trace.inputs() if trace else guess(), cache)
        self._probed = trace
        self._incomplete_key = cache_key("reads more than for its probe", self.digest)
        self.is_traced = trace is not None and not trace.has_peer
        self.is_complete = self.is_traced and not cache.get(self._incomplete_key)

    def check_call(self, trace: Trace | None) -> None:
        """Takes note of what a real call read. Raises CompilerChangedError unless it ran the probed compiler."""
        self.check_unchanged()
        if trace is None or trace.has_peer or self._probed is None:
            self.is_traced = False
        elif _real(inputs := trace.inputs() - self._probed.written - self._probed.appended) <= self._real:
            return
        elif unknown := _real(inputs) - self._stamps.copy().keys():
            # Either this shader reached more of the compiler, or another one now comes first on some search path.
            again = self._probe()
            if again and CompilerFiles(self._name, again.inputs(), self._cache).digest != self.digest:
                raise self._changed(min(unknown))
            self.watch(inputs)
        self.is_complete = False
        self._cache.put(self._incomplete_key, True)


class Programs(TracedCompiler):
    """Installed programs that we run ourselves. Each call of a wrapper is traced, since it may run anything."""

    def __init__(self, name: str, probes: Sequence[Sequence[str]], runner: Runner, cache: Cache) -> None:
        self._probes, self._runner = probes, runner
        self._found = {probe[0]: shutil.which(probe[0]) for probe in probes}
        paths = [Path(path) for path in self._found.values() if path]
        super().__init__(name, self._trace_probes, lambda: [*paths, *linked_libraries(paths, runner)], cache)
        runs_alone = _real(self._probed.programs) == _real(paths) if self._probed else system_program("ldd")
        if runs_alone and not any(map(is_script, paths)):
            self.is_complete, self.is_traced = not (self._probed and self._probed.has_peer), False

    def run(self, command: Sequence[str], cwd: Path | None = None, *, input: bytes = b"") -> Finished:
        """Runs one of the programs, as `Runner.run` does."""
        try:
            if not self.is_traced:
                return self._runner.run(command, cwd, input=input)
            with scratch_folder() as scratch:
                started, log = time.time_ns(), scratch / "trace"
                result = self._runner.run(command, cwd, input=input, tracer=strace_command(log, fast=True))
                check_space(scratch)
                self.check_call(read_trace(log, started))
                return result
        finally:
            self.check_unchanged()

    def check_unchanged(self) -> None:
        super().check_unchanged()
        for program, path in self._found.items():
            if shutil.which(program) != path:
                raise self._changed(program)

    def _trace_probes(self) -> Trace | None:
        with scratch_folder() as scratch:
            started, log = time.time_ns(), scratch / "trace"
            for probe in self._probes if (tracer := strace_command(log)) else ():
                if REFUSES_TRACING.search(ask(self._runner, probe, tracer)):
                    return None
            check_space(scratch)
            return read_trace(log, started)


def linked_libraries(paths: Iterable[Path], runner: Runner) -> list[Path]:
    listing = ask(runner, [system_program("ldd") or "ldd", *map(str, paths)])
    return list(map(Path, re.findall(r" => (/.+) \(0x", listing)))


def is_script(program: Path) -> bool:
    try:
        with program.open("rb") as file:
            return file.read(2) == b"#!"
    except OSError:
        return False


def ask(runner: Runner, command: Sequence[str], tracer: Sequence[str] = ()) -> str:
    """Returns all that a program prints when it is given no input."""
    try:
        result = runner.run(command, tracer=tracer)
    except Stopped as stopped:
        raise stopped.as_error("while starting, ") from None
    return (result.stdout + result.stderr).decode(errors="replace")


def source_digest(package: str) -> str:
    """Returns a hash of an adapter's own code, which decides its results as much as the compiler does."""
    sources = sorted((file for file in files(package).iterdir() if file.name.endswith(".py")), key=str)
    return cache_key([file.read_text(encoding="utf-8") for file in sources])


def _real(paths: Iterable[Path]) -> set[Path]:
    return {Path(os.path.realpath(path)) for path in paths}


def _links_to(path: Path, depth: int = 0) -> Iterator[Path]:
    """Yields the symbolic links on the way to a file."""
    for part in (path, *path.parents):
        if depth < 10 and os.path.islink(part):  # noqa: PTH114 (Path.is_symlink raises on some errors)
            yield part
            yield from _links_to(part.parent / part.readlink(), depth + 1)


def file_stamp(path: Path) -> _Stamp:
    """Returns what any write changes. Unlike the modification time, no program can set the last one back."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def file_digest(path: Path, stamp: _Stamp, cache: Cache) -> str:
    """Returns the hash of a file's content, which the cache knows for as long as the stamp stays."""
    key = cache_key("digest", str(path), stamp)
    if digest := cache.get(key):
        return str(digest)
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return str(stamp)  # A program may be executable and not readable.
    if stamp and stamp[-1] < time.time_ns() - _SETTLED_NS:
        cache.put(key, digest)
    return digest
