"""Knob values for a compiler that takes them as text: from a pipeline file, and onto a command line."""

from collections.abc import Collection
from typing import Any

from ..compiler.errors import ConfigurationError
from ..compiler.knob_spec import Knob, KnobValue, parse_value
from ..support.errors import InputError, unknown_name
from ..support.toml import parse_toml


def read_pipeline(text: str | None, name: str, keys: Collection[str] = ()) -> dict[str, Any]:
    """Returns the knobs that a pipeline file sets: those in its `[knobs]` table, and the top-level `keys`."""
    file = parse_toml(text or "", name)
    for key in file:
        if key != "knobs" and key not in keys:
            raise InputError(f"{name}: {unknown_name('key', key, ['knobs', *keys])}")
    table = file.pop("knobs", {})
    if not isinstance(table, dict):
        raise InputError(f"{name}: 'knobs' must be a table")
    knobs: dict[str, Any] = {}
    for key, value in (table | file).items():
        # TOML reads `opt.unroll-threshold = 8` as a table.
        knobs |= {f"{key}.{inner}": each for inner, each in value.items()} if isinstance(value, dict) else {key: value}
    for key, value in knobs.items():
        if not isinstance(value, str | int | float):
            raise InputError(f"{name}: '{key}' must be a string, a number or a boolean")
    return knobs


def parse_knob(knob: Knob, given: object) -> KnobValue:
    try:
        return parse_value(knob, given)
    except ConfigurationError as error:
        raise InputError(str(error)) from None


def as_text(name: str, value: object) -> str:
    """Returns a knob's value as a command line or the environment takes it."""
    text = str(value).lower() if isinstance(value, bool) else str(value).strip()
    if not text.isprintable():
        raise InputError(f"the value of {name} must be one line of text")
    return text


def as_typed(text: str) -> bool | int | str:
    """Inverts `as_text`, so that `8` in a file and on a command line are one configuration."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    is_number = text.isascii() and text.isdigit() and len(text) < 16 and text == str(int(text))
    return int(text) if is_number else text
