"""`shaderdelta knobs`: lists what `--set` and `--vary` can change."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from ...reports.wording import aligned
from ..options import toolchain_options
from ..output import show, show_all

if TYPE_CHECKING:
    from ...service.values import Knob

_MAX_COLUMN_WIDTH = 40


@click.command()
@click.option("--toolchain", metavar="NAME", help="The kind of compiler. The default is the project's, or builtin.")
@toolchain_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each knob and line.")
def knobs(toolchain: str | None, options: dict[str, str], as_json: bool) -> None:
    """List the compiler's knobs, with their defaults and values."""
    from ...service.setup import list_knobs

    listed = sorted(list_knobs(toolchain, options), key=lambda knob: knob.name)
    if as_json:
        for knob in listed:
            show(json.dumps(asdict(knob)))
        return
    rows = [("KNOB", "DEFAULT", "VALUES", "MEANING")]
    rows += [(knob.name, as_typed(knob.default), values_of(knob), knob.help) for knob in listed]
    show_all(aligned(rows, widest=_MAX_COLUMN_WIDTH))


def as_typed(value: bool | int | str | None) -> str:
    if value is None:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)


def values_of(knob: "Knob") -> str:
    if knob.type == "bool":
        return "true, false"
    if knob.choices:
        return ", ".join(knob.choices)
    if knob.minimum is not None and knob.maximum is not None:
        return f"{knob.minimum} to {knob.maximum}"
    return knob.type
