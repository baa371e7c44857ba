"""Identifies installed programs by their content, since a developer's build changes while its version stays."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

from ..compiler.cache import Cache, cache_key
from .interface import ToolchainError
from .processes import Runner, Stopped

_Stamp = tuple[str, int, int]


class Binaries:
    """Programs or libraries, with those of LLVM that they load: most of such a compiler is in there."""

    def __init__(self, paths: Sequence[str], runner: Runner, cache: Cache) -> None:
        self._paths = [*paths, *_llvm_libraries(paths, runner)]
        self._stamps = _stamps(self._paths)
        self.digest = cache_key(sorted(_cached_digest(stamp, cache) for stamp in self._stamps))

    def check_unchanged(self) -> None:
        """What a rebuilt compiler gives must not be filed under the old one's digest."""
        if _stamps(self._paths) != self._stamps:
            raise ToolchainError(f"{self._paths[0]} was changed while it was in use. Run the command again.")


def source_digest(package: str) -> str:
    """An adapter's own code decides its results as much as the compiler does."""
    sources = sorted((file for file in files(package).iterdir() if file.name.endswith(".py")), key=str)
    return cache_key([file.read_text(encoding="utf-8") for file in sources])


def _llvm_libraries(paths: Sequence[str], runner: Runner) -> list[str]:
    try:
        listing = runner.run(["ldd", *paths]).stdout.decode(errors="replace")
    except Stopped as stopped:
        raise ToolchainError(str(stopped)) from None
    return sorted(set(re.findall(r"^\s*libLLVM\S* => (.+) \(0x", listing, re.M)))


def _stamps(paths: Iterable[str]) -> list[_Stamp]:
    try:
        return [(path, (status := Path(path).stat()).st_size, status.st_mtime_ns) for path in paths]
    except OSError as error:
        raise ToolchainError(f"{error.filename}: {error.strerror}") from error


def _cached_digest(stamp: _Stamp, cache: Cache) -> str:
    key = cache_key("digest", stamp)
    digest: str | None = cache.get(key)
    if digest is None:
        digest = _digest(stamp)
        cache.put(key, digest)
    return digest


@lru_cache(maxsize=1024)
def _digest(stamp: _Stamp) -> str:
    try:
        with Path(stamp[0]).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ToolchainError(f"{stamp[0]}: {error.strerror}") from error
