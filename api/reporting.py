"""Reads logs, compares measurements and writes reports."""

from collections.abc import Iterable
from pathlib import Path

from .arguments import StrPath
from .results import Comparison, Measurements


def read_log(path: StrPath, *, metrics_file: StrPath | None = None) -> Measurements:
    """Reads any log that `shaderdelta report` does. `metrics_file` adds aliases and directions."""
    from ..reports import readers
    from ..reports.metrics import load_metrics

    table = load_metrics(None if metrics_file is None else Path(metrics_file))
    return Measurements(readers.read_log(Path(path), table), table)


def compare(before: Measurements, after: Measurements) -> list[Comparison]:
    """Gives a comparison for each target. Which way is better for a metric comes from `before`'s `metrics_file`."""
    from ..reports.comparison import compare_by_target

    return [Comparison(each) for each in compare_by_target(before._side, after._side, before._table)]


def render(
    comparisons: Comparison | Iterable[Comparison], style: str = "shader-db", *, summary_only: bool = False
) -> str:
    """Returns the report, in the style `shader-db`, `radeonsi`, `fossil`, `markdown` or `json`."""
    from ..reports import render as reports
    from ..reports.options import Options

    return reports.render([each._compared for each in _several(comparisons)], style, Options(summary_only=summary_only))


def check(comparisons: Comparison | Iterable[Comparison], *rules: str) -> list[str]:
    """Returns a message for each `--fail-on` rule that fires on each target, so an empty list is a pass."""
    from ..reports.rules import check_rules, parse_rule

    return check_rules(
        [parse_rule(rule, timed=True) for rule in rules], [each._compared for each in _several(comparisons)]
    )


def _several(comparisons: Comparison | Iterable[Comparison]) -> Iterable[Comparison]:
    return [comparisons] if isinstance(comparisons, Comparison) else comparisons
