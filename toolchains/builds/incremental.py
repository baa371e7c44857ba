"""Builds on what Meson or CMake made of an earlier commit, and deletes all that they would not keep up to date.

They track commands, sources and headers. They miss a glob that matches other files, a changed default of a cached
option, a generated file that no rule makes any more, a new header that hides another, a date in the future, and an
input that is not declared.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePath

from .checkouts import Changes
from .graphs import Ask, Generator, find_graphs
from .undeclared import UndeclaredInputs

_C_FAMILY = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".inl")
_MACHINE_CODE = (b"\x7fELF", b"!<ar", b"\xcf\xfa\xed\xfe")
_PROBED_HEADER = re.compile(rb"__has_include(?:_next)?\s*\(\s*[\"<]([^\">\n]+)")

_Dates = dict[str, tuple[int, int]]


class IncrementalBuild:
    """One attempt in a build folder whose checkout has just changed. `run` runs the command, and says if it worked."""

    def __init__(
        self,
        folder: Path,
        changes: Changes,
        trusted_until: float,
        ask: Ask,
        run: Callable[[], bool],
        undeclared: UndeclaredInputs,
    ) -> None:
        self._folder, self._changes, self._ask, self._run = folder, changes, ask, run
        self._undeclared = undeclared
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
        before = _dates(self._files)
        keeps_configuration = same_command and same_configuration and self._only_code_changed()
        is_built = self._build_as_configured() if keeps_configuration else self._configure_afresh()
        return is_built and self._remake_stale_outputs(before)

    def _build_as_configured(self) -> bool:
        if not self._run_again():
            return False
        read = self._undeclared.read_while_configuring(self._graphs)
        if read is not None and read.isdisjoint(self._changes.edited):
            return True
        self._list_files()
        return self._configure_afresh()

    def _remake_stale_outputs(self, before: _Dates) -> bool:
        """Builds again while a generator that the build left alone would now make something else."""
        generators = {generator for graph in self._graphs for generator in graph.generators()}
        remade: set[Generator] = set()
        while generators:
            now = self._list_files()
            untouched = [
                generator
                for generator in generators - remade
                if all(map(os.path.lexists, generator.outputs))
                and all(before.get(path) == now.get(path) for path in generator.outputs)
            ]
            stale = self._undeclared.stale_generators(untouched)
            delete_files(path for generator in stale for path in generator.outputs if path in now)
            # A generator may also write files that it does not declare.
            if (before := self._list_files()) == now and not stale:
                break
            if not self._run_again():
                return False
            if not stale:
                break
            remade.update(stale)
        return True

    def _run_again(self) -> bool:
        outputs = self._outputs()
        # The command may make programs besides those in the graph, by rules that nothing checks.
        delete_files(path for path in self._files if path not in outputs and _is_machine_code(path))
        return self._run()

    def _list_files(self) -> _Dates:
        self._files = generated_files(self._folder, self._changes.tracked)
        return _dates(self._files)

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
        self._keep_reusable(objects, stale | self._untrusted)
        if not self._run():
            return False

        self._list_files()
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


def _dates(files: dict[str, os.stat_result]) -> _Dates:
    return {path: (status.st_mtime_ns, status.st_size) for path, status in files.items()}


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
