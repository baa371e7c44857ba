"""Reads what Meson and CMake know about a build: its outputs, and the files that each object was compiled from."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path

Ask = Callable[[str, Path], str | None]
"""Runs a command in a folder. Returns its output, or None if it fails."""

_CONFIGURATION_FILES = ("/CMakeCache.txt", "/meson-private/coredata.dat")
_NO_BUILD_STEPS = ("phony", "RERUN_CMAKE", "REGENERATE_BUILD")
_CUSTOM_STEP = re.compile(r"^build ((?:\$.|[^ :$])+).*: CUSTOM_COMMAND.*\n(?: .*\n)*", re.MULTILINE)
_PATH_IN_SOURCE = re.compile(r"(?<=/source)(?:/[^\s\"';&|<>]*|(?![\w.-]))")


class Graph(ABC):
    """The build graph in one folder. Paths are absolute."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.outputs: set[str] = set()  # The build tool remakes these whenever their command or an input changes.
        self.records: set[str] = set()  # It needs these to know when that is.

    @abstractmethod
    def objects(self) -> dict[str, set[str]]:
        """Maps each object file to the sources and headers that the compiler read for it."""

    def absolute_inputs(self) -> set[str]:
        """Returns at least those inputs that are named by an absolute path, as the system's are."""
        return set().union(*self.objects().values())

    def may_read_undeclared(self, changed: Collection[str], source: str) -> set[str]:
        """Returns the outputs of generators that may read one of the changed files without declaring it."""
        return set()

    def configured_names(self) -> list[str]:
        """Returns the names of the files that the configure step says it made."""
        log = Path(self.folder, "meson-logs/meson-log.txt")
        return re.findall(r"^Configuring (.+) using configuration$", _read(log), re.MULTILINE)

    def _absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.folder, path))  # noqa: PTH118  There are up to a million of them.


class NinjaGraph(Graph):
    def __init__(self, folder: str, ask: Ask) -> None:
        super().__init__(folder)
        self._ask = ask
        targets = [line.rpartition(": ") for line in self._tool("targets all")]
        self._targets = {self._absolute(path): rule for path, _, rule in targets}
        self.outputs = {path for path, rule in self._targets.items() if rule not in _NO_BUILD_STEPS}
        self.records = {self._absolute(".ninja_log"), self._absolute(".ninja_deps")}

    def objects(self) -> dict[str, set[str]]:
        objects: dict[str, set[str]] = {}
        absolute = cache(self._absolute)
        read: set[str] = set()
        for line in self._tool("deps"):
            if line.startswith(" "):
                read.add(absolute(line.lstrip()))
            elif line:
                read = objects.setdefault(self._absolute(line.rpartition(": #deps")[0]), set())
        return objects

    def absolute_inputs(self) -> set[str]:
        headers = self._tool("deps | awk '/^ +\\// && !seen[$0]++'")  # That spares us a million lines.
        return {line.lstrip() for line in [*headers, *self._tool("targets rule")] if line.lstrip().startswith("/")}

    def may_read_undeclared(self, changed: Collection[str], source: str) -> set[str]:
        """A script's imports and data lie beside it, so this takes the steps that name a file in the same folder."""
        declared = {*self._targets, *map(self._absolute, self._tool("targets rule"))}
        folders = {Path(path).parent for path in changed if path not in declared}
        outputs = set()
        for step in _CUSTOM_STEP.finditer(_read(Path(self.folder, "build.ninja")) if folders else ""):
            named = [Path(source + path) for path in _PATH_IN_SOURCE.findall(step[0])]
            if any((path if path.is_dir() else path.parent) in folders for path in named):
                outputs.add(self._absolute(re.sub(r"\$(.)", r"\1", step[1])))
        return outputs

    def _tool(self, tool: str) -> list[str]:
        return (self._ask(f"ninja -t {tool}", Path(self.folder)) or "").splitlines()


class MakefileGraph(Graph):
    """CMake's Makefiles, which record the flags and the headers of each target in a folder of its own."""

    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        targets = [Path(line) for line in _read(Path(folder, "CMakeFiles/TargetDirectories.txt")).splitlines()]
        self._dependency_files = [str(path) for target in targets for path in target.rglob("*.o.d")]
        self.outputs = {*self._dependency_files, *(path.removesuffix(".d") for path in self._dependency_files)}
        for target in targets:
            linked = re.findall(r"^(.+): .*/link\.txt$", _read(target / "build.make"), re.MULTILINE)
            self.outputs.update(map(self._absolute, linked))
            self.records.update(f"{target}/{name}" for name in ("flags.make", "build.make", "link.txt"))
            self.records.add(f"{target}/compiler_depend.ts")

    def objects(self) -> dict[str, set[str]]:
        return {path.removesuffix(".d"): self._prerequisites(path) for path in self._dependency_files}

    def _prerequisites(self, dependency_file: str) -> set[str]:
        names = re.findall(r"(?:\\.|[^\s\\])+", _read(Path(dependency_file)).partition(": ")[2])
        folder = dependency_file.rpartition("/CMakeFiles/")[0]
        return {os.path.normpath(Path(folder, re.sub(r"\\(.)", r"\1", name))) for name in names}


def find_graphs(files: Collection[str], ask: Ask) -> list[Graph]:
    """Returns the graphs of the folders that Meson or CMake configured, leaving out any that lies inside another."""
    folders = {path.removesuffix(name) for path in files for name in _CONFIGURATION_FILES if path.endswith(name)}
    outermost = [folder for folder in folders if not any(folder.startswith(f"{other}/") for other in folders)]
    graphs = [NinjaGraph(each, ask) if f"{each}/build.ninja" in files else MakefileGraph(each) for each in outermost]
    return [graph for graph in graphs if graph.outputs]


def holds_objects(name: str) -> bool:
    """Returns whether a folder of a build is one that Meson or CMake compiles into."""
    return name == "CMakeFiles" or name.endswith(".p")


def _read(path: Path) -> str:
    return path.read_text(errors="surrogateescape") if path.is_file() else ""
