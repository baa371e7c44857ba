"""Stores the source of a commit's compiler, and unpacks it on whichever host needs it.

Unpacked sources are shared by a user's processes, under one folder in the temporary directory. So a process that is
killed leaves nothing of its own behind, and Python's bytecode outlives each compiler process. A source is locked while
it is in use, which also tells systemd's cleaner to leave it alone.
"""

import fcntl
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ...toolchains import ToolchainError
from ..storage import blobs
from ..storage.database import Database
from ..storage.schema import Blob

COMPILER_FOLDER = "compiler"

_PREFIX = "shaderdelta-sources-"
_UNPACKED_PATH = re.compile(rf"""(?<![^\s"'(])/[^\s"']*{_PREFIX}\w+/\w+/""")
_MAX_KEPT = 16


def store_source(database: Database, files: Mapping[str, bytes]) -> str:
    """Stores each file as a blob, since a commit changes few of them, and returns the blob that lists them."""
    hashes = {name: blobs.content_hash(data) for name, data in files.items()}
    listing = blobs.canonical_json(hashes)
    source = blobs.content_hash(listing)
    with database.write() as session:
        blobs.put(session, Blob, {source: listing} | {hashes[name]: data for name, data in files.items()})
    return source


@contextmanager
def unpacked_source(database: Database, source: str) -> Iterator[Path]:
    """Yields a folder that has the source in COMPILER_FOLDER, and that stays until the block ends."""
    with ExitStack() as stack:
        root = _shared_root() or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=_PREFIX)))
        folder = root.resolve() / source
        while not stack.enter_context(_locked(folder, fcntl.LOCK_SH)):
            folder.mkdir(exist_ok=True)
        os.utime(folder)
        _unpack(database, source, folder / COMPILER_FOLDER)
        _delete_oldest(root)
        yield folder


def without_source_paths(error: str) -> str:
    """Removes the folder that a source was unpacked in from a traceback, so that a fault reads alike on any host."""
    return _UNPACKED_PATH.sub("", error) if _PREFIX in error else error


def _shared_root() -> Path | None:
    """Returns the folder for sources, or None where somebody else could write there, since what it holds is run."""
    root = Path(tempfile.gettempdir()) / f"{_PREFIX}{os.getuid()}"
    with suppress(OSError):
        root.mkdir(mode=0o700, exist_ok=True)
        found = root.lstat()
        if found.st_uid == os.getuid() and not found.st_mode & 0o077:
            return root
    return None


@contextmanager
def _locked(folder: Path, mode: int) -> Iterator[bool]:
    """Locks a folder, and yields whether that worked and the folder is still there."""
    with ExitStack() as stack:
        held = False
        with suppress(FileNotFoundError, BlockingIOError):
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, mode)
            held = os.path.samestat(os.fstat(descriptor), folder.stat())
        yield held


def _unpack(database: Database, source: str, folder: Path) -> None:
    """Writes the files that are not there: all at first, and later any that a cleaner took. Others may be at it too."""
    with database.read() as session:
        hashes: dict[str, str] = json.loads(blobs.get(session, Blob, [source])[source])
        absent = {name: each for name, each in hashes.items() if not (folder / name).is_file()}
        contents = blobs.get(session, Blob, set(absent.values()))
    others = list(folder.parent.parent.glob(f"*/{COMPILER_FOLDER}")) if absent else []
    for name, content_hash in absent.items():
        path = (folder / name).resolve()
        if not path.is_relative_to(folder):
            raise ToolchainError(f"the compiler's file {name} lies outside its folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        if not _link_compiled((other / name for other in others), path, contents[content_hash]):
            with tempfile.NamedTemporaryFile(dir=folder.parent, delete=False) as unfinished:
                unfinished.write(contents[content_hash])
            Path(unfinished.name).replace(path)


def _link_compiled(others: Iterable[Path], path: Path, content: bytes) -> bool:
    """Links a path to another source's file with this content, and to its bytecode. Returns whether there was one.

    An edit changes few files, and compiling the rest again would take longer than all else in a compiler's start.
    """
    bytecode = f"__pycache__/{path.stem}.{sys.implementation.cache_tag}.pyc"
    for other in others:
        with suppress(OSError):
            if (compiled := other.parent / bytecode).exists() and other.read_bytes() == content:
                path.hardlink_to(other)
                (path.parent / "__pycache__").mkdir(exist_ok=True)
                (path.parent / bytecode).hardlink_to(compiled)
                return True
    return False


def _delete_oldest(root: Path) -> None:
    with suppress(OSError):  # Another process may be deleting them too.
        for folder in sorted(root.iterdir(), key=lambda each: each.stat().st_mtime)[:-_MAX_KEPT]:
            with _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB) as unused:
                if unused:
                    shutil.rmtree(folder)
