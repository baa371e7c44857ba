"""`shaderdelta knobs`: lists what `--set` and `--vary` can change."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..reports.wording import aligned
from .options import toolchain_options
from .output import show, show_all

if TYPE_CHECKING:
    from ..toolchains import Knob

_WIDEST_COLUMN = 40


@click.command()
@click.option("--toolchain", metavar="NAME", help="The kind of compiler. The default is the project's, or builtin.")
@toolchain_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each knob and line.")
def knobs(toolchain: str | None, options: dict[str, str], as_json: bool) -> None:
    """List the compiler's knobs, with their defaults and values."""
    listed = sorted(_find_knobs(toolchain, options), key=lambda knob: knob.name)
    if as_json:
        for knob in listed:
            show(json.dumps(asdict(knob)))
        return
    rows = [("KNOB", "DEFAULT", "VALUES", "MEANING")]
    rows += [(knob.name, as_typed(knob.default), values_of(knob), knob.help) for knob in listed]
    show_all(aligned(rows, widest=_WIDEST_COLUMN))


def _find_knobs(toolchain: str | None, options: dict[str, str]) -> list["Knob"]:
    from ..toolchains import Settings, check_options, open_toolchain
    from ..toolchains.builds.toolchain import declared_knobs
    from ..tracker.settings import find_settings, read_settings

    name, table = toolchain or "builtin", None
    if not options and (file := find_settings(Path.cwd())):
        project = read_settings(file)
        if toolchain in (None, project.toolchain):
            name, table = project.toolchain, project.options
            if project.build:
                return declared_knobs(project.build, name, table)
    with open_toolchain(name, Settings(options=table or check_options(name, options))) as compiler:
        return list(compiler.describe().knobs)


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
