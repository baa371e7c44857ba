"""The options that every command which prints a comparison shares, and the printing itself.

@with_report_options
def compare(before: str, after: str, request: ReportRequest) -> None:
    request.deliver([...], default_style="shader-db")

app.command(cls=ReportCommand)(compare)
"""

import functools
import inspect
import io
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from ..reports.options import STYLES, Listed, Options
from ..support.errors import unknown_name

if TYPE_CHECKING:
    from ..reports.comparison import Comparison
    from ..reports.metrics import MetricTable
    from ..reports.rules import Rule

# report-fossil.py's flags that take any number of words.
_LIST_FLAGS = ("--apps", "--stats", "--rel-changes", "--abs-changes", "--rel-small-changes", "--worst", "--best")

MetricsFile = Annotated[
    Path | None,
    typer.Option(
        envvar="SHADERDELTA_METRICS", metavar="FILE", help="A TOML file whose [metrics] adds aliases and directions."
    ),
]


@dataclass(frozen=True)
class ReportRequest:
    style: str | None
    options: Options
    rules: tuple["Rule", ...]
    metrics_file: Path | None

    def metric_table(self, base: "MetricTable | None" = None) -> "MetricTable":
        from ..reports.metrics import load_metrics

        return load_metrics(self.metrics_file, base)

    def deliver(self, comparisons: Sequence["Comparison"], default_style: str = "shader-db") -> None:
        """Prints the report, then exits with status 1 if a rule fired."""
        from ..reports.render import render_lines, select_programs
        from ..reports.rules import check_rules

        comparisons = select_programs(comparisons, self.options)
        fired = check_rules(self.rules, comparisons)
        style = self.style or ("fossil" if self.options.asks_for_lists else default_style)
        print_lines(render_lines(comparisons, style, replace(self.options, stage=None, apps=None)))
        for message in fired:
            print(message, file=sys.stderr)
        if fired:
            raise typer.Exit(1)


def print_lines(lines: Iterable[str]) -> None:
    """Prints in UTF-8 whatever the locale, and carries on quietly if the reader, such as `head`, leaves."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        sys.stdout.writelines(f"{line}\n" for line in lines)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class ReportCommand(TyperCommand):
    """Lets `--apps a b` and a bare `--worst` through, as report-fossil.py takes them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        rewritten: list[str] = []
        flag = None
        for argument in args:
            if argument.startswith("-"):
                flag = argument if argument in _LIST_FLAGS and "--" not in rewritten else None
                rewritten.append(f"{flag}=" if flag else argument)
            else:
                rewritten.append(f"{flag}={argument}" if flag else argument)
        return super().parse_args(ctx, rewritten)


def _words(flag: str, explanation: str, metavar: str = "[METRIC...]") -> Any:
    return typer.Option(flag, metavar=metavar, help=explanation)


def _request(
    style: Annotated[str | None, typer.Option(metavar="STYLE", help=f"One of {', '.join(STYLES)}.")] = None,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", help="Exit with 1 on lost, miscompiled, 'spills>0', 'cycles>0.5%' and the like."),
    ] = None,
    measurements: Annotated[
        list[str] | None, typer.Option("--measurements", "-m", metavar="A,B", help="Only these metrics, in this order.")
    ] = None,
    summary_only: Annotated[bool, typer.Option("--summary-only", "-s", help="Leave out single programs.")] = False,
    changes_only: Annotated[bool, typer.Option("--changes-only", "-c", help="Leave out unchanged metrics.")] = False,
    stage: Annotated[
        str | None, typer.Option("--stage", "-S", metavar="LABEL", help="Only this stage, such as 'FS SIMD16'.")
    ] = None,
    ignore_loops: Annotated[
        bool, typer.Option("--ignore-loops", help="shader-db: also count programs whose loop count changed.")
    ] = False,
    apps: Annotated[list[str] | None, _words("--apps", "Only these apps.", "APP...")] = None,
    stats: Annotated[list[str] | None, _words("--stats", "Only these metrics.")] = None,
    rel_changes: Annotated[
        list[str] | None, _words("--rel-changes", "fossil: list the largest relative changes.")
    ] = None,
    abs_changes: Annotated[list[str] | None, _words("--abs-changes", "fossil: list the largest changes.")] = None,
    rel_small_changes: Annotated[
        list[str] | None, _words("--rel-small-changes", "fossil: list large relative changes of small programs.")
    ] = None,
    worst: Annotated[list[str] | None, _words("--worst", "fossil: list the first side's worst programs.")] = None,
    best: Annotated[list[str] | None, _words("--best", "fossil: list the first side's best programs.")] = None,
    affected_shaders: Annotated[
        bool, typer.Option("--affected-shaders", help="fossil: list the smallest affected programs.")
    ] = False,
    affected_apps: Annotated[bool, typer.Option("--affected-apps", help="fossil: list the affected apps.")] = False,
    hide_table: Annotated[bool, typer.Option("--hide-table", help="fossil: leave out the table of apps.")] = False,
    metrics_file: MetricsFile = None,
) -> ReportRequest:
    from ..reports.rules import parse_rule

    if style is not None and style.casefold() not in STYLES:
        raise unknown_name("style", style, STYLES)
    options = Options(
        metrics=_metrics([*(measurements or []), *(stats or [])]) or None,
        stage=stage,
        apps=tuple(filter(None, apps or [])) or None,
        summary_only=summary_only,
        changes_only=changes_only,
        ignore_loops=ignore_loops,
        relative_changes=_metrics(rel_changes),
        absolute_changes=_metrics(abs_changes),
        small_relative_changes=_metrics(rel_small_changes),
        worst=_metrics(worst),
        best=_metrics(best),
        affected_shaders=affected_shaders,
        affected_apps=affected_apps,
        hide_table=hide_table,
        colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR"),
    )
    rules = tuple(parse_rule(text) for texts in fail_on or [] for text in texts.split(","))
    return ReportRequest(style and style.casefold(), options, rules, metrics_file)


def _metrics(words: list[str] | None) -> Listed:
    if words is None:
        return None
    return tuple(name.strip() for word in words for name in word.split(",") if name.strip())


def with_report_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the shared options, which it receives as its `request` parameter."""
    shared = inspect.signature(_request).parameters
    own = [
        parameter
        for parameter in inspect.signature(command, eval_str=True).parameters.values()
        if parameter.name != "request"
    ]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        request = _request(**{name: arguments.pop(name) for name in shared})
        command(**arguments, request=request)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
