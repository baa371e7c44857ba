"""The chart of one metric's total along a line of history."""

from collections.abc import Sequence
from html import escape
from textwrap import shorten
from typing import Any

from ...tracker.history import Step, trend
from ...tracker.runs import short_sha
from .. import urls
from ..parts import number, percentage, tone

# Plotly draws with these itself, so it cannot take them from the style sheet.
_MARKERS = {
    "helped": ("#12805c", "circle", 9),
    "hurt": ("#c92a3c", "diamond", 10),
    "quiet": ("#98a1b3", "circle", 6),
    "lost": ("#c92a3c", "x", 11),
}
_LINE, _GRID, _TEXT = "#4c63d2", "#eceef3", "#667085"
_MOST_TICKS = 12


def step_link(step: Step) -> str:
    return urls.link(urls.COMPARISON, before=step.before and step.before.id, after=step.run.id)


def trend_figure(steps: Sequence[Step], metric: str) -> dict[str, Any]:
    totals = trend(steps, metric)
    colours, symbols, sizes = zip(*(_MARKERS[_kind(step, metric)] for step in steps), strict=True)
    ticks = range(len(steps) - 1, -1, -max(1, -(-len(steps) // _MOST_TICKS)))
    line = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": list(range(len(steps))),
        "y": totals,
        "connectgaps": True,
        "line": {"color": _LINE, "width": 1.5},
        "marker": {"color": colours, "symbol": symbols, "size": sizes, "opacity": 1, "line": {"width": 0}},
        "text": [_hover(step, metric) for step in steps],
        "hoverinfo": "text",
        "customdata": [step_link(step) for step in steps],
    }
    layout = {
        "margin": {"l": 16, "r": 16, "t": 10, "b": 28},
        "font": {"family": "system-ui, sans-serif", "size": 11, "color": _TEXT},
        "xaxis": {
            "type": "linear",
            "tickvals": list(ticks),
            "ticktext": [steps[index].run.commit.sha[:7] for index in ticks],
            "range": [-0.4, len(steps) - 0.6],
            "showgrid": False,
            "zeroline": False,
            "fixedrange": True,
        },
        "yaxis": {"gridcolor": _GRID, "zeroline": False, "fixedrange": True, "automargin": True, "tickformat": ",~f"},
        "hovermode": "x",
        "hoverlabel": {"bgcolor": "white", "bordercolor": _GRID, "font": {"color": "#1d2433"}, "align": "left"},
    }
    return {"data": [line], "layout": layout}


def _kind(step: Step, metric: str) -> str:
    if step.summary and step.summary.lost:
        return "lost"
    change = step.summary.metrics.get(metric) if step.summary else None
    return tone(change.worsening if change else 0)


def _hover(step: Step, metric: str) -> str:
    # Plotly reads a subset of HTML in its labels.
    subject = escape(shorten(step.run.commit.subject, 90, placeholder="…"), quote=False)
    lines = [f"<b>{subject}</b>", short_sha(step.run.commit.sha)]
    if step.summary and step.before:
        if change := step.summary.metrics.get(metric):
            lines.append(f"{number(change.before)} → {number(change.after)} ({percentage(change.relative)})")
            lines.append(f"{change.helped} helped, {change.hurt} HURT, of {step.summary.shared} shared programs")
        if step.summary.lost or step.summary.gained:
            lines.append(f"{step.summary.lost} LOST, {step.summary.gained} GAINED")
    elif step.summary and metric in step.summary.totals:
        lines.append(number(step.summary.totals[metric]))
    return "<br>".join(lines)
