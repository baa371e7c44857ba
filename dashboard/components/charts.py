"""Builds Plotly charts. Their colours suit both themes, and the style sheet colours text and grid lines."""

from collections.abc import Sequence
from html import escape
from importlib import metadata
from typing import Any

from dash.development.base_component import Component
from dash.fingerprint import build_fingerprint

from .. import urls
from .widgets import Widget

# Dash serves the installed plotly.js. With a version in its address, browsers keep it.
PLOTLY = build_fingerprint(  # type: ignore[no-untyped-call]
    "/_dash-component-suites/plotly/package_data/plotly.min.js", metadata.version("plotly"), 0
)

COLOURS = {"helped": "#22a06b", "hurt": "#e5484d", "quiet": "#8b94a7"}
SYMBOLS = {"helped": "circle", "hurt": "diamond", "quiet": "circle"}
# For lines that are neither good nor bad: a colour, a dash and a symbol.
LINES = (("#6579e8", "solid", "circle"), ("#d6891a", "dash", "square"), ("#a45fd0", "dot", "triangle-up"))

_SPARKLINE_POINTS = 50
_CLEAR = "rgba(0,0,0,0)"
# Enough for most labels. Where Plotly has to widen a margin, it draws the whole chart again.
_MARGIN = {"l": 58, "r": 16, "t": 8, "b": 44}

Trace = dict[str, Any]


def chart(description: str, traces: Sequence[Trace], height: int, **layout: Any) -> Component:
    """Returns a chart whose points link to their `customdata`. The description is for screen readers."""
    common = {
        "height": height,
        "margin": _MARGIN | layout.pop("margin", {}),
        "font": {"family": "system-ui, sans-serif", "size": 11},
        "paper_bgcolor": _CLEAR,
        "plot_bgcolor": _CLEAR,
        "showlegend": False,
        "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "#1d2433", "bordercolor": "#667085", "font": {"color": "#fff"}, "align": "left"},
    }
    return Widget("Chart", data=list(traces), layout=common | layout, label=description, plotly=urls.link(PLOTLY))


def sparkline(values: Sequence[float]) -> Component | None:
    """Returns a small line without axes, or None if the values are all equal."""
    sample = values[:: -(1 + len(values) // _SPARKLINE_POINTS)][::-1]
    return Widget("Sparkline", values=sample) if len(set(sample)) > 1 else None


def load_early() -> Component:
    return Widget("LoadPlotly", plotly=urls.link(PLOTLY))


def axis(title: str | None = None, **more: Any) -> dict[str, Any]:
    heading = {"text": label(title or ""), "font": {"size": 11}, "standoff": 6}
    return {"title": heading, "fixedrange": True, "automargin": True, "zeroline": False} | more


def bar_marker(kind: str) -> dict[str, Any]:
    """Returns a bar's style. HURT bars are hatched, so that they differ by more than colour."""
    hatching = {"shape": "/" if kind == "hurt" else "", "fillmode": "overlay", "size": 5, "fgcolor": "#fff"}
    return {"color": COLOURS[kind], "pattern": hatching | {"fgopacity": 0.45}}


def label(text: str) -> str:
    """Shortens and escapes text for a label, in which Plotly would read HTML."""
    return escape(text if len(text) <= 90 else f"{text[:55]}…{text[-34:]}", quote=False)
