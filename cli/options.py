"""The arguments and flags that several commands share."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..reports.options import MAX_BUDGET, TIMING_BUDGET
from ..support.errors import InputError, unknown_name

if TYPE_CHECKING:
    from ..reports.rules import Rule

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

SIDE = "A git revision, WORKTREE, REV:knob=value or a run's id."
ROW_ID = click.IntRange(0, 2**31 - 1)


class Number(click.FloatRange):
    """A range that also keeps out `nan`, which is neither below nor above anything."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number: float = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def _distinct(_context: click.Context, _option: click.Parameter, values: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(values))


def _assignments(_context: click.Context, option: click.Parameter, texts: Sequence[str]) -> dict[str, str]:
    """Reads NAME=VALUE flags. Where a name is given twice, the last value wins."""
    values = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals or not name.strip():
            raise InputError(f"{option.opts[0]} expected {option.metavar}, but got '{text}'")
        values[name.strip()] = value.strip()
    return values


def _rules(context: click.Context, _option: click.Parameter, texts: Sequence[str]) -> list["Rule"]:
    from ..reports.rules import parse_rule

    timed = any(option.name == "compile_time" for option in context.command.params)
    return [parse_rule(rule, timed=timed) for text in texts for rule in text.split(",")]


def targets_option(meaning: str = "A GPU to measure for; may repeat. The default is the project's.") -> Decorator:
    return click.option("--target", "targets", multiple=True, callback=_distinct, metavar="NAME", help=meaning)


def style_option(styles: Sequence[str], default: str | None = None, remark: str = "") -> Decorator:
    def known(_context: click.Context, _option: click.Parameter, style: str | None) -> str | None:
        if style is not None and style.casefold() not in styles:
            raise unknown_name("style", style, styles)
        return style and style.casefold()

    meaning = f"{', '.join(styles[:-1])} or {styles[-1]}. {remark}".strip()
    return click.option("--style", default=default, show_default=True, callback=known, metavar="STYLE", help=meaning)


def budget_option(default: float, meaning: str) -> Decorator:
    seconds = Number(0, MAX_BUDGET, min_open=True)
    return click.option("--budget", type=seconds, default=default, show_default=True, metavar="SECONDS", help=meaning)


def timing_budget(compile_time: bool, budget: float, rules: Sequence["Rule"]) -> float | None:
    """Takes the values of `timing_options`. Returns None where the compilers are not to be timed."""
    from ..reports.rules import COMPILE_TIME

    if compile_time or any(rule.name == COMPILE_TIME for rule in rules):
        return budget
    if click.get_current_context().get_parameter_source("budget") == click.core.ParameterSource.COMMANDLINE:
        raise InputError("--budget is for --compile-time")
    return None


def together(*decorators: Decorator) -> Decorator:
    """Combines several flags into one decorator, in this order."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


side_arguments = together(
    click.argument("before", help=SIDE), click.argument("after", help="The side to compare with it, in the same forms.")
)
selection_options = together(
    click.option(
        "--only",
        multiple=True,
        metavar="GLOB",
        help="Only shaders with a matching name or folder, such as ui or '*.comp'; may repeat.",
    ),
    click.option("--affected", is_flag=True, help="Only the shaders that changed last time."),
)
timing_options = together(
    click.option("--compile-time", is_flag=True, help="Also time both compilers, as --fail-on compile-time does."),
    budget_option(TIMING_BUDGET, "The longest to time them for, on each target."),
)
jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(1, 1024), metavar="N", help="Compile N at once. The default is all cores."
)
build_dir_option = click.option(
    "--build-dir", type=Path, metavar="DIR", help="A build of your own, to measure as it is in place of WORKTREE."
)
no_wait_option = click.option("--no-wait", is_flag=True, help="Queue the jobs and leave them to workers.")
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="The port. The default is 8050, or else a free one."
)
knobs_option = click.option(
    "--set",
    "knobs",
    multiple=True,
    callback=_assignments,
    metavar="KNOB=VALUE",
    help="Set a knob, as in fold_phis.threshold=8; may repeat.",
)
toolchain_options = click.option(
    "--option",
    "options",
    multiple=True,
    callback=_assignments,
    metavar="NAME=VALUE",
    help="An option of the toolchain, such as opt=opt-19; may repeat.",
)
rules_option = click.option(
    "--fail-on",
    "rules",
    multiple=True,
    callback=_rules,
    metavar="RULE",
    help="Exit with 1 on lost, miscompiled, 'spills>0', 'cycles>0.5%' and the like; may repeat.",
)
metrics_file_option = click.option(
    "--metrics-file",
    type=Path,
    envvar="SHADERDELTA_METRICS",
    show_envvar=True,
    metavar="FILE",
    help="A TOML file whose [metrics] adds aliases and directions.",
)
