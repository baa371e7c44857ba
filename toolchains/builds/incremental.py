"""Builds on what Meson or CMake made of an earlier commit, and deletes all that they would not keep up to date.

They track commands, sources and headers. They miss a glob that matches other files, a changed default of a cached
option, a generated file that no rule makes any more, a new header that hides another, and a date in the future.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePath

from .checkouts import Changes
from .graphs import Ask, find_graphs

_C_FAMILY = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".inl")
_DOCUMENT = re.compile(r"(?:/README|\.md|\.rst)$")
_MACHINE_CODE = (b"\x7fELF", b"!<ar", b"\xcf\xfa\xed\xfe")
_PROBED_HEADER = re.compile(rb"__has_include(?:_next)?\s*\(\s*[\"<]([^\">\n]+)")


class IncrementalBuild:
    """One attempt in a build folder whose checkout has just changed. `run` runs the command, and says if it worked."""

    def __init__(self, folder: Path, changes: Changes, trusted_until: float, ask: Ask, run: Callable[[], bool]) -> None:
        self._folder, self._changes, self._ask, self._run = folder, changes, ask, run
        self._files = generated_files(folder, changes.tracked)
        self._graphs = find_graphs(self._files, ask)
        # These are dated in the future, or were written by a build that did not finish.
        self._untrusted = {path for path, status in self._files.items() if status.st_mtime > trusted_until}

    @property
    def is_possible(self) -> bool:
        return bool(self._graphs)

    def attempt(self, *, same_command: bool, same_configuration: bool) -> bool:
        """Builds, and returns whether that worked. If not, only a build from scratch can tell whose fault it is."""
        if not same_command:  # It may no longer ask for every program that the graph has.
            self._untrusted |= {path for path in self._files if not path.endswith(".o") and _is_machine_code(path)}
        if same_command and same_configuration and self._only_code_changed():
            outputs = self._outputs()
            # The command may make programs besides those in the graph, by rules that nothing checks.
            delete_files(path for path in self._files if path not in outputs and _is_machine_code(path))
            return self._run()
        return self._configure_afresh()

    def _only_code_changed(self) -> bool:
        managed = tuple(f"{graph.folder}/" for graph in self._graphs)
        return (
            not (self._changes.added_or_deleted or self._untrusted)
            and all(path.endswith(_C_FAMILY) for path in self._changes.edited)
            and all(path.startswith(managed) for path in self._files)
        )

    def _configure_afresh(self) -> bool:
        """Keeps only the graph's outputs and the generated headers, so the command configures as if for the first time.

        Which of those the new commit still makes is known only afterwards. If any is stale, it builds once more.
        """
        changes, before, objects = self._changes, self._files, self._objects()
        stale = {path.removesuffix(".d") for path in self._untrusted} | _affected(objects, changes.added_or_deleted)
        data = [path for path in changes.edited | changes.added_or_deleted if not path.endswith(_C_FAMILY)]
        data = [path for path in data if not _DOCUMENT.search(path)]
        for graph in self._graphs:
            stale |= graph.may_read_undeclared(data, str(self._folder / "source"))
        self._keep_reusable(objects, stale | self._untrusted)
        if not self._run():
            return False

        self._files = generated_files(self._folder, changes.tracked)
        self._graphs = find_graphs(self._files, self._ask)
        untouched = {path for path, now in self._files.items() if path in before and _same(before[path], now)}
        dead = untouched - self._outputs() - self._records() - self._configured()
        hidden = untouched & _affected(objects, dead | (before.keys() ^ self._files.keys()))
        if not hidden and all(path.removesuffix(".d") in objects for path in dead):
            delete_files(dead)  # An object that is not in the graph is not linked either.
            return True
        self._keep_reusable(self._objects(), dead | hidden)
        return self._run()

    def _keep_reusable(self, objects: dict[str, set[str]], stale: set[str]) -> None:
        reusable = (self._outputs() | self._records()).union(*objects.values()) - stale
        # Ninja's logs survive any interruption, and it checks each entry against the file.
        delete_files(path for path in self._files if path not in reusable and "/.ninja_" not in path)
        (self._folder / "build").mkdir(exist_ok=True)

    def _configured(self) -> set[str]:
        """Returns the headers that Meson would have written, had they changed. CMake always touches its own."""
        paths: set[str] = set()
        for graph in self._graphs:
            names = graph.configured_names()
            for name in set(names):
                found = [path for path in self._files if path.endswith(f"/{name}")]
                paths.update(found if len(found) == names.count(name) else ())
        return paths

    def _outputs(self) -> set[str]:
        return {path for graph in self._graphs for path in graph.outputs}

    def _records(self) -> set[str]:
        return {path for graph in self._graphs for path in graph.records}

    def _objects(self) -> dict[str, set[str]]:
        return {path: read for graph in self._graphs for path, read in graph.objects().items()}


def generated_files(folder: Path, tracked: Collection[str]) -> dict[str, os.stat_result]:
    """Returns the files and links in the `source` and `build` folders that git does not track."""
    files, pending = {}, [str(top) for top in (folder / "source", folder / "build") if top.is_dir()]
    repository = str(folder / "source" / ".git")
    while pending:
        with os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending += [entry.path] if entry.path != repository else []
                elif entry.path not in tracked:
                    files[entry.path] = entry.stat(follow_symlinks=False)
    return files


def _affected(objects: dict[str, set[str]], added_or_deleted: Collection[str]) -> set[str]:
    """Returns the objects whose `#include` or `__has_include` may find another file, now that these came or went."""
    names = {PurePath(path).name for path in added_or_deleted}
    read = set().union(*objects.values()) if names else set()
    suspects = {path for path in read if PurePath(path).name in names or not names.isdisjoint(_probed_names(path))}
    return {path for path, own in objects.items() if not suspects.isdisjoint(own)}


def _probed_names(path: str) -> list[str]:
    text = Path(path).read_bytes() if Path(path).is_file() else b""
    return [PurePath(os.fsdecode(name)).name for name in _PROBED_HEADER.findall(text)]


def _same(before: os.stat_result, after: os.stat_result) -> bool:
    return (before.st_ino, before.st_ctime_ns) == (after.st_ino, after.st_ctime_ns)


def _is_machine_code(path: str) -> bool:
    if Path(path).is_symlink() or not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(4) in _MACHINE_CODE


def delete_files(paths: Iterable[str]) -> None:
    """Deletes the files, and the folders that this leaves empty."""
    for path in map(Path, paths):
        path.unlink(missing_ok=True)
        with suppress(OSError):
            os.removedirs(path.parent)
