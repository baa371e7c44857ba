"""Finds shaders of two runs by name. The comparison itself leads only to those that changed.

URL: /shaders?before=3&after=4&name=water&shaders_page=2
"""

import polars as pl
from dash import html

from ...reports.wording import count_of
from ...service.projects import Project
from ...service.runs import load_measurements
from .. import urls
from ..components.layout import card, filter_box, notice, toolbar
from ..components.tables import part_of, table
from ..framework.sections import Content, Page
from .comparison import side_lines
from .run_pair import RunPair


def draw(project: Project, query: urls.Query) -> Content:
    pair, text = RunPair.find(project, query), query.get("name", "").strip()
    back = html.A("Back to the comparison", href=pair.link(**query.comparison_view), className="button")
    components = [
        toolbar("Shaders", filter_box("Shader", "name", "Part of any name")),
        html.Div([side_lines(pair), back], className="subhead"),
    ]
    names = pl.concat(load_measurements(project, run).frame["shader"] for run in (pair.before, pair.after))
    found = names.filter(names.str.to_lowercase().str.contains(text.lower(), literal=True)).unique().sort()
    if found.is_empty():
        return [*components, notice(f"No shader of these runs has “{text}” in its name.", "Try a shorter part of it.")]
    part = part_of(len(found), urls.SHADERS, query, "shaders")
    view = {"before": pair.before.id, "after": pair.after.id, **query.comparison_view}
    rows = [[html.A(name, href=urls.link(urls.PROGRAM, shader=name, **view))] for name in found[part.rows]]
    listing = table(["Shader"], rows, "words headless")
    return [*components, card(count_of(len(found), "shader"), listing, part.pager)]


PAGE = Page(urls.SHADERS, urls.RUNS, {"shaders": draw})
