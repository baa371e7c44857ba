"""The flags that `report` and `compare` share, and the printing of the report that they ask for."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..reports.options import STYLES, Listed, Options
from .exits import FOUND_FAULT
from .options import Decorator, metrics_file_option, rules_option, style_option, together
from .output import in_colour, show_all, tell

if TYPE_CHECKING:
    from ..reports.comparison import Comparison
    from ..reports.metrics import MetricTable
    from ..reports.rules import Rule


class _Words(click.Option):
    """Takes all words up to the next flag, as report-fossil.py's flags do."""


class ReportCommand(click.Command):
    """Lets `--apps a b` and a bare `--worst` through, as `--apps= --apps=a --apps=b` and `--worst=`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        greedy = {flag for option in self.params if isinstance(option, _Words) for flag in option.opts}
        rewritten: list[str] = []
        flag = None
        for argument in args:
            if argument.startswith("-"):
                flag = argument if argument in greedy and "--" not in rewritten else None
                rewritten.append(f"{flag}=" if flag else argument)
            else:
                rewritten.append(f"{flag}={argument}" if flag else argument)
        return super().parse_args(ctx, rewritten)


def _metrics(_context: click.Context, _option: click.Parameter, words: Sequence[str]) -> Listed:
    return tuple(name.strip() for word in words for name in word.split(",") if name.strip()) if words else None


def _metric_list(flag: str, name: str, meaning: str) -> Decorator:
    return click.option(flag, name, cls=_Words, multiple=True, callback=_metrics, metavar="[METRIC]...", help=meaning)


# Those that `ReportRequest.of` does not name are fields of Options.
report_options = together(
    style_option(STYLES, remark="The default is shader-db, or that of the log's usual script."),
    rules_option,
    click.option(
        "--measurements",
        "-m",
        multiple=True,
        callback=_metrics,
        metavar="A,B",
        help="Only these metrics, in this order.",
    ),
    _metric_list("--stats", "stats", "The same, as report-fossil.py writes it."),
    click.option("--stage", "-S", metavar="LABEL", help="Only this stage, such as 'FS SIMD16'. FS takes every width."),
    click.option("--apps", cls=_Words, multiple=True, metavar="APP...", help="Only these apps."),
    click.option("--summary-only", "-s", is_flag=True, help="shader-db, markdown, json: leave out single programs."),
    click.option("--changes-only", "-c", is_flag=True, help="shader-db, json: leave out unchanged metrics."),
    click.option("--ignore-loops", is_flag=True, help="shader-db: also count programs whose loop count changed."),
    _metric_list("--rel-changes", "relative_changes", "fossil: list the 40 largest relative changes each way."),
    _metric_list("--abs-changes", "absolute_changes", "fossil: list the 40 largest changes each way."),
    _metric_list("--rel-small-changes", "small_relative_changes", "fossil: list by relative change over code size."),
    _metric_list("--worst", "worst", "fossil: list the first side's 40 worst programs."),
    _metric_list("--best", "best", "fossil: list the first side's 40 best programs."),
    click.option("--affected-shaders", is_flag=True, help="fossil: list the smallest affected programs."),
    click.option("--affected-apps", is_flag=True, help="fossil: list the affected apps."),
    click.option("--hide-table", is_flag=True, help="fossil: leave out the table of apps."),
    metrics_file_option,
)


def tell_verdicts(comparisons: Sequence["Comparison"], style: str) -> None:
    """Gives the verdicts on standard error for the scripts' styles, whose output has no place for one."""
    if style not in ("markdown", "json"):
        tell(*(f"{each.target}: " * (len(comparisons) > 1) + each.verdict for each in comparisons))


@dataclass(frozen=True)
class ReportRequest:
    style: str | None
    options: Options
    rules: Sequence["Rule"]
    metrics_file: Path | None

    @classmethod
    def of(
        cls,
        style: str | None,
        rules: Sequence["Rule"],
        metrics_file: Path | None,
        measurements: Listed,
        stats: Listed,
        apps: Sequence[str],
        **fields: Any,
    ) -> "ReportRequest":
        """Takes the values of `report_options`."""
        metrics = (*(measurements or ()), *(stats or ()))
        options = Options(metrics=metrics or None, apps=tuple(filter(None, apps)) or None, colour=in_colour(), **fields)
        return cls(style, options, rules, metrics_file)

    def metric_table(self, base: "MetricTable | None" = None) -> "MetricTable":
        from ..reports.metrics import load_metrics

        return load_metrics(self.metrics_file, base)

    def deliver(
        self, comparisons: Sequence["Comparison"], default_style: str = "shader-db", grades: bool = False
    ) -> None:
        """Prints the report, then exits if a rule fired."""
        from ..reports.render import render_lines, select_programs
        from ..reports.rules import check_rules, idle_gates

        comparisons = select_programs(comparisons, self.options)
        fired = check_rules(self.rules, comparisons)
        style = self.style or ("fossil" if self.options.asks_for_lists else default_style)
        show_all(render_lines(comparisons, style, replace(self.options, stage=None, apps=None)))
        if grades:
            tell_verdicts(comparisons, style)
        tell(*(f"warning: {line}" for line in idle_gates(self.rules, comparisons)), *fired)
        if fired:
            sys.exit(FOUND_FAULT)
