"""Draws the overview's chart: one metric's total along a line of history, above what each commit helped and HURT."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from ...reports.metrics import HEADLINE_METRICS, MetricTable
from ...service.history import trend
from ...service.values import RunState, Step, short_sha
from .. import urls
from ..components import charts
from ..components.formatting import marked, metric_label, number, percentage, relative, tone, tone_of
from ..components.layout import choice, footnote
from ..components.tables import ROWS_PER_PAGE

_MAX_TICKS = 12
_MAX_BARS = 150
_MAX_POINTS = 1020  # A whole number of the list's pages.
_MAX_TILES = 8


def trend_card(
    table: MetricTable,
    steps: Sequence[Step],
    metrics: Sequence[str],
    chosen: str,
    regressions: Mapping[int, str],
    query: urls.Query,
) -> Component:
    """Draws the metric tiles and the chosen metric's chart. `regressions` has their states by commit id."""
    changed = {
        name
        for step in steps
        if step.summary
        for name, change in step.summary.metrics.items()
        if change.helped or change.hurt
    }
    notable = [name for name in metrics if name in changed or name in HEADLINE_METRICS] or list(metrics)
    tiled = list(dict.fromkeys([*notable[:_MAX_TILES], chosen]))
    trends = {metric: trend(steps, metric) for metric in tiled}
    tiles = [
        choice(_tile(table, name, trends[name], steps), query.link(urls.OVERVIEW, metric=name), name == chosen)
        for name in tiled
    ]
    direction = "Higher" if table[chosen].higher_is_better else "Lower"
    caption = (
        "A tile has the latest run's total. Its percentage and the line are adjusted, so that added, edited, removed "
        f"or LOST shaders do not move them. Under the line for {metric_label(chosen)} are the programs that each "
        f"commit HURT (up) and helped (down). {direction} is better. Rings mark regressions."
    )
    # A very long history is charted in stretches, which follow the page of the list.
    newer = min((query.page - 1) * ROWS_PER_PAGE, len(steps) - 1) // _MAX_POINTS * _MAX_POINTS
    stretch = slice(max(0, len(steps) - newer - _MAX_POINTS), len(steps) - newer)
    components = [
        html.Nav(tiles, className="tiles"),
        html.P(caption, className="caption"),
        _chart(steps[stretch], trends[chosen][stretch], chosen, regressions),
    ]
    rest = [name for name in metrics if name not in tiled]
    others: list[Any] = []
    for words, names in (("Also changed:", changed), ("Never changed:", set(rest) - changed)):
        if links := [html.A(name, href=query.link(urls.OVERVIEW, metric=name)) for name in rest if name in names]:
            others.append(html.Span([words, *links], className="links"))
    return html.Section([*components, footnote(others) if others else None], className="card")


def _tile(table: MetricTable, metric: str, line: Sequence[float | None], steps: Sequence[Step]) -> list[Any]:
    """Shows the latest finished run's own total, and how far the adjusted line has moved."""
    finished = (step.summary.totals for step in steps[::-1] if step.summary and step.run.state == RunState.DONE)
    latest = next(finished, {}).get(metric)
    totals = [total for total in line if total is not None]
    kind = tone_of(table[metric], totals[-1] - totals[0])
    change = marked(percentage(relative(totals[0], totals[-1])), kind)
    return [
        html.Span(metric),
        html.B("·" if latest is None else number(latest)),
        html.Span(
            change, className=kind, title="Since the first commit, in the programs that each shares with the next"
        ),
        charts.sparkline(totals),
    ]


