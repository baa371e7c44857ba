"""Builds tables, their cells and their pagers."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dash import html
from dash.development.base_component import Component

from ...service.values import Commit, short_sha
from .. import urls
from .formatting import MARKS, date, marked, percentage
from .layout import Cell

ROWS_PER_PAGE = 30


def table(headings: Sequence[Cell], rows: Iterable[Component | Sequence[Cell]], kind: str = "") -> Component:
    """Returns a table. A row is a `Tr` or its cells, and a cell is a `Td` or its content."""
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
    """Returns a heat map's cell, whose tint grows with its share of the largest change."""
    share = 1 if fraction is None else abs(fraction) / largest if largest else 0
    text = "·" if kind == "quiet" else marked(percentage(fraction), kind)
    style = {"--heat": f"{8 + 42 * share:.0f}%"}
    return html.Td(html.A([text, note], href=href, title=title), className=f"heat {kind}-fill", style=style)


def commit_cell(commit: Commit, href: str, *details: Component | None) -> Component:
    subject = html.A(commit.subject or "(no subject)", href=href, title=commit.subject, className="subject")
    summary = f"{short_sha(commit.sha)} · {commit.author} · {date(commit.committed_at)} "
    return html.Td([subject, html.Div([summary, *details], className="details")], className="commit")


class Part(NamedTuple):
    rows: slice
    pager: Component | None


def part_of(
    total: int, path: str, query: urls.Query, name: str = "", first: int | None = None, size: int = ROWS_PER_PAGE
) -> Part:
    """Returns the rows of a list that the address asks for, and the links to the others.

    A list with a `name` has its page in `NAME_page`. With `first`, it shows only that many until a page is asked for.
    """
    key = f"{name}_page" if name else "page"
    if first is not None and total > first and key not in query:
        more = html.A(f"{total - first:,} more", href=query.link(path, **{key: 1}))
        return Part(slice(0, first), html.Nav(more, className="pager"))
    last = max(1, -(-total // size))
    page = min(query.number(key) or 1, last)
    rows = slice((page - 1) * size, min(page * size, total))

    def step(text: str, to: int) -> Component:
        leads_on = to != page and 1 <= to <= last
        return html.A(text, href=query.link(path, **{key: to})) if leads_on else html.Span(text)

    place = html.B(f"{rows.start + 1:,} to {rows.stop:,} of {total:,}")
    steps = [step("First", 1), step("Previous", page - 1), place, step("Next", page + 1), step("Last", last)]
    return Part(rows, html.Nav(steps, className="pager") if last > 1 else None)


def pager(path: str, query: urls.Query, has_more: bool) -> Component | None:
    """Returns the links around a page of a list whose length is not known."""
    steps = (("Previous", query.page - 1, query.page > 1), ("Next", query.page + 1, has_more))
    links = [html.A(text, href=query.link(path, page=page)) for text, page, exists in steps if exists]
    return html.Nav(links, className="pager") if links else None


def page_window(query: urls.Query) -> tuple[int, int]:
    """Returns the limit and offset for a list's page. One extra row tells whether another page follows."""
    return ROWS_PER_PAGE + 1, (query.page - 1) * ROWS_PER_PAGE
