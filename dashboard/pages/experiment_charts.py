"""Draws an experiment's figures: a sweep's curves, a grid's heat map, and a search's trade-off."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

from dash import html
from dash.development.base_component import Component

from ...reports.comparison import Comparison
from ...reports.experiments.analysis import Analysis
from ...reports.experiments.findings import TradeOff
from ...reports.experiments.outcomes import Effect
from ...reports.experiments.render import short_label
from ...reports.experiments.resampling import Estimate
from ...reports.statistics import Interval
from ..components import charts
from ..components.formatting import metric_label, percentage, tone
from ..components.layout import badge, card
from ..components.tables import heat_cell, table

Links = Mapping[str, Sequence[str]]
"""For each target, the address of each candidate's comparison with the baseline."""

_MAX_TICKS = 8
_UNCHANGED = Estimate(0, Interval(0, 0))


class _Point(NamedTuple):
    value: str
    label: str
    change: Estimate
    link: str | None


def effects_of(analysis: Analysis, target: str, metric: str) -> list[Effect | None]:
    """Returns each candidate's effect, or None for one that shares no program with the baseline."""
    pairs = zip(analysis.targets[target].outcomes, analysis.targets[target].effects(metric), strict=True)
    return [effect if outcome.comparison.shared_count else None for outcome, effect in pairs]


def failures_of(comparison: Comparison) -> str:
    counts = {"miscompiled": comparison.miscompiled.height, "LOST": comparison.lost.height}
    return ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)


def curves(analysis: Analysis, metric: str, links: Links) -> Component:
    """Draws a metric's change against the one axis, with a line at the baseline's own value."""
    design, [axis] = analysis.design, analysis.design.axes
    own = next(iter(design.baseline), None)
    values = list(dict.fromkeys([*(value for (value,) in design.points), *filter(None, [own])]))
    is_numeric = axis.is_numeric and all(value.removeprefix("-").isdecimal() for value in values)
    places: dict[str, Any] = {value: int(value) if is_numeric else charts.label(value) for value in values}
    traces, about = [], "95% intervals"
    for target, style in zip(analysis.targets, cycle(charts.LINES)):
        if target in analysis.targets_with(metric):
            points = _points(analysis, target, metric, own, links[target])
            points = sorted(points, key=lambda point: places[point.value] if is_numeric else 0)
            traces.append(_line(target, points, places, style))
            traces[-1]["mode"] = "lines+markers" if is_numeric else "markers"
            traces[-1]["line"]["shape"] = "hv" if design.curve else "linear"
    xaxis = charts.axis(axis.short_name, type="linear" if is_numeric else "category", showgrid=False)
    if is_numeric and len(values) <= _MAX_TICKS:
        xaxis |= {"tickvals": list(places.values()), "tickangle": 0}
    if design.curve:
        about += f"; exact, and flat from {design.points[-1][0]} to {design.curve[-1]}"
    figure = charts.chart(
        f"The change in {metric} at each value. The table of candidates has the same figures.",
        traces,
        240,
        xaxis=xaxis,
        yaxis=charts.axis(tickformat=".3~%", zeroline=True, rangemode="tozero"),
        showlegend=True,
        margin={"l": 50, "t": 32},
        **(_baseline_mark(own, places[own]) if own else {}),
    )
    return card(metric_label(metric), figure, about=about)


def _points(analysis: Analysis, target: str, metric: str, own: str | None, links: Sequence[str]) -> list[_Point]:
    points = [
        _Point(analysis.design.points[at][0], short_label(analysis, at), effect.total, links[at])
        for at, effect in enumerate(effects_of(analysis, target, metric))
        if effect and effect.total
    ]
    if own and (own,) not in analysis.design.points:
        points.append(_Point(own, f"{own}, the baseline,", _UNCHANGED, None))
    return points


def _line(target: str, points: Sequence[_Point], places: Mapping[str, Any], style: Sequence[str]) -> charts.Trace:
    colour, dash, symbol = style
    changes = [point.change for point in points]
    return {
        "type": "scatter",
        "name": charts.label(target),
        "x": [places[point.value] for point in points],
        "y": [change.value for change in changes],
        "error_y": {
            "array": [change.interval.high - change.value for change in changes],
            "arrayminus": [change.value - change.interval.low for change in changes],
            "thickness": 1,
            "width": 2,
        },
        "line": {"color": colour, "dash": dash, "width": 1.5},
        "marker": {"symbol": symbol, "size": 7},
        "text": [charts.label(f"{point.label} on {target}: {percentage(point.change.value)}") for point in points],
        "hoverinfo": "text",
        "customdata": [point.link for point in points],
    }


