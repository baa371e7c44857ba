"""Keeps copies of a folder's earlier builds, so that going back to one builds nothing.

A build holds its own absolute paths, so a copy works only where it was made. It is therefore swapped in, by renaming,
while the tree that is built on waits beside it with its dates untouched:

    1/{source,build,files,state}    the build in use
      kept/working/                 the tree with the objects, while a copy is in use
      kept/<key>/                   a copy, without objects. What did not change is a hard link to the copy before.
      kept/latest                   which files of the working tree the latest copy was made from
"""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .builder import State, delete_folder, is_intact
from .graphs import holds_objects

MAX_KEPT_BUILDS = 32

PARTS = ("source", "build", "files", "state")  # Without the last, a folder holds no build.
_WORKING = "working"


class KeptBuilds:
    """The builds that are kept for one folder. All but `has` need its exclusive lock."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._kept = folder, folder / "kept"

    def has(self, key: str) -> bool:
        return self._find(key, with_objects=False) is not None

    def swap_in(self, key: str, with_objects: bool) -> bool:
        """Puts a kept build in the folder, and returns whether there was one that is whole."""
        if (found := self._find(key, with_objects)) is None:
            return False
        self._replace_by(found)
        return is_intact(self._folder)

    def make_room(self, max_bytes: int) -> None:
        """Puts the working tree in the folder, and copies its build, which is about to be overwritten."""
        working = self._kept / _WORKING
        if working.exists() or State.read(self._folder).is_copy:
            self._replace_by(working)
        state = State.read(self._folder)
        if max_bytes and state.is_built and is_intact(self._folder) and not self.has(str(state.key)):
            with suppress(OSError):  # The copy has no state yet, so it is deleted below.
                self._copy(state, max_bytes)
        copies = {folder for folder in self._kept.glob("*") if folder.is_dir()}
        whole = sorted((copy for copy in copies if State.read(copy).is_built), key=os.path.getmtime, reverse=True)
        for copy in copies.difference(within_limit(whole, max_bytes)):
            delete_folder(copy)

    def _find(self, key: str, with_objects: bool) -> Path | None:
        for name in [_WORKING] if with_objects else [_WORKING, key]:
            if (state := State.read(self._kept / name)).key == key and state.is_built:
                return self._kept / name
        return None

    def _replace_by(self, other: Path) -> None:
        """Puts away what the folder holds, and moves another build in. A crash midway loses only those two."""
        state, working = State.read(self._folder), self._kept / _WORKING
        if state.is_copy and is_intact(self._folder):
            _move(self._folder, self._kept / str(state.key))
        elif not state.is_copy and not working.exists():
            _move(self._folder, working)
        _move(other, self._folder)
        delete_folder(other)

    def _copy(self, state: State, max_bytes: int) -> None:
        entries = {path: (self._folder / path).lstat() for path in _paths_without_objects(self._folder)}
        # No program can set the time of a file's last change back, unlike that of its last modification.
        stamps = {path: [status.st_ino, status.st_ctime_ns] for path, status in entries.items()}
        latest, shared = self._latest_copy(stamps)
        new_bytes = sum(status.st_size for path, status in entries.items() if path not in shared)
        all_bytes = sum(status.st_size for status in entries.values())
        if all_bytes > max_bytes or new_bytes > shutil.disk_usage(self._folder).free // 2:
            return
        copy = self._kept / str(state.key)
        delete_folder(copy)
        copy.mkdir(parents=True)
        for path in entries:
            if path.endswith("/"):
                (copy / path).mkdir()
                continue
            if path in shared:
                with suppress(OSError):
                    os.link(f"{latest}/{path}", f"{copy}/{path}", follow_symlinks=False)
                    continue
            shutil.copy2(self._folder / path, copy / path, follow_symlinks=False)
        listed = (self._folder / "files").read_bytes().split(b"\0")
        copied = {os.fsencode(f"{self._folder}/{path.removesuffix('/')}") for path in entries}
        (copy / "files").write_bytes(b"\0".join(path for path in listed if path in copied))
        (self._kept / "latest").write_text(json.dumps([copy.name, stamps]))
        replace(state, settings=None, is_copy=True).write(copy)

    def _latest_copy(self, stamps: dict[str, list[int]]) -> tuple[Path, set[str]]:
        """Returns the latest copy, and the files that have not changed since it was made."""
        try:
            name, earlier = json.loads((self._kept / "latest").read_text())
        except (OSError, ValueError):
            return self._kept, set()
        is_whole = State.read(self._kept / name).is_built
        return self._kept / name, {path for path, stamp in stamps.items() if is_whole and earlier.get(path) == stamp}


def within_limit(folders: Sequence[Path], max_bytes: int) -> list[Path]:
    """Returns the first folders that together fit the limit. `du` counts a file with several links once."""
    if not (folders := folders[:MAX_KEPT_BUILDS]):
        return []
    listing = subprocess.run(["du", "-sk", *folders], capture_output=True, check=False).stdout
    fitting = []
    for line in listing.splitlines():
        kibibytes, _, folder = os.fsdecode(line).partition("\t")
        if (max_bytes := max_bytes - (int(kibibytes) << 10)) >= 0:
            fitting.append(Path(folder))
    return fitting


def _paths_without_objects(folder: Path) -> Iterator[str]:
    """Yields each path of a build, relative to `folder`. A folder ends in a slash, and comes before what it holds."""
    pending = ["source/", "build/"]
    for parent in pending:
        yield parent
        with os.scandir(folder / parent) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield parent + entry.name
                elif not (parent.startswith("build/") and holds_objects(entry.name)):
                    pending.append(f"{parent}{entry.name}/")


def _move(source: Path, destination: Path) -> None:
    """Moves a build. The state goes away first and arrives last."""
    destination.mkdir(parents=True, exist_ok=True)
    (destination / "state").unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        (source / "state").rename(destination / "state.new")
    for part in PARTS[:-1]:
        delete_folder(destination / part)
        with suppress(FileNotFoundError):
            (source / part).rename(destination / part)
    with suppress(FileNotFoundError):
        (destination / "state.new").rename(destination / "state")
