"""Turns knobs into the driver's debug variables."""

import re
from collections.abc import Mapping

from ...support.errors import InputError, unknown_name
from ..interface import Knob
from ..knob_values import as_text
from .driver import Driver

PIPELINE = """\
# The driver's debug variables. `shaderdelta knobs --toolchain radv` lists them.
[knobs]
# ACO_DEBUG = "nosched"
# RADV_PERFTEST = "cswave32,pswave32"
"""

_VARIABLE = "(?:RADV|ACO|NIR)_[A-Z0-9_]+"
_FLAG = "[a-z][a-z0-9_-]{2,30}"
_FLAG_LISTS = {
    "RADV_DEBUG": "The driver's debug flags, such as llvm or nongg.",
    "RADV_PERFTEST": "Features that are off by default, such as cswave32.",
    "ACO_DEBUG": "The back end's debug flags, such as noopt or nosched.",
    "NIR_DEBUG": "NIR's debug flags, in a debug build.",
}
_NO_FLAGS = "none"
# The target sets the first. The others write or read files, which workers do not share.
_RESERVED = re.compile(r"RADV_FORCE_FAMILY|.*(?:_FILE|_PATH|_DIR|_TRACE).*")


def list_knobs(driver: Driver) -> list[Knob]:
    return [
        Knob(name, "flags", _NO_FLAGS, _FLAG_LISTS[name]) if name in _FLAG_LISTS else Knob(name, "string", None)
        for name in driver.strings(_VARIABLE)
        if not _RESERVED.fullmatch(name)
    ]


def variables_for(driver: Driver, knobs: Mapping[str, object]) -> dict[str, str]:
    """Returns the variables to set, without the empty ones. Flags are sorted, so that two spellings are equal."""
    variables = {}
    for name, value in sorted(knobs.items()):
        if not (re.fullmatch(_VARIABLE, name) and driver.knows(name)):
            raise unknown_name("knob", name, [knob.name for knob in list_knobs(driver)])
        if _RESERVED.fullmatch(name):
            raise InputError(f"{name} cannot be a knob: it chooses the target, or names a file")
        text = as_text(name, value)
        variables[name] = ",".join(_flags(driver, name, text)) if name in _FLAG_LISTS else text
    return {name: text for name, text in variables.items() if text}


def _flags(driver: Driver, variable: str, text: str) -> list[str]:
    # A plus sign joins flags where a comma would start the next value of --vary.
    flags = sorted(set(re.split(r"[\s,+]+", text)) - {"", _NO_FLAGS})
    for flag in flags:
        if not (re.fullmatch(_FLAG, flag) and driver.knows(flag)):
            raise unknown_name(f"{variable} flag", flag, driver.strings(_FLAG))
    return flags
