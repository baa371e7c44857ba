"""Turns knobs into the arguments of `opt` and `llc`."""

import re
from collections.abc import Mapping

from ...compiler.knob_spec import KnobValue
from ...support.errors import InputError, unknown_name
from ..interface import Knob
from ..knob_values import as_text, as_typed, parse_knob
from .build import TOOLS, Build

BUILD = "llvm"
DEFAULTS: dict[str, int | str] = {"passes": "default<O2>", "O": 2}

PIPELINE = f"""\
# What `opt -passes=` runs.
passes = "{DEFAULTS["passes"]}"

# Any option of opt or llc. `shaderdelta knobs --toolchain llvm` lists them.
[knobs]
# two-entry-phi-node-folding-threshold = 16
# llc.enable-misched = false
"""

_PASSES = Knob("passes", "string", DEFAULTS["passes"], "The pass pipeline that opt runs. Empty runs no pass.")
_LEVEL = Knob("O", "int", DEFAULTS["O"], "The optimisation level of llc.", minimum=0, maximum=3)
# The toolchain sets these itself, or they would leave no assembly to measure.
_RESERVED = re.compile(
    r"[hopxIOS]|O[0-3sz]|passes|help.*|version|m(?:cpu|arch|triple)|filetype|pass-remarks-analysis|load.*"
    r"|disable-output|print-passes|print-pipeline-passes|(?:start|stop)-(?:before|after)|run-pass"
)
# A file's content would be no part of a run's inputs, and workers share no files.
_NAMES_A_FILE = re.compile(r"file|path|dir")


def list_knobs(build: Build, builds: list[str]) -> list[Knob]:
    choice = Knob(BUILD, "choice", None, "Another installed LLVM, or one of the project's builds.", builds)
    return [choice, _PASSES, _LEVEL, *(_settable(build, "llc") | _settable(build, "opt")).values()]


def parse_knobs(build: Build, given: Mapping[str, object]) -> dict[str, KnobValue]:
    """Returns the knobs with one spelling for each value. LLVM judges all but `O` and the booleans."""
    knobs = {name: as_typed(as_text(name, value)) for name, value in sorted(given.items())}
    for name in knobs.keys() - {BUILD, *DEFAULTS}:
        option = build.options[_tools_that_take(build, name)[0]][_split(name)[1]]
        if option.type == "bool":
            knobs[name] = parse_knob(option, knobs[name])
    return knobs | {"O": parse_knob(_LEVEL, knobs["O"])}


def arguments_for(build: Build, knobs: Mapping[str, object]) -> dict[str, list[str]]:
    """Returns each tool's arguments. An option goes to every tool that has it, and `opt.NAME` or `llc.NAME` to one."""
    passes = as_text("passes", knobs["passes"])
    values: dict[str, dict[str, str]] = {tool: {} for tool in TOOLS}
    # One tool's own value comes last, and so wins.
    for name in sorted(knobs.keys() - {BUILD, *DEFAULTS}, key=lambda name: (_split(name)[1] != name, name)):
        for tool in _tools_that_take(build, name):
            values[tool][_split(name)[1]] = as_text(name, knobs[name])
    first = {"opt": [f"-passes={passes}"] if passes else [], "llc": [f"-O{knobs['O']}"]}
    return {
        tool: [*first[tool], *(_argument(build.options[tool][name], text) for name, text in values[tool].items())]
        for tool in TOOLS
    }


def _argument(option: Knob, text: str) -> str:
    # Some flags refuse any value, even `true`.
    return f"-{option.name}" if option.type == "bool" and text == "true" else f"-{option.name}={text}"


def _split(name: str) -> tuple[tuple[str, ...], str]:
    tool, _, option = name.partition(".")
    return ((tool,), option) if tool in TOOLS and option else (TOOLS, name)


def _tools_that_take(build: Build, name: str) -> list[str]:
    tools, option = _split(name)
    listing = [tool for tool in tools if option in build.options[tool]]
    if not listing:
        prefix = name.removesuffix(option)
        known = {prefix + each for tool in tools for each in _settable(build, tool)}
        raise unknown_name("knob", name, [BUILD, *DEFAULTS, *known])
    if not all(_is_settable(build.options[tool][option]) for tool in listing):
        raise InputError(f"LLVM's option {option} cannot be a knob: it names a file, or decides what the tools print")
    return listing


def _settable(build: Build, tool: str) -> dict[str, Knob]:
    return {name: option for name, option in build.options[tool].items() if _is_settable(option)}


def _is_settable(option: Knob) -> bool:
    return not _RESERVED.fullmatch(option.name) and not _NAMES_A_FILE.search(option.type)
