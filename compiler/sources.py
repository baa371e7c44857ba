"""Reads the compiler's own source files. It imports no other part of the compiler, so it can run before they load."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable

Sources = Mapping[str, bytes]
"""Contents, by path within the compiler's folder."""

# What Python, editors and `patch` leave behind.
_IGNORED_PREFIXES = (".", "#", "__pycache__")
_IGNORED_SUFFIXES = ("~", ".pyc", ".orig", ".rej", ".bak")


@cache
def own_sources() -> Sources:
    """Returns the sources as they were at the first call."""
    return read_sources(resources.files(__package__))


def own_sources_have_changed() -> bool:
    return own_sources() != read_sources(resources.files(__package__))


def read_sources(folder: Traversable) -> dict[str, bytes]:
    def walk(folder: Traversable, prefix: str) -> Iterator[tuple[str, bytes]]:
        for item in folder.iterdir():
            if item.name.startswith(_IGNORED_PREFIXES) or item.name.endswith(_IGNORED_SUFFIXES):
                continue
            if item.is_dir():
                yield from walk(item, f"{prefix}{item.name}/")
            elif item.is_file():
                yield prefix + item.name, item.read_bytes()

    return dict(walk(folder, ""))
