"""Finds shaders of two runs by name. The comparison itself leads only to those that changed.

URL: /shaders?before=3&after=4&name=water&page=2
"""

import polars as pl
from dash import html

from ...reports.wording import count_of
from ...tracker.project import Tracker
from ...tracker.runs import load_measurements
from .. import urls
from ..parts import ROWS_PER_PAGE, card, notice, page_window, pager, table, toolbar
from ..sections import Content, Page
from ..sides import Sides
from .comparison import shader_search, side_lines


def draw(tracker: Tracker, query: urls.Query) -> Content:
    sides, text = Sides.find(tracker, query), query.get("name", "")
    back = html.A("Back to the comparison", href=sides.link(), className="button")
    parts = [toolbar("Shaders", shader_search(sides, text)), html.Div([side_lines(sides), back], className="subhead")]
    names = pl.concat(load_measurements(tracker, run).frame["shader"] for run in (sides.before, sides.after))
    found = names.filter(names.str.to_lowercase().str.contains(text.lower(), literal=True)).unique().sort()
    if found.is_empty():
        return [*parts, notice(f"No shader of these runs has “{text}” in its name.", "Try a shorter part of it.")]
    limit, offset = page_window(query)
    shown = found.slice(offset, limit)
    rows = [
        [html.A(name, href=urls.link(urls.PROGRAM, before=sides.before.id, after=sides.after.id, shader=name))]
        for name in shown[:ROWS_PER_PAGE]
    ]
    listing = table(["Shader"], rows, "words headless")
    return [*parts, card(count_of(len(found), "shader"), listing, pager(urls.SHADERS, query, len(shown) == limit))]


PAGE = Page(urls.SHADERS, urls.RUNS, {"shaders": draw})
