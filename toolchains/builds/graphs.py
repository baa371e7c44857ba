"""Reads what Meson and CMake know about a build: its outputs, its generators, and the inputs of each object."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

Ask = Callable[[str, Path], str | None]
"""Runs a command in a folder. Returns its output, or None if it fails."""

_CONFIGURATION_FILES = ("/CMakeCache.txt", "/meson-private/coredata.dat")
_NO_BUILD_STEPS = ("phony", "RERUN_CMAKE", "REGENERATE_BUILD")
_NINJA_STEP = re.compile(r"^build ((?:\$.|[^:$\n])+): CUSTOM_COMMAND\w*(.*)\n(?: .*\n)*? +COMMAND = (.*)", re.MULTILINE)
_NINJA_PATH = re.compile(r"(?:\$.|[^ $|])+")
# CMake announces a custom command in blue, and nothing else.
_MAKE_STEP = re.compile(r"^(\S.*?):.*\n\t@.* cmake_echo_color .*--blue .*\n((?:\t.*\n)+)", re.MULTILINE)


class Generator(NamedTuple):
    """A custom command."""

    command: str
    folder: str
    outputs: tuple[str, ...]
    inputs: tuple[str, ...]


class Graph(ABC):
    """The build graph in one folder. Paths are absolute."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.configuration = next(filter(os.path.exists, (folder + name for name in _CONFIGURATION_FILES)))
        self.outputs: set[str] = set()  # The build tool remakes these whenever their command or an input changes.
        self.records: set[str] = set()  # It needs these to know when that is.

    @abstractmethod
    def objects(self) -> dict[str, set[str]]:
        """Maps each object file to the sources and headers that the compiler read for it."""

    def absolute_inputs(self) -> set[str]:
        """Returns at least those inputs that are named by an absolute path, as the system's are."""
        return set().union(*self.objects().values())

    @abstractmethod
    def generators(self) -> Iterator[Generator]:
        """Yields the custom commands, whether or not they have run."""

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
        self.outputs = {self._absolute(path) for path, _, rule in targets if rule not in _NO_BUILD_STEPS}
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

    def generators(self) -> Iterator[Generator]:
        for *lists, command in _NINJA_STEP.findall(_read(Path(self.folder, "build.ninja"))):
            paths = [tuple(self._absolute(_unescaped(path)) for path in _NINJA_PATH.findall(each)) for each in lists]
            yield Generator(_unescaped(command), self.folder, *paths)

    def _tool(self, tool: str) -> list[str]:
        return (self._ask(f"ninja -t {tool}", Path(self.folder)) or "").splitlines()


class MakefileGraph(Graph):
    """CMake's Makefiles, which record the flags and the headers of each target in a folder of its own."""

    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        targets = [Path(line) for line in _read(Path(folder, "CMakeFiles/TargetDirectories.txt")).splitlines()]
        self._makefiles = [target / "build.make" for target in targets]
        self._dependency_files = [str(path) for target in targets for path in target.rglob("*.o.d")]
        self.outputs = {*self._dependency_files, *(path.removesuffix(".d") for path in self._dependency_files)}
        for target in targets:
            linked = re.findall(r"^(.+): .*/link\.txt$", _read(target / "build.make"), re.MULTILINE)
            self.outputs.update(map(self._absolute, linked))
            self.records.update(f"{target}/{name}" for name in ("flags.make", "build.make", "link.txt"))
            self.records.add(f"{target}/compiler_depend.ts")

    def objects(self) -> dict[str, set[str]]:
        return {path.removesuffix(".d"): self._prerequisites(path) for path in self._dependency_files}

    def generators(self) -> Iterator[Generator]:
        for text in map(_read, self._makefiles):
            for output, recipe in _MAKE_STEP.findall(text):
                lines = [line[1:].replace("$$", "$") for line in recipe.splitlines() if not line.startswith("\t@")]
                rules = re.findall(r"^(\S.*?): (.*)$", text, re.MULTILINE)
                inputs = " ".join(needed for made, needed in rules if made == output)
                # The other outputs of the command depend on the first, and are only touched.
                others = re.findall(rf"^(\S.*): {re.escape(output)}\n\t@.* touch_nocreate ", text, re.MULTILINE)
                paths = [
                    tuple(map(self._absolute, _make_words(each))) for each in (" ".join([output, *others]), inputs)
                ]
                yield Generator(" && ".join(f"({line})" for line in lines) or ":", self.folder, *paths)

    def _prerequisites(self, dependency_file: str) -> set[str]:
        names = _make_words(_read(Path(dependency_file)).partition(": ")[2])
        folder = dependency_file.rpartition("/CMakeFiles/")[0]
        return {os.path.normpath(Path(folder, name)) for name in names}


def find_graphs(files: Collection[str], ask: Ask) -> list[Graph]:
    """Returns the graphs of the folders that Meson or CMake configured, leaving out any that lies inside another."""
    folders = {path.removesuffix(name) for path in files for name in _CONFIGURATION_FILES if path.endswith(name)}
    outermost = [folder for folder in folders if not any(folder.startswith(f"{other}/") for other in folders)]
    graphs = [NinjaGraph(each, ask) if f"{each}/build.ninja" in files else MakefileGraph(each) for each in outermost]
    return [graph for graph in graphs if graph.outputs]


def holds_objects(name: str) -> bool:
    """Returns whether a folder of a build is one that Meson or CMake compiles into."""
    return name == "CMakeFiles" or name.endswith(".p")


def _make_words(text: str) -> list[str]:
    return [re.sub(r"\\(.)", r"\1", word) for word in re.findall(r"(?:\\.|[^\s\\])+", text)]


def _unescaped(text: str) -> str:
    """Returns a path or a value of Ninja's as it is meant. CMake's one variable stands for the build folder."""
    return re.sub(r"\$(?:\{cmake_ninja_workdir\}|(.))", r"\1", text)


def _read(path: Path) -> str:
    return path.read_text(errors="surrogateescape") if path.is_file() else ""
