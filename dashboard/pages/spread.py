"""Draws how a comparison's changes are spread: a histogram, a before/after scatter and a heat map of apps."""

from itertools import pairwise

import numpy as np
import polars as pl
from dash import html
from dash.development.base_component import Component

from ...reports.apps import short_app, short_app_names
from ...reports.measurements import describe
from ...reports.statistics import MetricChange
from ...reports.styles.common import TableRow, totals_by_app
from ...service.projects import Project
from .. import urls
from ..components import charts
from ..components.formatting import change_text, metric_label, relative, tone_of
from ..components.layout import Cell, card, footnote, side_by_side
from ..components.tables import heat_cell, part_of, table
from ..framework.sections import Content
from .run_pair import RunPair

# In percent. Most changes are small and a few are huge, so equal bins would show one spike.
_EDGES = (0, 1, 2, 5, 10, 20, 50)
_MAX_POINTS = 400
_MAX_APPS, _MAX_METRICS = 8, 4


def draw(project: Project, query: urls.Query) -> Content:
    pair = RunPair.find(project, query)
    if pair.unmeasured or not (changed := pair.changed_metrics):
        return None
    metric = query["metric"] if query.get("metric") in changed else changed[0]
    change = pair.comparison.metrics[metric]
    columns = changed[:_MAX_METRICS] if metric in changed[:_MAX_METRICS] else [*changed[: _MAX_METRICS - 1], metric]
    return side_by_side(_histogram(change), _scatter(pair, change, query), _heat_map(pair, columns, query))


def bins_of(change: MetricChange) -> dict[str, int]:
    """Counts the programs in each bin of relative change, from the largest fall to the largest rise."""
    before, after = (change.rows[side].cast(pl.Float64).to_numpy() for side in ("before", "after"))
    with np.errstate(divide="ignore"):  # A rise from zero is among the largest.
        places = np.searchsorted(_EDGES, 100 * np.abs(after - before) / np.abs(before)) - 1
    falls, rises = (np.bincount(places[among], minlength=len(_EDGES)) for among in (after < before, after > before))
    names = [*(f"{low} to {high}" for low, high in pairwise(_EDGES)), f"over {_EDGES[-1]}"]
    down = {f"down {name}%": int(count) for name, count in zip(names[::-1], falls[::-1], strict=True)}
    return down | {f"up {name}%": int(count) for name, count in zip(names, rises, strict=True)}


def _histogram(change: MetricChange) -> Component:
    bins, half = list(bins_of(change).items()), len(_EDGES)
    bars = [
        {
            "type": "bar",
            "x": [place + 0.5 for place in places],
            "y": [bins[half + place][1] for place in places],
            "hovertext": [f"{bins[half + place][1]:,} {bins[half + place][0]}" for place in places],
            "hoverinfo": "text",
            "marker": charts.bar_marker(tone_of(change.metric, sign)),
        }
        for sign, places in ((-1, range(-half, 0)), (1, range(half)))
    ]
    ticks = range(1 - half, half, 2)
    labels = [f"{'+' if tick > 0 else '-' if tick else ''}{_EDGES[abs(tick)]}%" for tick in ticks]
    most = max(count for _, count in bins)
    figure = charts.chart(
        f"Programs by their change in {change.metric.name}: "
        + ", ".join(f"{count} {name}" for name, count in bins if count),
        bars,
        215,
        xaxis=charts.axis("change", tickvals=list(ticks), ticktext=labels, range=[-half, half], zeroline=True),
        yaxis=charts.axis("programs", tickformat=",d", dtick=1 if most < 6 else None),
        bargap=0.12,
        margin={"l": 50, "r": 6},
    )
    return card("Size of changes", figure, about=metric_label(change.metric.name))


def _scatter(pair: RunPair, change: MetricChange, query: urls.Query) -> Component:
    size = ((pl.col("after") - pl.col("before")) / pl.col("before")).abs()
    rows = change.rows.sort(size, descending=True, maintain_order=True).head(_MAX_POINTS)
    programs = pair.comparison.programs(rows["pair"])
    points = programs.hstack(rows).with_columns(name=describe(programs))
    ends = [points.select(pl.min_horizontal("before", "after").min()).item()]
    ends.append(points.select(pl.max_horizontal("before", "after").max()).item())
    line = {"color": charts.COLOURS["quiet"], "width": 1, "dash": "dot"}
    traces: list[charts.Trace] = [
        {"type": "scatter", "mode": "lines", "x": ends, "y": ends, "line": line, "hoverinfo": "skip"}
    ]
    for kind in ("helped", "hurt"):
        own = points.filter(helped=kind == "helped").to_dicts()
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "x": [each["before"] for each in own],
                "y": [each["after"] for each in own],
                "text": [
                    "<br>".join(
                        map(charts.label, (each["name"], change_text(change.metric, each["before"], each["after"])))
                    )
                    for each in own
                ],
                "hoverinfo": "text",
                "customdata": [urls.program(pair.before.id, pair.after.id, each, query) for each in own],
                "marker": {"color": charts.COLOURS[kind], "symbol": charts.SYMBOLS[kind], "size": 7, "opacity": 0.8},
            }
        )
    scale = {"type": "log", "dtick": 1, "tickformat": ",~f"} if ends[0] > 0 and ends[1] > 100 * ends[0] else {}
    figure = charts.chart(
        "Each affected program before and after. The grid below lists them.",
        traces,
        215,
        xaxis=charts.axis("before", **scale),
        yaxis=charts.axis("after", **scale),
    )
    cut = f", the {_MAX_POINTS} largest changes" if change.affected > _MAX_POINTS else ""
    return card("Before and after", figure, about=metric_label(change.metric.name) + cut)


def _heat_map(pair: RunPair, metrics: list[str], query: urls.Query) -> Component:
    comparison = pair.comparison
    names = short_app_names(comparison.before)
    apps = totals_by_app(comparison, comparison.shaders.select(short_app(names)).to_series(), metrics)
    moved = sorted((app for app in apps if _largest_change(app)), key=_largest_change, reverse=True)
    part = part_of(len(moved), urls.COMPARISON, query, "apps", size=_MAX_APPS)
    shown = moved[part.rows]
    largest = max((abs(relative(*totals) or 0) for app in shown for totals in app.totals.values()), default=0)
    folders = {short: folder for folder, short in names.items()}

    def cell(app: TableRow, name: str) -> Cell:
        if name not in app.totals:
            return None
        metric, (before, after) = comparison.table[name], app.totals[name]
        href = query.narrowed(urls.COMPARISON, metric=name, app=folders[app.name], like=None)
        kind = tone_of(metric, after - before)
        return heat_cell(relative(before, after), kind, largest, href, change_text(metric, before, after))

    rows = [
        [
            html.A(app.name, href=query.narrowed(urls.COMPARISON, app=folders[app.name], like=None), title=app.name),
            *(cell(app, name) for name in metrics),
        ]
        for app in shown
    ]
    about = "change in totals" + (
        f", in the {len(moved):,} of {len(apps):,} that moved" if len(moved) < len(apps) else ""
    )
    listing = table(["App", *metrics], rows, "heat-map") if rows else footnote("Gains and losses cancel in every app.")
    return card("Apps", listing, part.pager, about=about, kind="wide")


def _largest_change(app: TableRow) -> float:
    changes = (relative(*totals) for totals in app.totals.values())
    return max((np.inf if change is None else abs(change) for change in changes), default=0)
