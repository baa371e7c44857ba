"""Draws one run's corpus: its apps and stages, its largest and spilling programs, and what does not compile.

URL: /corpus?after=4&app=water&stage=fragment&filter=foam&metric=cycles. Without `after` it shows the latest run.
"""

from collections.abc import Sequence
from typing import Any

import polars as pl
from dash import html
from dash.development.base_component import Component

from ...reports.census import APP, CAUSE, NAME, Census
from ...reports.metrics import HEADLINE_METRICS
from ...reports.wording import count_of
from ...service.projects import Project
from ...service.runs import load_measurements
from ...service.values import Run
from .. import urls
from ..components.formatting import headline_first, metric_label, number
from ..components.layout import Cell, card, filter_box, footnote, log, notice, progress_bar, side_by_side, toolbar
from ..components.tables import count_cell, part_of, table
from ..framework.actions import digest
from ..framework.sections import Content, Page
from .comparison import side_lines, unmeasured_notice
from .one_run import shown_run, target_tabs
from .run_pair import RunPair

_ROWS_PER_PAGE = 10
_MAX_ERROR_LENGTH = 1000
_FILTERS = {"app": "the app {}", "stage": "the {} stage"}
_TROUBLES = {"spilling": "Spill", "failing": "Fail"}
_TILES = {
    "shaders": "shaders",
    "apps": "apps",
    "programs": "programs compiled",
    "spilling": "programs that spill",
    "failing": "shaders that fail",
}


def draw(project: Project, query: urls.Query) -> Content:
    run = shown_run(project, query)
    pair, name_filter = RunPair.of(project, run, run), filter_box("Filter by name", "filter", "Filter by name")
    components = [toolbar("Corpus", name_filter, target_tabs(project, run, urls.CORPUS, query)), side_lines(pair)]
    if pair.unmeasured:
        return [*components, unmeasured_notice(run)]
    if pair.pending:
        components.append(progress_bar(pair.pending, "This page covers only the shaders that are done so far."))
    if filters := [words.format(query[key]) for key, words in _FILTERS.items() if key in query]:
        everything = html.A("Show all", href=query.narrowed(urls.CORPUS, app=None, stage=None))
        components.append(notice([f"Only {' and '.join(filters)}. ", everything]))
    text = query.get("filter", "").strip()
    census = Census(load_measurements(project, run), query.get("app"), query.get("stage"), text)
    if not (totals := census.totals())["shaders"]:
        return [*components, notice("No shader matches.")]
    tiles = [html.Div([html.Span(word), html.B(number(totals[key]))]) for key, word in _TILES.items() if key in totals]
    return [
        *components,
        html.Section(html.Div(tiles, className="tiles"), className="card"),
        *_failures(census, run, query),
        side_by_side(_groups(census, "app", query), _groups(census, "stage", query)),
        side_by_side(_largest(census, run, query), _spilling(census, run, query)),
    ]


def _groups(census: Census, key: str, query: urls.Query) -> Component:
    """Lists the apps or the stages. Each links to this page for it alone."""
    groups, names = (census.by(APP), census.app_names) if key == "app" else (census.by("stage"), {})
    part = part_of(groups.height, urls.CORPUS, query, key, size=_ROWS_PER_PAGE)
    troubles = {column: heading for column, heading in _TROUBLES.items() if column in groups}

    def cells(group: dict[str, Any]) -> list[Cell]:
        name = group["name"]
        link = name and html.A(names.get(name) or name, href=query.narrowed(urls.CORPUS, **{key: name}))
        counts = (number(group[column]) for column in ("shaders", "programs", "size"))
        return [link or "not known", *counts, *(count_cell(group[each], "hurt") for each in troubles)]

    headings = (key.title(), "Shaders", "Programs", census.size_metric or "", *troubles.values())
    listing = table(headings, map(cells, groups[part.rows].iter_rows(named=True)), "names")
    return card(f"{key.title()}s", listing, part.pager)


def _largest(census: Census, run: Run, query: urls.Query) -> Component | None:
    if (metric := query["metric"] if query.get("metric") in census.metrics else census.size_metric) is None:
        return None
    columns = headline_first(name for name in census.metrics if name in (metric, *HEADLINE_METRICS))
    links = [html.A(name, href=query.narrowed(urls.CORPUS, metric=name)) for name in census.metrics if name != metric]
    others = footnote(html.Span(["Rank by:", *links], className="links")) if links else None
    listing = _programs(census.largest(metric), columns, "largest", run, query)
    return card("Largest programs", *listing, others, about=f"by {metric_label(metric)}")


def _spilling(census: Census, run: Run, query: urls.Query) -> Component | None:
    if (programs := census.spilling()).is_empty():
        return None
    listing = _programs(programs, census.spill_metrics, "spilling", run, query)
    return card("Programs that spill", *listing, about=count_of(programs.height, "program"))


def _programs(
    programs: pl.DataFrame, metrics: Sequence[str], name: str, run: Run, query: urls.Query
) -> list[Component | None]:
    part = part_of(programs.height, urls.CORPUS, query, name, size=_ROWS_PER_PAGE)
    rows: list[list[Cell]] = [
        [_link(program, run), *("" if program[metric] is None else number(program[metric]) for metric in metrics)]
        for program in programs[part.rows].iter_rows(named=True)
    ]
    return [table(["Program", *metrics], rows, "names"), part.pager]


def _link(program: dict[str, Any], run: Run) -> Component:
    return html.A(program[NAME], href=urls.shader(program["shader"], run))


def _failures(census: Census, run: Run, query: urls.Query) -> list[Component]:
    if not (groups := census.failures()):
        return []
    part = part_of(len(groups), urls.CORPUS, query, "causes", size=_ROWS_PER_PAGE)
    causes = [_cause(group, run, query) for group in groups[part.rows]]
    return [card("Failures", *causes, part.pager, about="by cause", kind="programs hurt-edge")]


def _cause(programs: pl.DataFrame, run: Run, query: urls.Query) -> Component:
    status, cause = programs["status"][0], programs[CAUSE][0][:_MAX_ERROR_LENGTH]
    name = digest((status, cause))
    part = part_of(programs.height, urls.CORPUS, query, name, size=_ROWS_PER_PAGE)
    lines = [
        html.Li([_link(program, run), log(program["error"] or "", _MAX_ERROR_LENGTH)])
        for program in programs[part.rows].iter_rows(named=True)
    ]
    summary = html.Summary([html.B(f"{count_of(programs['shader'].n_unique(), 'shader')} {status}: "), cause])
    return html.Details([summary, html.Ul(lines), part.pager], open=f"{name}_page" in query, className="group")


PAGE = Page(urls.CORPUS, urls.CORPUS, {"corpus": draw})
