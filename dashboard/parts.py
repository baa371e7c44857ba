"""Pieces that pages share. Dash escapes the children of these components, so users' text stays text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from ..reports.metrics import HEADLINE_METRICS, Metric
from ..reports.wording import signed_fraction
from ..tracker.queue.status import BatchProgress
from ..tracker.runs import short_sha
from ..tracker.storage.schema import Commit
from . import urls

# Two stores: one changes whenever results arrive, and the other at every poll.
CHANGED, TICK = "changed", "tick"

# Marks, so that helped and HURT differ by more than colour. Arrows would mislead where higher is better.
HELPED, HURT = "\N{CHECK MARK}", "\N{MULTIPLICATION X}"
MARKS = {"helped": HELPED, "hurt": HURT, "quiet": ""}

ROWS_PER_PAGE = 30

_LONGEST_LOG = 4000

Cell = Component | str | list[Any] | None


def without_controls(text: str) -> str:
    """Replaces each control character but tabs and newlines with a space, so that text is safe in a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", " ", text)


def number(value: float) -> str:
    return f"{value:,.0f}" if value == int(value) else f"{value:,.2f}"


def relative(before: float, after: float) -> float | None:
    """None is a rise from zero."""
    return (after - before) / abs(before) if before else (None if after else 0)


def percentage(fraction: float | None) -> str:
    """None is a rise from zero, which has no percentage."""
    return "from 0" if fraction is None else signed_fraction(fraction).replace("-", "\N{MINUS SIGN}")


def tone(worsening: float) -> str:
    return "hurt" if worsening > 0 else "helped" if worsening < 0 else "quiet"


def tone_of(metric: Metric, change: float) -> str:
    return tone(-change if metric.higher_is_better else change)


def marked(text: str, kind: str) -> str:
    return f"{text} {MARKS[kind]}".rstrip()


def change_text(metric: Metric, before: float, after: float) -> str:
    """`20 → 10 (-50.00%) ✓`."""
    text = f"{number(before)} → {number(after)} ({percentage(relative(before, after))})"
    return marked(text, tone_of(metric, after - before))


def metric_label(metric: str) -> str:
    return "cycles (estimated)" if metric == "cycles" else metric


def headline_first(metrics: Iterable[str]) -> list[str]:
    order = {name: place for place, name in enumerate(HEADLINE_METRICS)}
    return sorted(metrics, key=lambda name: order.get(name, len(order)))


def date(moment: float) -> str:
    return str(datetime.fromtimestamp(moment, UTC).date())


def toolbar(title: str, *tools: Component | None) -> Component:
    return html.Div([html.H1(title), *tools], className="toolbar")


def choice(children: Cell, href: str, is_chosen: bool, kind: str = "", title: str | None = None) -> Component:
    """One of several links that each show another view."""
    current: dict[str, Any] = {"aria-current": "true"} if is_chosen else {}
    return html.A(children, href=href, title=title, className=f"{kind} chosen" if is_chosen else kind, **current)


def tabs(links: Mapping[str, str], chosen: str | None, label: str) -> Component:
    choices = [choice(name, href, name == chosen) for name, href in links.items()]
    return html.Nav([html.Span(label), *choices], className="tabs")


def notice(*sentences: Cell, tone: str = "calm") -> Component:
    return html.Div([html.P(sentence) for sentence in sentences], className=f"notice {tone}", role="status")


def advice(before: str, command: str, after: str = ".") -> list[Any]:
    """A sentence with a command in it."""
    return [f"{before} ", html.Code(command), after]


def badge(text: str, tone: str) -> Component:
    return html.Span(text, className=f"badge {tone}")


def suspects_badge(suspects: int) -> Component | None:
    """For a commit that follows some which have no measurements."""
    others = "the one" if suspects == 2 else f"one of the {suspects - 1:,}"
    return badge(f"or {others} before", "quiet") if suspects > 1 else None


def search_form(label: str, key: str, address: str, placeholder: str, value: str = "") -> Component:
    """Submitting it opens the address, with what was typed as `key`."""
    field = dcc.Input(name=key, value=value, placeholder=placeholder, type="search")
    data: dict[str, Any] = {"data-search": address}
    return html.Form([html.Label([html.Span(label), field]), html.Button("Find")], className="search", **data)


