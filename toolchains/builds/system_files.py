"""Notices when a header or library of the system's, which a project's builds have used, is upgraded.

Build tools miss that, because a package's files keep their old dates. A record holds each file's content hash from when
a build first used it. So it can grow with every build, and yet says nothing until one of those files changes.
"""

import json
import os
import re
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...compiler.cache import Cache, cache_key
from ..binaries import file_digest, file_stamp
from .graphs import Ask, find_graphs

_LIST_LIBRARIES = "find . -type f -perm -u+x -size +4k ! -path '*/CMakeFiles/*' -print0 | xargs -0 ldd || true"


class SystemRecord:
    def __init__(self, file: Path, cache: Cache) -> None:
        self._file, self._cache = file, cache

    def upgrades(self) -> str:
        """Returns a hash of the recorded files that have changed, or "" if none has."""
        changed = {}
        for path, (stamp, digest) in self._read().items():
            now = file_stamp(real := Path(os.path.realpath(path)))
            if list(now or ()) != stamp and (current := file_digest(real, now, self._cache)) != digest:
                changed[path] = current
        return cache_key(changed) if changed else ""

    def add(self, paths: Iterable[str], unchanged_since_ns: int) -> None:
        """Adds files, but for those that the build itself wrote."""
        new = {}
        for path in set(paths).difference(self._read()):
            stamp = file_stamp(real := Path(os.path.realpath(path)))
            if stamp and stamp[-1] < unchanged_since_ns and real.is_file():
                new[path] = (stamp, file_digest(real, stamp, Cache(None)))
        self._extend(new)

    def adopt(self, other: "SystemRecord") -> None:
        self._extend(other._read())

    def adopt_reported(self, reported: Mapping[str, tuple[str, int]]) -> None:
        """Adds this host's copies of files that another host used, given their hashes there and the time of each.

        A copy that is older may differ from that host's, and has still not been upgraded.
        """
        new: dict[str, Any] = {}
        for path in filter(os.path.isfile, reported.keys() - self._read().keys() if reported else ()):
            digest, reported_ns = reported[path]
            stamp = file_stamp(real := Path(os.path.realpath(path)))
            is_older = stamp and stamp[-1] < reported_ns
            new[path] = (stamp, file_digest(real, stamp, Cache(None))) if is_older else ([], digest)
        self._extend(new)

    def digests(self) -> dict[str, str]:
        return {path: digest for path, (_, digest) in self._read().items()}

    def _extend(self, entries: Mapping[str, Any]) -> None:
        if entries and entries.keys() - (known := self._read()).keys():
            with suppress(OSError):  # A server may have the project read-only.
                (unfinished := self._file.with_suffix(f".{uuid.uuid4().hex}")).write_text(
                    json.dumps({**entries, **known})
                )
                unfinished.replace(self._file)

    def _read(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._file.read_text()))
        except (OSError, ValueError):
            return {}


def system_files(folder: Path, ask: Ask) -> set[str]:
    """Returns what a build's programs load, and what Meson or CMake know it to have read, outside its folder."""
    files = set(os.fsdecode((folder / "files").read_bytes()).split("\0"))
    used = {path for graph in find_graphs(files, ask) for path in graph.absolute_inputs()}
    used.update(re.findall(r" => (/.+) \(0x", ask(_LIST_LIBRARIES, folder / "build") or ""))
    return {path for path in used if not Path(os.path.normpath(path)).is_relative_to(folder)}
