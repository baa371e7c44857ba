"""What a knob is, and the one parser of its values. Every toolchain uses it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .errors import ConfigurationError

KnobValue = bool | int | str

_TRUTH = {"true": True, "on": True, "yes": True, "1": True, "false": False, "off": False, "no": False, "0": False}


@dataclass(frozen=True)
class Knob:
    name: str
    type: str
    default: bool | int | str | None  # None where the compiler does not say.
    help: str = ""
    choices: Sequence[str] | None = None
    minimum: int | None = None
    maximum: int | None = None


def parse_value(knob: Knob, given: object) -> KnobValue:
    """Returns the value for one that comes from TOML or a command line. Raises ConfigurationError for a wrong one."""
    text = str(given)
    word = text.strip().lower()
    if knob.type == "bool":
        if word in _TRUTH:
            return _TRUTH[word]
        expected = "true or false"
    elif knob.type == "int":
        if re.fullmatch(r"[+-]?[0-9]{1,30}", word) and _is_in_range(knob, int(word)):
            return int(word)
        expected = _describe_range(knob)
    elif knob.choices:
        for spelling in (text, word, word.replace("_", "-")):
            if spelling in knob.choices:
                return spelling
        expected = " or ".join(knob.choices)
    elif text.isprintable():
        return text
    else:
        raise ConfigurationError(f"{knob.name} must be one line of text")
    raise ConfigurationError(f"{knob.name} must be {expected}, not '{given}'")


def _is_in_range(knob: Knob, value: int) -> bool:
    return (knob.minimum is None or knob.minimum <= value) and (knob.maximum is None or value <= knob.maximum)


def _describe_range(knob: Knob) -> str:
    if knob.minimum is None:
        return "a whole number" if knob.maximum is None else f"at most {knob.maximum}, and a whole number"
    if knob.maximum is None:
        return f"at least {knob.minimum}, and a whole number"
    return f"a whole number from {knob.minimum} to {knob.maximum}"