def card(title: str, *children: Component | None, about: Cell = None, tools: Cell = None, kind: str = "") -> Component:
    heading = html.Div([html.H2(title), html.Small(about), html.Div(tools, className="tools")], className="heading")
    return html.Section([heading, *children], className=f"card {kind}")


def footnote(text: Cell) -> Component:
    return html.P(text, className="footnote")


def side_by_side(*cards: Component | None) -> Component:
    return html.Div([each for each in cards if each is not None], className="side-by-side")


def table(headings: Sequence[Cell], rows: Iterable[Component | Sequence[Cell]], kind: str = "") -> Component:
    """A row is a `Tr` or its cells, and a cell is a `Td` or its content."""
    head = html.Thead(html.Tr([each if isinstance(each, html.Th) else html.Th(each) for each in headings]))
    body = html.Tbody([each if isinstance(each, Component) else row(each) for each in rows])
    return html.Div(html.Table([head, body], className=kind), className="scrolls")


def row(cells: Sequence[Cell], kind: str = "") -> Component:
    return html.Tr([cell if isinstance(cell, html.Td) else html.Td(cell) for cell in cells], className=kind)


def change_cell(fraction: float | None, kind: str) -> Component:
    return html.Td(marked(percentage(fraction), kind), className=kind)


def count_cell(count: int, kind: str) -> Component:
    return html.Td(f"{MARKS[kind]} {count:,}", className=kind) if count else html.Td("·", className="quiet")


def heat_cell(
    fraction: float | None, kind: str, largest: float, href: str, title: str, note: Component | None = None
) -> Component:
    """A heat map's cell, whose tint grows with its share of the largest change."""
    share = 1 if fraction is None else abs(fraction) / largest if largest else 0
    text = "·" if kind == "quiet" else marked(percentage(fraction), kind)
    style = {"--heat": f"{8 + 42 * share:.0f}%"}
    return html.Td(html.A([text, note], href=href, title=title), className=f"heat {kind}-fill", style=style)


def commit_cell(commit: Commit, href: str, *details: Component | None) -> Component:
    subject = html.A(commit.subject or "(no subject)", href=href, title=commit.subject, className="subject")
    facts = f"{short_sha(commit.sha)} · {commit.author} · {date(commit.committed_at)} "
    return html.Td([subject, html.Div([facts, *details], className="details")], className="commit")


def log(text: str, limit: int = _LONGEST_LOG) -> Component:
    """A message whose first line shows, with the rest folded. A long one keeps its end, where the cause is."""
    first, _, rest = text.partition("\n")
    first = first if len(first) <= limit else f"{first[:limit]}…"
    rest = rest if len(rest) <= limit else f"…{rest[-limit:]}"
    return html.Div(html.Details([html.Summary(first), rest]) if rest else first, className="log")


def pager(path: str, query: urls.Query, has_more: bool) -> Component | None:
    steps = (("Previous", query.page - 1, query.page > 1), ("Next", query.page + 1, has_more))
    links = [html.A(text, href=query.link(path, page=page)) for text, page, exists in steps if exists]
    return html.Nav(links, className="pager") if links else None


def page_window(query: urls.Query) -> tuple[int, int]:
    """The limit and offset for a list's page. The one row too many says that there is another page."""
    return ROWS_PER_PAGE + 1, (query.page - 1) * ROWS_PER_PAGE


def progress_bar(batches: Sequence[BatchProgress], text: str) -> Component:
    done, total = sum(batch.shaders_done for batch in batches), sum(batch.shaders for batch in batches)
    words: list[Any] = [text]
    if not any(batch.jobs_running for batch in batches) and done < total:
        words += [" No job is running yet. ", html.A("See the queue.", href=urls.link(urls.QUEUE))]
    return progress_notice(f"Measuring: {done / total:.0%}.", words, done, total)


def progress_notice(heading: str, text: Cell, done: int, total: int) -> Component:
    words = html.P([html.B(f"{heading} "), html.Span(text)])
    return html.Div([words, html.Progress(value=str(done), max=total)], className="notice progress")
