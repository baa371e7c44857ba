"""`shaderdelta knobs`: lists what `--set` and `--vary` can change."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..support.errors import UserError

if TYPE_CHECKING:
    from ..toolchains import Knob

_WIDEST_COLUMN = 40

ToolchainOption = Annotated[str, typer.Option("--toolchain", metavar="NAME", help="The kind of compiler.")]
OptionsOption = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="NAME=VALUE", help="An option of the toolchain, such as opt=opt-19; may repeat."),
]


def parse_assignments(
    assignments: list[str] | None, form: str = "KNOB=VALUE, such as fold_phis.threshold=8"
) -> dict[str, str]:
    """The values of `--set KNOB=VALUE` flags. Where a knob is set twice, the last value wins."""
    values = {}
    for assignment in assignments or []:
        name, equals, value = assignment.partition("=")
        if not equals or not name.strip():
            raise UserError(f"expected {form}, but got '{assignment}'")
        values[name.strip()] = value.strip()
    return values


def parse_options(assignments: list[str] | None) -> dict[str, str]:
    """The values of `--option NAME=VALUE` flags, for `check_options`."""
    return parse_assignments(assignments, "NAME=VALUE, such as opt=opt-19")


def knobs(
    toolchain: Annotated[
        str | None, typer.Option(metavar="NAME", help="The kind of compiler. The default is the project's, or builtin.")
    ] = None,
    options: OptionsOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each knob and line.")] = False,
) -> None:
    """List the compiler's knobs, with their defaults and the values that they take."""
    listed = sorted(_find_knobs(toolchain, parse_options(options)), key=lambda knob: knob.name)
    if as_json:
        for knob in listed:
            print(json.dumps(asdict(knob)))
        return
    rows = [("KNOB", "DEFAULT", "VALUES", "MEANING")]
    rows += [(knob.name, _as_typed(knob.default), _values(knob), knob.help) for knob in listed]
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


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


def _as_typed(value: bool | int | str | None) -> str:
    if value is None:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _values(knob: "Knob") -> str:
    if knob.type == "bool":
        return "true, false"
    if knob.choices:
        return ", ".join(knob.choices)
    if knob.minimum is not None and knob.maximum is not None:
        return f"{knob.minimum} to {knob.maximum}"
    return knob.type
