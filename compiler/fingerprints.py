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

_DEFAULT_PIPELINE = "pipeline.toml"
_BACK_END = "back_end.py"
# They call the back end and keep its code. What else they import runs before it.
_BACK_END_CALLERS = ("driver.py", "cache.py")
# These make configurations and hand them on, or else have no knobs and mean a switch's default.
_NEVER_DECIDE_BY_A_DEFAULT = ("knobs.py", "pipeline.py", "driver.py", "history.py", "fingerprints.py", "frontends/")

# What Python, editors and `patch` leave behind.
_LITTER = re.compile(r"[.#].*|__pycache__|.*(?:~|\.pyc|\.orig|\.rej|\.bak)")
_KNOB_DEFAULT = re.compile(rb'(\bKnob\(\s*"[\w.]+",\s*)(?:(?P<int>[\d_]+)|(?P<bool>True|False)|(?P<str>"[\w-]*"))(?=,)')
_READS_A_DEFAULT = re.compile(rb"\.default\b|Knobs\(")
_RELATIVE_IMPORT = re.compile(rb"from +(\.+)([\w.]*) +import *(\((?:[^)#]|#.*)*+\)|.*)")
_UNFOLLOWED_IMPORTS = (b"from shaderdelta", b"import shaderdelta", b"from compiler", b"import compiler", b"__import__")


class Fingerprints(NamedTuple):
    whole: str
    without_defaults: str
    """A configuration gives every knob and pass, so under one, the defaults decide nothing."""
    back_end: str
    """Likewise, of the files that turn optimised IR into machine code."""


@cache
def own_fingerprints() -> Fingerprints:
    return fingerprints_of(own_sources())


@cache
def own_sources() -> Sources:
    """As they were when first asked for."""
    return read_sources(resources.files(__package__))


def own_sources_have_changed() -> bool:
    return own_sources() != read_sources(resources.files(__package__))


def read_sources(folder: Traversable) -> dict[str, bytes]:
    def walk(folder: Traversable, prefix: str) -> Iterator[tuple[str, bytes]]:
        for item in folder.iterdir():
            if _LITTER.fullmatch(item.name):
                continue
            if item.is_dir():
                yield from walk(item, f"{prefix}{item.name}/")
            elif item.is_file():
                yield prefix + item.name, item.read_bytes()

    return dict(walk(folder, ""))


def fingerprints_of(sources: Sources) -> Fingerprints:
    code = _without_defaults(sources)
    used = {*_imported_by(_BACK_END, code), *_BACK_END_CALLERS}
    back_end = {path: text for path, text in code.items() if path in used or not path.endswith(".py")}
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
    deciding = (text for path, text in kept.items() if not path.startswith(_NEVER_DECIDE_BY_A_DEFAULT))
    if any(map(_READS_A_DEFAULT.search, deciding)):
        return kept
    return {
        path: _KNOB_DEFAULT.sub(lambda knob: knob[1] + str(knob.lastgroup).encode(), text) if b"Knob(" in text else text
        for path, text in kept.items()
    }


def _imported_by(root: str, sources: Sources) -> set[str]:
    """The files whose names `root` can reach. A package's `__init__.py` counts where something is taken from it."""
    found, pending = set(), [root]
    while pending:
        path = pending.pop()
        if path in sources and path not in found:
            found.add(path)
            pending += _imports_of(path, sources)
    return found


def _imports_of(path: str, sources: Sources) -> Iterator[str]:
    """Where in doubt, it gives too many."""
    text = sources[path].replace(b"\\\n", b" ")
    if any(words in text for words in _UNFOLLOWED_IMPORTS):
        yield from sources
    if b"import_module" in text:  # It finds the modules of its own folder by itself.
        yield from (other for other in sources if other.startswith(path.removesuffix(path.split("/")[-1])))
    for dots, module, names in _RELATIVE_IMPORT.findall(text):
        base = [*path.split("/")[: -len(dots)], *filter(None, module.decode().split("."))]
        yield from _files_of(base, sources)
        for name in re.findall(r"\w+", names.decode(errors="replace")):
            yield from _files_of([*base, name], sources)


def _files_of(module: list[str], sources: Sources) -> list[str]:
    return [path for path in ("/".join(module) + ".py", "/".join([*module, "__init__.py"])) if path in sources]
