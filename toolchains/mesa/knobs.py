"""Turns knobs into the driver's debug variables."""

import re
from collections.abc import Mapping

from ...support.errors import InputError, unknown_name
from ..interface import Knob
from ..knob_values import as_text
from .driver import Driver
from .kinds import DriverKind
from .skips import passes_to_skip

_FLAG = "[a-z][a-z0-9_-]{2,30}"
_NO_FLAGS = "none"
# These choose the target, or write or read files, which workers do not share.
_RESERVED = re.compile(
    r".*_(?:FORCE_FAMILY|GPU_ID|CHIPSET|SHIM_GPU|NO_HW|DEVID_OVERRIDE)|INTEL_STUB_.*|.*(?:_FILE|_PATH|_DIR|_TRACE).*"
)


def default_pipeline(kind: DriverKind) -> str:
    return f"# The driver's debug variables. `shaderdelta knobs` lists them.\n[knobs]\n{kind.example_knobs}"


def knob_names(driver: Driver) -> list[str]:
    return [name for name in driver.strings(_variable_pattern(driver.kind)) if not _RESERVED.fullmatch(name)]


def describe_knob(kind: DriverKind, name: str) -> Knob:
    if name in kind.flag_lists:
        return Knob(name, "flags", _NO_FLAGS, kind.flag_lists[name])
    return Knob(name, "string", None)


def variables_for(driver: Driver, knobs: Mapping[str, object]) -> dict[str, str]:
    """Returns the variables to set, without the empty ones. Flags are sorted, so that two spellings are equal."""
    variables = {}
    for name, value in sorted(knobs.items()):
        if not (re.fullmatch(_variable_pattern(driver.kind), name) and (driver.knows(name) or name == "NIR_SKIP")):
            raise unknown_name("knob", name, knob_names(driver))
        if _RESERVED.fullmatch(name):
            raise InputError(f"{name} cannot be a knob: it chooses the target, or names a file")
        text = as_text(name, value)
        if name == "NIR_SKIP":
            text = passes_to_skip(driver.content, text)
        variables[name] = ",".join(_flags(driver, name, text)) if name in driver.kind.flag_lists else text
    return {name: text for name, text in variables.items() if text}


def with_fixed_variables(kind: DriverKind, variables: Mapping[str, str]) -> dict[str, str]:
    flag_lists = kind.flag_lists.keys() & kind.fixed.keys() & variables.keys()
    return {**kind.fixed, **variables, **{name: f"{kind.fixed[name]},{variables[name]}" for name in flag_lists}}


def _variable_pattern(kind: DriverKind) -> str:
    return f"(?:{kind.prefixes})_[A-Z0-9_]+"


def _flags(driver: Driver, variable: str, text: str) -> list[str]:
    # A plus sign joins flags where a comma would start the next value of --vary.
    flags = sorted(set(re.split(r"[\s,+]+", text)) - {"", _NO_FLAGS})
    for flag in flags:
        if not (re.fullmatch(_FLAG, flag) and driver.knows(flag)):
            raise unknown_name(f"{variable} flag", flag, driver.strings(_FLAG))
    return flags
