"""One build of LLVM: where its `opt` and `llc` are, their version, and the options and GPUs that they list."""

import re
import shutil
from functools import cached_property
from pathlib import Path

from ...compiler.cache import Cache
from ..binaries import Programs, ask
from ..interface import Knob, ToolchainError
from ..processes import Runner

TOOLS = ("opt", "llc")

_NUMBERED = [str(major) for major in range(40, 13, -1)]
_HELP_LINE = re.compile(r" +(?:--?(?P<name>[\w.+-]+)(?:\[?[= ]<(?P<type>.*?)>\]?)?|=(?P<choice>\S+)) +- *(?P<help>.*)")
# The passes of the old pass manager, which opt still lists as options, and then refuses.
_LEGACY_PASSES = re.compile(r"^  Optimizations available.*\n(?: {4,}-.*\n)*", re.M)
_VERSION = re.compile(r"LLVM version (\d+\.\S+)")
_TYPES = {None: "bool", "uint": "int", "ulong": "int", "long": "int", "value": "choice"}


def installed_versions() -> list[str]:
    """Returns the major versions that are on the PATH as `opt-19` and `llc-19`, the newest first."""
    return [major for major in _NUMBERED if all(shutil.which(f"{tool}-{major}") for tool in TOOLS)]


def numbered(major: str) -> dict[str, str]:
    return {tool: f"{tool}-{major}" for tool in TOOLS}


def in_folder(folder: str) -> dict[str, str]:
    return {tool: str(Path(folder, tool)) for tool in TOOLS}


def newest_installed(runner: Runner) -> dict[str, str]:
    """Returns the newest `opt` and `llc`. A distribution's plain ones are often older than its numbered ones."""
    versions = installed_versions()
    plain = {tool: tool for tool in TOOLS}
    if not versions:
        return plain
    found = _VERSION.search(ask(runner, ["opt", "--version"]))
    if found and int(found[1].partition(".")[0]) >= int(versions[0]):
        return plain
    return numbered(versions[0])


class Build:
    def __init__(self, programs: dict[str, str], runner: Runner, cache: Cache) -> None:
        self.programs = programs
        self._runner = runner
        for program in programs.values():
            _check_installed(program)
        # Each compiles an empty module.
        probes = [[program, "-mtriple=amdgcn-amd-amdhsa", "-o", "-"] for program in programs.values()]
        self.files = Programs("LLVM", probes, runner, cache)
        opt, llc = (_version(programs[tool], runner) for tool in TOOLS)
        number = opt if opt == llc else f"{opt} (opt) and {llc} (llc)"
        self.major = int(llc.partition(".")[0])
        self.version = f"LLVM {number}, build {self.files.digest[:12]}"
        listing = ask(runner, [programs["llc"], "-mtriple=amdgcn", "-mcpu=help"])
        self.targets = [name for name in re.findall(r"(\S+) +- Select the \1 processor", listing) if name != "generic"]
        if not self.targets:
            raise ToolchainError(f"{programs['llc']} was built without the AMDGPU back end")

    @cached_property
    def options(self) -> dict[str, dict[str, Knob]]:
        """For each tool, its options by name."""
        return {
            tool: _read_help(ask(self._runner, [program, "--help-list-hidden"]))
            for tool, program in self.programs.items()
        }


def _read_help(text: str) -> dict[str, Knob]:
    options: list[tuple[re.Match[str], list[str]]] = []
    for line in filter(None, map(_HELP_LINE.fullmatch, _LEGACY_PASSES.sub("", text).splitlines())):
        if line["name"]:
            options.append((line, []))
        elif options:
            options[-1][1].append(line["choice"])
    return {
        line["name"]: Knob(line["name"], _TYPES.get(line["type"], line["type"]), None, line["help"], choices or None)
        for line, choices in options
    }


def _check_installed(program: str) -> None:
    if not shutil.which(program):
        advice = "" if "/" in program else ": install the package llvm, or set the toolchain's option `bin`"
        raise ToolchainError(f"there is no program {program}{advice}")


def _version(program: str, runner: Runner) -> str:
    text = ask(runner, [program, "--version"])
    if found := _VERSION.search(text):
        return found[1]
    raise ToolchainError(f"{program} does not answer as LLVM's programs do: {text.strip()[:200]!r}")
