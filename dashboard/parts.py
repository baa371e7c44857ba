"""Pieces that pages share. Dash escapes the children of these components, so users' text stays text."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from ..tracker.status import BatchProgress

# A store whose value changes whenever results arrive. A page that takes it as an input fills in live.
CHANGED = "changed"

# Marks, so that helped and HURT differ by more than colour. Arrows would mislead where higher is better.
HELPED, HURT = "\N{CHECK MARK}", "\N{MULTIPLICATION X}"


def number(value: float) -> str:
    return f"{value:,.0f}" if value == int(value) else f"{value:,.2f}"


def percentage(fraction: float | None) -> str:
    """None is a rise from zero, which has no percentage."""
    if fraction is None:
        return "from 0"
    if fraction == 0:
        return "0%"
    sign = "+" if fraction > 0 else "\N{MINUS SIGN}"
    return f"{sign}{abs(fraction):.2%}" if abs(fraction) >= 0.00005 else f"{sign}<0.01%"


def metric_label(metric: str) -> str:
    return "cycles (estimated)" if metric == "cycles" else metric


def tone(worsening: float) -> str:
    return "hurt" if worsening > 0 else "helped" if worsening < 0 else "quiet"


def tabs(links: Mapping[str, str], chosen: str, label: str) -> Component:
    choices = [dcc.Link(name, href=href, className="chosen" if name == chosen else "") for name, href in links.items()]
    return html.Nav([html.Span(label), *choices], className="tabs")


def notice(*sentences: str | Component, tone: str = "calm") -> Component:
    return html.Div([html.P(sentence) for sentence in sentences], className=f"notice {tone}", role="status")


def badge(text: str, tone: str) -> Component:
    return html.Span(text, className=f"badge {tone}")


def card(title: str | Sequence[Any], *children: Component, kind: str = "") -> Component:
    return html.Section([html.H2(title), *children], className=f"card {kind}")


def table(headings: Sequence[Component], rows: Sequence[Component], kind: str) -> Component:
    head = html.Thead(html.Tr(list(headings)))
    return html.Div(html.Table([head, html.Tbody(list(rows))], className=kind), className="scrolls")


def progress_bar(batches: Sequence[BatchProgress], text: str) -> Component:
    done, total = sum(batch.shaders_done for batch in batches), sum(batch.shaders for batch in batches)
    if not any(batch.jobs_running for batch in batches) and done < total:
        text += " No job is running: repeat the command, or start a worker with “shaderdelta worker”."
    bar = html.Progress(value=str(done), max=total)
    return html.Div([html.P([html.B(f"Measuring: {done / total:.0%}. "), text]), bar], className="notice progress")
