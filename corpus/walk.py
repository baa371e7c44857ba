"""Lists the files that a set of arguments reaches, each once."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ..support.errors import InputError, unknown_name
from .files import format_of, path_text


@dataclass(frozen=True, slots=True)
class Found:
    """A file, or a folder that could not be listed. Its paths are text, which takes less memory than a `Path`."""

    name: str  # As reached from the argument.
    location: str
    real: str
    named_by_user: bool

    @property
    def path(self) -> Path:
        return Path(self.location)


def walk(arguments: Iterable[Path], base: Path, also_wanted: Callable[[Path], bool]) -> list[Found]:
    """Follows links last, so that a file that is also reached without one keeps its own name."""
    pending = deque(_argument(name, base) for name in arguments)
    links: deque[Found] = deque()
    named = {found.real for found in pending}
    seen: set[str] = set()
    files = []
    while pending or links:
        found = (pending or links).popleft()
        if found.real in seen:
            continue
        seen.add(found.real)
        try:
            with os.scandir(found.location) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            files.append(found)
            continue
        inside, name, folder = [], Path(found.name), Path(found.real)
        for entry in (entry for entry in entries if _is_wanted(entry, also_wanted)):
            real = os.path.realpath(entry) if entry.is_symlink() else str(folder / entry.name)
            child = Found(str(name / entry.name), entry.path, real, real in named)
            if not entry.is_symlink():
                inside.append(child)
            elif not folder.is_relative_to(real):  # A link to a folder above would pull in all its neighbours.
                links.append(child)
        pending.extendleft(reversed(inside))
    return files


def _is_wanted(entry: os.DirEntry[str], also_wanted: Callable[[Path], bool]) -> bool:
    if entry.name.startswith("."):
        return False
    name = Path(entry.name)
    return format_of(name) is not None or also_wanted(name) or os.path.isdir(entry)  # noqa: PTH112 (never raises)


def _argument(name: Path, base: Path) -> Found:
    path = base / os.path.expanduser(name)  # noqa: PTH111 (leaves an unknown ~user alone)
    try:
        path.lstat()
    except FileNotFoundError:
        try:
            neighbours = [path_text(name.parent / entry.name) for entry in path.parent.iterdir()]
        except OSError:
            neighbours = []
        raise unknown_name("file or folder", path_text(name), neighbours) from None
    except OSError as error:
        raise InputError(f"{path_text(name)}: {error.strerror}") from error
    return Found(str(name), str(path), os.path.realpath(path), named_by_user=True)
