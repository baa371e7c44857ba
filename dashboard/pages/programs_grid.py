"""Draws the affected programs of a comparison, in a grid that the server sorts, filters, groups and pages.

URL: sort=-by_cycles&filter=water&page=2, with `app=FOLDER`, `like=SHADER` for its look-alikes, or `grouped=no`.
"""

from typing import Any

import polars as pl
from dash import html
from dash.development.base_component import Component

from ...reports.measurements import app_of, describe
from ...service.comparisons import lookalike_groups
from ...service.projects import Project
from .. import urls
from ..components.formatting import change_text, number, tone_of
from ..components.layout import Cell, card, filter_box, footnote, tabs
from ..components.tables import part_of, table
from ..framework.sections import Content, shared_cache
from .run_pair import RunPair

_ROWS_PER_PAGE = 20
_PROGRAM = "program"
# Keeps a metric's column apart from the program's, whatever the metric is called.
_METRIC_PREFIX = "by_"
_FILTERS = {"metric": "in which {} changed", "app": "of the app {}", "like": "that look like {}"}
_ORDERS = {"": ("ascending", " ▲"), "-": ("descending", " ▼")}


def draw(project: Project, query: urls.Query) -> Content:
    pair = RunPair.find(project, query)
    if pair.unmeasured or not pair.changed_metrics:
        return None
    about: list[Any] = ["Choose one to see its code and passes."]
    if filters := _filters(pair, query):
        words = ", ".join(_FILTERS[key].format(value) for key, value in filters.items())
        everything = query.narrowed(urls.COMPARISON, **dict.fromkeys(_FILTERS))
        about = [f"Only those {words}. ", html.A("Show all", href=everything)]
    links = {
        "Grouped": query.link(urls.COMPARISON, grouped=None, like=None),
        "All": query.link(urls.COMPARISON, grouped="no") if _is_grouped(query) else query.link(urls.COMPARISON),
    }
    grouping = tabs(links, "Grouped" if _is_grouped(query) else "All", "Look-alikes") if pair.after.corpus else None
    tools = [filter_box("Filter by name", "filter", "Filter by name"), grouping]
    return card("Affected programs", *_grid(pair, query), about=about, tools=tools)


def _filters(pair: RunPair, query: urls.Query) -> dict[str, str]:
    return {
        key: query[key] for key in _FILTERS if key in query and (key != "metric" or query[key] in pair.changed_metrics)
    }


def _is_grouped(query: urls.Query) -> bool:
    return query.get("grouped") != "no" and "like" not in query


def _metrics(pair: RunPair, query: urls.Query) -> list[str]:
    return sorted(pair.changed_metrics, key=lambda metric: metric != query.get("metric"))


def _grid(pair: RunPair, query: urls.Query) -> list[Component | None]:
    if (programs := listed_programs(pair, query)).is_empty():
        return [footnote("No affected program matches.")]
    metrics, part = _metrics(pair, query), part_of(programs.height, urls.COMPARISON, query, size=_ROWS_PER_PAGE)
    headings = [
        _heading("Program", _PROGRAM, query),
        *(_heading(name, _METRIC_PREFIX + name, query) for name in metrics),
    ]
    rows = [
        [_name_cell(pair, query, program), *(_change_cell(pair, name, program) for name in metrics)]
        for program in programs[part.rows].iter_rows(named=True)
    ]
    return [table(headings, rows, "grid"), part.pager]


def _heading(text: str, column: str, query: urls.Query) -> Component:
    """Returns a heading that sorts one way, then the other, then not at all. The largest rise comes first."""
    cycle = [column, f"-{column}", None] if column == _PROGRAM else [f"-{column}", column, None]
    sort = query.get("sort") if query.get("sort") in cycle else None
    order, arrow = _ORDERS[sort.removesuffix(column)] if sort else ("none", "")
    link = html.A(text + arrow, href=query.narrowed(urls.COMPARISON, sort=cycle[(cycle.index(sort) + 1) % 3]))
    state: dict[str, Any] = {"aria-sort": order}
    return html.Th(link, **state)


@shared_cache(2)
def _affected(pair: RunPair) -> pl.DataFrame:
    """Returns the affected programs with their names, and in `like` the first shader of their look-alike group."""
    affected, groups = pair.comparison.affected, lookalike_groups(pair.project, pair.after)
    like = pl.Series("like", [groups.get(shader, shader) for shader in affected["shader"]], pl.String)
    return affected.with_columns(describe(affected).alias(_PROGRAM), like)


def listed_programs(pair: RunPair, query: urls.Query) -> pl.DataFrame:
    """Returns the rows of all the grid's pages."""
    programs, filters, metrics = _affected(pair), _filters(pair, query), _metrics(pair, query)
    if "metric" in filters:
        programs = programs.filter(_relative(filters["metric"]) != 0)
    if "app" in filters:
        programs = programs.filter(app_of(pl.col("shader")) == filters["app"])
    if "like" in filters:
        programs = programs.filter(like=filters["like"])
    if text := query.get("filter", "").strip():
        programs = programs.filter(pl.col(_PROGRAM).str.to_lowercase().str.contains(text.lower(), literal=True))

    keys = {_PROGRAM: pl.col(_PROGRAM)} | {_METRIC_PREFIX + name: _relative(name) for name in metrics}
    if (column := (sort := query.get("sort", "")).removeprefix("-")) in keys:
        programs = programs.sort(keys[column], descending=sort != column, maintain_order=True)
    else:
        programs = programs.sort(_relative(metrics[0]).abs(), descending=True, maintain_order=True)
    return grouped(programs, metrics) if _is_grouped(query) else programs.with_columns(alike=0)


def grouped(programs: pl.DataFrame, metrics: list[str]) -> pl.DataFrame:
    """Keeps the first of each group. They move the same way in every metric, so none that is HURT hides behind it."""
    directions = (_relative(name).sign().cast(pl.Int8).alias(_METRIC_PREFIX + name) for name in metrics)
    group = pl.struct("like", "entry", "stage", "variant", *directions)
    return programs.with_columns(alike=pl.len().over(group) - 1).filter(group.is_first_distinct())


def _relative(metric: str) -> pl.Expr:
    """Returns a metric's relative change. A rise from zero is infinite, and so sorts as the largest."""
    before, after = pl.col(f"{metric}_before"), pl.col(f"{metric}_after")
    return ((after - before) / before.abs()).fill_nan(0).fill_null(0)


def _name_cell(pair: RunPair, query: urls.Query, program: dict[str, Any]) -> Component:
    name = program[_PROGRAM]
    links = [html.A(name, href=urls.program(pair.before.id, pair.after.id, program, query), title=name)]
    if program["alike"]:
        href = query.narrowed(urls.COMPARISON, like=program["like"])
        links.append(html.A(f"+{program['alike']:,} alike", href=href, title="List its look-alikes", className="badge"))
    return html.Div(links, className="program-link")


def _change_cell(pair: RunPair, name: str, program: dict[str, Any]) -> Cell:
    metric, before, after = pair.comparison.table[name], program[f"{name}_before"], program[f"{name}_after"]
    if before is None or after is None:
        return None
    text = number(after) if before == after else change_text(metric, before, after)
    return html.Td(text, className=tone_of(metric, after - before))