def _chart(
    steps: Sequence[Step], totals: Sequence[float | None], metric: str, regressions: Mapping[int, str]
) -> Component:
    links = [urls.comparison(step.before, step.run) for step in steps]
    changes = [step.summary.metrics.get(metric) if step.summary else None for step in steps]
    line = {
        "type": "scatter",
        "mode": "lines",
        "y": totals,
        "connectgaps": True,
        "line": {"color": charts.LINES[0][0], "width": 1.5},
        "text": [_hover(step, metric, regressions.get(step.run.commit_id)) for step in steps],
        "hoverinfo": "text",
        "customdata": links,
    }
    bars = [
        _counts([sign * getattr(change, kind) if change else 0 for change in changes], kind, links)
        for kind, sign in (("hurt", 1), ("helped", -1))
    ]
    most = max([1, *(max(change.helped, change.hurt) for change in changes if change)])
    ticks = list(range(len(steps) - 1, -1, -max(1, -(-len(steps) // _MAX_TICKS))))
    names = [steps[index].run.commit.sha[:7] for index in ticks]
    span = [-0.5, len(steps) - 0.5]
    counts: dict[str, Any] = {
        "tickvals": [-most, most],
        "ticktext": [f"{most:,} helped", f"{most:,} HURT"],
        "range": [-most, most],
    }
    return charts.chart(
        f"Adjusted total {metric} at each commit. The list below has the same commits.",
        [line, _marks(steps, totals, metric), _rings(steps, totals, regressions), *bars],
        250,
        xaxis=charts.axis(type="linear", anchor="y2", tickvals=ticks, ticktext=names, range=span, showgrid=False),
        yaxis=charts.axis(domain=[0.4, 1], tickformat=",~f"),
        yaxis2=charts.axis(domain=[0.02, 0.28], zeroline=True, showgrid=False, **counts),
        margin={"l": 92, "b": 26},
        barmode="relative",
        hovermode="x",
        hoversubplots="axis",
    )


def _marks(steps: Sequence[Step], totals: Sequence[float | None], metric: str) -> charts.Trace:
    """Returns the commits' markers. In a long history, only those that LOST programs get one."""
    marks = {}
    for index, summary in enumerate(step.summary for step in steps):
        if summary and summary.lost:
            marks[index] = ("hurt", "x")
        elif summary and len(steps) <= _MAX_BARS:
            kind = tone(summary.metrics[metric].worsening if metric in summary.metrics else 0)
            marks[index] = (kind, charts.SYMBOLS[kind])
    marker = {
        "color": [charts.COLOURS[kind] for kind, _ in marks.values()],
        "symbol": [symbol for _, symbol in marks.values()],
        "size": [6 if kind == "quiet" else 9 for kind, _ in marks.values()],
        "opacity": 1,
        "line": {"width": 0},
    }
    return _on_the_line(list(marks), totals, marker)


def _rings(steps: Sequence[Step], totals: Sequence[float | None], regressions: Mapping[int, str]) -> charts.Trace:
    states = {index: state for index, step in enumerate(steps) if (state := regressions.get(step.run.commit_id))}
    marker = {
        "symbol": "circle-open",
        "size": 19 if len(steps) <= _MAX_BARS else 13,
        "line": {"width": 2},
        "color": [charts.COLOURS["hurt" if state == "open" else "quiet"] for state in states.values()],
    }
    return _on_the_line(list(states), totals, marker)


def _on_the_line(places: Sequence[int], totals: Sequence[float | None], marker: dict[str, Any]) -> charts.Trace:
    heights = [totals[place] for place in places]
    return {"type": "scatter", "mode": "markers", "x": places, "y": heights, "marker": marker, "hoverinfo": "skip"}


def _counts(counts: Sequence[int], kind: str, links: Sequence[str]) -> charts.Trace:
    """Returns the helped or HURT bars. Many become one filled outline, which the browser draws far sooner."""
    if len(counts) > _MAX_BARS:
        colour = charts.COLOURS[kind]
        shape = {"mode": "lines", "line": {"shape": "hvh", "width": 0}, "fill": "tozeroy", "fillcolor": colour}
        return {"type": "scatter", "y": counts, "yaxis": "y2", "hoverinfo": "skip"} | shape
    bars = {"width": min(0.7, len(counts) / 50), "marker": charts.bar_marker(kind), "customdata": links}
    return {"type": "bar", "y": counts, "yaxis": "y2", "hoverinfo": "none"} | bars


def _hover(step: Step, metric: str, regression: str | None) -> str:
    lines = [f"<b>{charts.label(step.run.commit.subject)}</b>", short_sha(step.run.commit.sha)]
    if step.summary and step.before:
        if change := step.summary.metrics.get(metric):
            lines.append(f"{number(change.before)} → {number(change.after)} ({percentage(change.relative)})")
            lines.append(f"{change.helped} helped, {change.hurt} HURT, of {step.summary.shared} shared programs")
        if step.summary.lost or step.summary.gained:
            lines.append(f"{step.summary.lost} LOST, {step.summary.gained} GAINED")
    elif step.summary and metric in step.summary.totals:
        lines.append(number(step.summary.totals[metric]))
    if step.incomparable:
        lines.append("The compiler or the settings changed")
    if step.summary and step.summary.miscompiled:
        lines.append(f"{step.summary.miscompiled} miscompiled")
    return "<br>".join([*lines, f"Regression, {regression}"] if regression else lines)
