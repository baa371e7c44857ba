"""Hashes of the compiler's source, which say when an earlier result still holds."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable
from typing import NamedTuple

import numpy as np

Sources = Mapping[str, bytes]
"""Contents, by path within the compiler's folder."""

_SUFFIXES = (".py", ".toml", ".txt", ".json", ".csv")
_DEFAULT_PIPELINE = "pipeline.toml"
_BACK_END = "back_end.py"

_KNOB_DEFAULT = re.compile(rb'(\bKnob\(\s*"[\w.]+",\s*)(?:(?P<int>[\d_]+)|(?P<bool>True|False)|(?P<str>"[\w-]*"))(?=,)')
_READS_A_DEFAULT = re.compile(rb"\b[A-Z][A-Z0-9_]+\.default\b")
_RELATIVE_IMPORT = re.compile(rb"^[ \t]*from (\.+)([\w.]*) import (\((?:[^)#]|#.*)*+\)|.*)", re.MULTILINE)


class Fingerprints(NamedTuple):
    whole: str
    without_defaults: str
    """A configuration gives every knob and pass, so under one, the defaults decide nothing."""
    back_end: str
    """Likewise, of the files that turn optimised IR into machine code."""


@cache
def own_fingerprints() -> Fingerprints:
    return fingerprints_of(read_sources(resources.files(__package__)))


def read_sources(folder: Traversable) -> dict[str, bytes]:
    def walk(folder: Traversable, prefix: str) -> Iterator[tuple[str, bytes]]:
        for item in folder.iterdir():
            if item.is_dir():
                yield from walk(item, f"{prefix}{item.name}/")
            elif item.name.endswith(_SUFFIXES) and item.is_file():
                yield prefix + item.name, item.read_bytes()

    return dict(walk(folder, ""))


def fingerprints_of(sources: Sources) -> Fingerprints:
    code = _without_defaults(sources)
    imported = _imported_by(_BACK_END, code)
    back_end = {path: text for path, text in code.items() if path in imported or not path.endswith(".py")}
    return Fingerprints(_digest(sources), _digest(code), _digest(back_end))


def _digest(sources: Sources) -> str:
    """NumPy counts as source, since it folds the constants and seeds the verifier's inputs."""
    digest = hashlib.sha256(np.__version__.encode())
    for path, text in sorted(sources.items()):
        digest.update(f"\0{path}\0{len(text)}\0".encode() + text)
    return digest.hexdigest()[:32]


def _without_defaults(sources: Sources) -> Sources:
    """Each knob's default gives way to its type, unless some code reads a default for itself."""
    kept = {path: text for path, text in sources.items() if path != _DEFAULT_PIPELINE}
    if any(b".default" in text and _READS_A_DEFAULT.search(text) for text in kept.values()):
        return kept
    return {
        path: _KNOB_DEFAULT.sub(lambda knob: knob[1] + str(knob.lastgroup).encode(), text) if b"Knob(" in text else text
        for path, text in kept.items()
    }


def _imported_by(root: str, sources: Sources) -> set[str]:
    """The files whose names `root` can reach. A package's `__init__.py` counts only where something is taken from it.

    The compiler runs under more than one name, so it can import itself only by relative imports.
    """
    found, pending = set(), [root]
    while pending:
        path = pending.pop()
        if path in sources and path not in found:
            found.add(path)
            if b"import_module" in sources[path]:  # It finds the modules of its own folder by itself.
                pending += [other for other in sources if other.startswith(path.removesuffix(path.split("/")[-1]))]
            for dots, module, names in _RELATIVE_IMPORT.findall(sources[path]):
                base = [*path.split("/")[: -len(dots)], *filter(None, module.decode().split("."))]
                for name in re.findall(r"\w+|\*", re.sub(r"#.*|\bas \w+", "", names.decode(errors="replace"))):
                    pending += _files_of([*base, name], sources) or _files_of(base, sources)
    return found


def _files_of(module: list[str], sources: Sources) -> list[str]:
    return [path for path in ("/".join(module) + ".py", "/".join([*module, "__init__.py"])) if path in sources]
