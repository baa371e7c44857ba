"""Spares the compiles of a build whose compiler is identical to an earlier build's.

Each call is traced. Its results hold while the files that it read have the same content, and while the build and its
source have the same names in them, since a compiler may also look for a file that is not there.
"""

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from ...compiler.cache import Cache, cache_key
from ...corpus import Shader
from ..binaries import file_digest, file_stamp
from ..builds.graphs import holds_objects
from ..tracing import Trace, system_program
from .outputs import Program

_MAX_LISTS = 8  # Of the files that some call read. Most compilers have one or two.


class CallReads:
    """Gathers what a `Caller`'s calls read."""

    def __init__(self, is_traced: bool) -> None:
        self.is_traced = is_traced
        self.paths: set[str] = set()

    def check_call(self, trace: Trace | None) -> None:
        if trace is None or trace.has_peer:
            self.is_traced = False
        else:
            self.paths.update(map(str, trace.programs | trace.read | (trace.tested - trace.written - trace.appended)))

    def check_unchanged(self) -> None:
        """Does nothing, since a build is locked while it is used."""


class EarlierResults:
    """The cached programs of one build's commands, which `identity` describes."""

    def __init__(self, cache: Cache, folders: Mapping[str, Path], identity: object) -> None:
        self._cache, self._folders, self._identity = cache, folders, identity
        self._is_traced = bool(system_program("strace"))

    def programs(
        self,
        shaders: Sequence[Shader],
        request: object,
        compile: Callable[[list[Shader], CallReads], list[list[Program]]],
    ) -> list[list[Program]]:
        """Returns each shader's programs, and calls `compile` for those that are not known."""
        keys = [cache_key(request, shader.name, shader.content_hash) for shader in shaders]
        found: dict[str, list[Program]] = {}
        for paths in (lists := self._cache.get(self._lists_key) or []):
            compiler = len(found) < len(keys) and self._digest(paths)
            for key in set(keys).difference(found) if compiler else ():
                if cached := self._cache.get(cache_key(compiler, key)):
                    found[key] = [program | {"cached": True, "seconds": None} for program in cached]
        if missing := {key: shader for key, shader in zip(keys, shaders, strict=True) if key not in found}:
            reads, started = CallReads(self._is_traced), time.time_ns()
            compiled = dict(zip(missing, compile(list(missing.values()), reads), strict=True))
            self._is_traced &= reads.is_traced
            if reads.is_traced and reads.paths and (compiler := self._digest(reads.paths, started)):
                self._keep(compiler, compiled)
                others = (paths for paths in lists if set(paths) != reads.paths)
                self._cache.put(self._lists_key, [sorted(reads.paths), *others][:_MAX_LISTS])
            found |= compiled
        return [found[key] for key in keys]

    def _keep(self, compiler: str, compiled: Mapping[str, list[Program]]) -> None:
        for key, programs in compiled.items():
            if programs and all(program["status"] == "ok" for program in programs):
                self._cache.put(cache_key(compiler, key), programs)

    def _digest(self, paths: Iterable[str], unchanged_since_ns: int | None = None) -> str | None:
        """Hashes the files, or returns None if one is gone or is newer than that."""
        digests = {}
        for path in paths:
            stamp = file_stamp(real := Path(os.path.realpath(path)))
            if not stamp or (unchanged_since_ns and stamp[-1] >= unchanged_since_ns):
                return None
            digests[path] = file_digest(real, stamp, self._cache)
        return cache_key(self._lists_key, self._names, digests)

    @cached_property
    def _lists_key(self) -> str:
        return cache_key("files read", self._identity, {name: str(path) for name, path in self._folders.items()})

    @cached_property
    def _names(self) -> str:
        """Hashes the names in the folders, without the objects that a kept build lacks."""
        names = hashlib.sha256()
        for top in self._folders.values():
            for parent, folders, files in os.walk(top):
                folders[:] = sorted(name for name in folders if name != ".git" and not holds_objects(name))
                names.update(os.fsencode("\0".join([parent, *folders, *sorted(files), ""])))
        return names.hexdigest()