def _baseline_mark(value: str, place: Any) -> dict[str, Any]:
    line = {"color": charts.COLOURS["quiet"], "dash": "dot", "width": 1}
    words = {"text": charts.label(f"baseline: {value}"), "showarrow": False, "yanchor": "top"}
    return {
        "shapes": [{"type": "line", "x0": place, "x1": place, "yref": "paper", "y0": 0, "y1": 0.9, "line": line}],
        "annotations": [words | {"x": place, "yref": "paper", "y": 1}],
    }


def heat_map(analysis: Analysis, target: str, links: Links) -> Component:
    """Draws the objective's change at each point of a grid, with the last axis across."""
    *down, across = analysis.design.axes
    effects, outcomes = effects_of(analysis, target, analysis.objective), analysis.targets[target].outcomes
    largest = max((abs(effect.change.relative or 0) for effect in effects if effect), default=0)
    cells = [
        _grid_cell(effect, outcome.comparison, largest, link, label) if effect else None
        for effect, outcome, link, label in zip(effects, outcomes, links[target], analysis.labels, strict=True)
    ]
    width, points = len(across.values), analysis.design.points
    names = (", ".join(point[:-1]) for point in points[::width])
    rows = [[html.Td(name, title=name), *cells[at * width : (at + 1) * width]] for at, name in enumerate(names)]
    about = f"down: {' and '.join(axis.name for axis in down)}; across: {across.name}"
    return card(f"{analysis.objective} on {target}", table(["", *across.values], rows, "heat-map"), about=about)


def _grid_cell(effect: Effect, comparison: Comparison, largest: float, link: str, label: str) -> Component:
    """Draws one point of the grid, with its failures, since losing programs can make a total look better."""
    warning = badge(failures, "hurt") if (failures := failures_of(comparison)) else None
    return heat_cell(effect.change.relative, tone(effect.change.worsening), largest, link, label, warning)


def trade_off_chart(analysis: Analysis, found: TradeOff, links: Links) -> Component:
    """Draws each candidate by both metrics, with a line through those that no allowed candidate beats in both."""
    first, second = found.metrics
    targets = analysis.targets_with(first, second)

    def trace(name: str, candidates: Sequence[int | None], colour: str, symbol: str) -> charts.Trace:
        changes = [(0, 0) if at is None else found.changes[at] for at in candidates]
        labels = ["the baseline" if at is None else analysis.labels[at] for at in candidates]
        return {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": [x for _, x in changes],
            "y": [y for y, _ in changes],
            "marker": {"color": colour, "symbol": symbol, "size": 7},
            "text": [
                f"{charts.label(label)}<br>{charts.label(first)} {percentage(y)}, {second} {percentage(x)}"
                for label, (y, x) in zip(labels, changes, strict=True)
            ],
            "hoverinfo": "text",
            "customdata": [None if at is None else links[targets[0]][at] for at in candidates],
        }

    others = [at for at in found.changes if at not in found.front]
    ruled_out = [at for at in others if analysis.violations(at, tuple(analysis.targets))]
    traces = [
        trace("ruled out", ruled_out, charts.COLOURS["hurt"], "x-thin-open"),
        trace("beaten", [at for at in others if at not in ruled_out], charts.COLOURS["quiet"], "circle-open"),
        trace("unbeaten", found.front, charts.LINES[0][0], "circle") | {"mode": "lines+markers"},
    ]
    figure = charts.chart(
        f"Each candidate's change in {first} against {second}. The table of candidates has each target's figures.",
        traces,
        300,
        xaxis=charts.axis(second, tickformat=".3~%", zeroline=True),
        yaxis=charts.axis(first, tickformat=".3~%", zeroline=True),
        showlegend=True,
        margin={"t": 32},
    )
    about = f"on {' and '.join(targets)}; lower is better, and the baseline is at zero"
    return card(f"{metric_label(first)} against {second}", figure, about=about, kind="wide")
