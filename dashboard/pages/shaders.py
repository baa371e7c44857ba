"""Finds shaders of two runs by name. The comparison itself leads only to those that changed.

URL: /shaders?before=3&after=4&name=water&page=2
"""

import polars as pl
from dash import html

from ...reports.wording import count_of
from ...service.projects import Project
from ...service.runs import load_measurements
from .. import urls
from ..components.layout import card, notice, toolbar
from ..components.tables import ROWS_PER_PAGE, page_window, pager, table
from ..framework.sections import Content, Page
from .comparison import shader_search, side_lines
from .run_pair import RunPair


def draw(project: Project, query: urls.Query) -> Content:
    pair, text = RunPair.find(project, query), query.get("name", "")
    back = html.A("Back to the comparison", href=pair.link(), className="button")
    components = [
        toolbar("Shaders", shader_search(pair, text)),
        html.Div([side_lines(pair), back], className="subhead"),
    ]
    names = pl.concat(load_measurements(project, run).frame["shader"] for run in (pair.before, pair.after))
    found = names.filter(names.str.to_lowercase().str.contains(text.lower(), literal=True)).unique().sort()
    if found.is_empty():
        return [*components, notice(f"No shader of these runs has “{text}” in its name.", "Try a shorter part of it.")]
    limit, offset = page_window(query)
    shown = found.slice(offset, limit)
    rows = [
        [html.A(name, href=urls.link(urls.PROGRAM, before=pair.before.id, after=pair.after.id, shader=name))]
        for name in shown[:ROWS_PER_PAGE]
    ]
    listing = table(["Shader"], rows, "words headless")
    return [*components, card(count_of(len(found), "shader"), listing, pager(urls.SHADERS, query, len(shown) == limit))]


PAGE = Page(urls.SHADERS, urls.RUNS, {"shaders": draw})
