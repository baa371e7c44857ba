"""Draws the affected programs of a comparison, in a grid that the server sorts, filters, groups and pages.

URL: sort=-by_cycles&filter=water&page=2, with `app=FOLDER`, `like=SHADER` for its look-alikes, or `grouped=no`.
"""

from typing import Any

import dash_ag_grid as dag
import polars as pl
from dash import Dash, Input, Output, State, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from ...reports.measurements import app_of, describe
from ...service.comparisons import lookalike_groups
from ...service.projects import Project
from ...support.errors import NotFoundError
from .. import urls
from ..components.formatting import change_text, number, tone_of
from ..components.layout import card, tabs
from ..framework.sections import Content, shared_cache, version_of
from .run_pair import RunPair

SECTION, GRID = "affected", "programs"
_ROWS_PER_PAGE = 20
_MAX_ROWS_PER_REQUEST = 100
_PROGRAM = "program"
# Keeps a metric's column apart from the program's, whatever the metric is called.
_METRIC_PREFIX = "by_"
_FILTERS = {"metric": "in which {} changed", "app": "of the app {}", "like": "that look like {}"}
_GRID_KEYS = ("sort", "filter", "page")


def draw(project: Project, query: urls.Query) -> Content:
    pair = RunPair.find(project, query)
    if pair.unmeasured or not pair.changed_metrics:
        return None
    view = {key: value for key, value in query.items() if key not in _GRID_KEYS}
    filters = _filters(pair, query)
    about: list[Any] = ["Choose one to see its code and passes."]
    if filters:
        words = ", ".join(_FILTERS[key].format(value) for key, value in filters.items())
        about = [f"Only those {words}. ", html.A("Show all", href=pair.link(grouped=query.get("grouped")))]
    modes = {"Grouped": None, "All": "no"}
    links = {
        name: urls.link(urls.COMPARISON, **view | {"grouped": value, "like": None}) for name, value in modes.items()
    }
    grouping = tabs(links, "Grouped" if _is_grouped(query) else "All", "Look-alikes") if pair.after.corpus else None
    listing = card("Affected programs", _grid(pair, query), about=about, tools=grouping)
    # As results arrive, the grid stays and only its rows are fetched again.
    return html.Div(listing, key=repr((view, pair.changed_metrics)))


def register(app: Dash, project: Project) -> None:
    @app.callback(
        Output(GRID, "getRowsResponse"),
        Input(GRID, "getRowsRequest"),
        State("url", "search"),
        prevent_initial_call=True,
    )
    def send_rows(request: dict[str, Any] | None, search: str) -> dict[str, Any]:
        if not request:
            raise PreventUpdate
        query = urls.Query(search)
        try:
            return rows(RunPair.find(project, query), query, request)
        except NotFoundError:
            raise PreventUpdate from None

    for function, inputs in (
        (f"() => window.shaderdelta.reloadRows('{GRID}')", [Input(version_of("verdict"), "data")]),
        ("window.shaderdelta.keepGridInUrl", [Input(GRID, "getRowsRequest"), Input(GRID, "paginationInfo")]),
    ):
        app.clientside_callback(function, *inputs, prevent_initial_call=True)  # type: ignore[no-untyped-call]


def _filters(pair: RunPair, query: urls.Query) -> dict[str, str]:
    return {
        key: query[key] for key in _FILTERS if key in query and (key != "metric" or query[key] in pair.changed_metrics)
    }


def _is_grouped(query: urls.Query) -> bool:
    return query.get("grouped") != "no" and "like" not in query


def _metrics(pair: RunPair, query: urls.Query) -> list[str]:
    return sorted(pair.changed_metrics, key=lambda metric: metric != query.get("metric"))


def _grid(pair: RunPair, query: urls.Query) -> Component:
    """Returns the grid in the state that the URL gives. assets/navigation.js writes later changes back to it."""
    state: dict[str, Any] = {"pagination": {"page": query.page - 1}}
    if sort := query.get("sort"):
        column = {"colId": sort.removeprefix("-"), "sort": "desc" if sort.startswith("-") else "asc"}
        state["sort"] = {"sortModel": [column]}
    if text := query.get("filter"):
        state["filter"] = {"filterModel": {_PROGRAM: {"filterType": "text", "type": "contains", "filter": text}}}
    options = {
        "initialState": state,
        "pagination": True,
        "paginationPageSize": _ROWS_PER_PAGE,
        "paginationPageSizeSelector": False,
        "cacheBlockSize": _MAX_ROWS_PER_REQUEST,
        "infiniteInitialRowCount": min(pair.comparison.affected.height, query.page * _ROWS_PER_PAGE),
        "maxConcurrentDatasourceRequests": 1,  # The wrapper remembers only one request that is in flight.
        "domLayout": "autoHeight",
        "rowHeight": 28,
        "headerHeight": 32,
        "enableCellTextSelection": True,
        "suppressMultiSort": True,
        "suppressFieldDotNotation": True,
        "suppressMovableColumns": True,
    }
    columns = [_PROGRAM_COLUMN, *(_column(pair, metric) for metric in _metrics(pair, query))]
    component: Component = dag.AgGrid(
        id=GRID, rowModelType="infinite", columnDefs=columns, dashGridOptions=options, style={"height": None}
    )
    return component


_PROGRAM_COLUMN = {
    "field": _PROGRAM,
    "headerName": "Program",
    "pinned": "left",
    "width": 400,
    "cellRenderer": "ProgramLink",
    "filter": "agTextColumnFilter",
    "floatingFilter": True,
    "floatingFilterComponentParams": {"filterPlaceholder": "Filter by name"},
    "suppressFloatingFilterButton": True,
    "suppressHeaderFilterButton": True,
    "filterParams": {"filterOptions": ["contains"], "maxNumConditions": 1, "debounceMs": 250},
}


def _column(pair: RunPair, metric: str) -> dict[str, Any]:
    changed = pair.comparison.metrics[metric].rows
    largest = changed.select(pl.max_horizontal(pl.col("before", "after").abs()).max()).item()
    return {
        "field": _METRIC_PREFIX + metric,
        "headerName": metric,
        "headerClass": "ag-right-aligned-header",
        # Two of the longest values, with the arrow, the percentage and the mark around them.
        "minWidth": 140 + 16 * len(number(largest)),
        "flex": 1,
        "sortingOrder": ["desc", "asc", None],
        "valueFormatter": {"function": "params.value ? params.value.text : ''"},
        "cellClass": "change",
        "cellClassRules": {kind: f"params.value && params.value.tone === '{kind}'" for kind in ("helped", "hurt")},
    }


@shared_cache(2)
def _affected(pair: RunPair) -> pl.DataFrame:
    """Returns the affected programs with their names, and in `like` the first shader of their look-alike group."""
    affected, groups = pair.comparison.affected, lookalike_groups(pair.project, pair.after)
    like = pl.Series("like", [groups.get(shader, shader) for shader in affected["shader"]], pl.String)
    return affected.with_columns(describe(affected).alias(_PROGRAM), like)


def rows(pair: RunPair, query: urls.Query, request: dict[str, Any]) -> dict[str, Any]:
    """Answers one of the grid's requests."""
    if not (metrics := _metrics(pair, query)):
        return {"rowData": [], "rowCount": 0}
    programs, filters = _affected(pair), _filters(pair, query)
    if "metric" in filters:
        programs = programs.filter(_relative(filters["metric"]) != 0)
    if "app" in filters:
        programs = programs.filter(app_of(pl.col("shader")) == filters["app"])
    if "like" in filters:
        programs = programs.filter(like=filters["like"])
    if text := (request.get("filterModel") or {}).get(_PROGRAM, {}).get("filter"):
        programs = programs.filter(pl.col(_PROGRAM).str.to_lowercase().str.contains(text.lower(), literal=True))

    keys = {_PROGRAM: pl.col(_PROGRAM)} | {_METRIC_PREFIX + name: _relative(name) for name in metrics}
    if asked := next((sort for sort in request.get("sortModel") or () if sort["colId"] in keys), None):
        programs = programs.sort(keys[asked["colId"]], descending=asked["sort"] == "desc", maintain_order=True)
    else:
        programs = programs.sort(_relative(metrics[0]).abs(), descending=True, maintain_order=True)
    programs = grouped(programs, metrics) if _is_grouped(query) else programs.with_columns(alike=0)

    start = max(0, request["startRow"])
    block = programs.slice(start, max(0, min(request["endRow"] - start, _MAX_ROWS_PER_REQUEST)))
    data = [_row(pair, metrics, filters, program) for program in block.iter_rows(named=True)]
    return {"rowData": data, "rowCount": programs.height}


def grouped(programs: pl.DataFrame, metrics: list[str]) -> pl.DataFrame:
    """Keeps the first of each group. They move the same way in every metric, so none that is HURT hides behind it."""
    directions = (_relative(name).sign().cast(pl.Int8).alias(_METRIC_PREFIX + name) for name in metrics)
    group = pl.struct("like", "entry", "stage", "variant", *directions)
    return programs.with_columns(alike=pl.len().over(group) - 1).filter(group.is_first_distinct())


def _relative(metric: str) -> pl.Expr:
    """Returns a metric's relative change. A rise from zero is infinite, and so sorts as the largest."""
    before, after = pl.col(f"{metric}_before"), pl.col(f"{metric}_after")
    return ((after - before) / before.abs()).fill_nan(0).fill_null(0)


def _row(pair: RunPair, metrics: list[str], filters: dict[str, str], program: dict[str, Any]) -> dict[str, Any]:
    cells = {_PROGRAM: program[_PROGRAM], "href": urls.program(pair.before.id, pair.after.id, program)}
    if program["alike"]:
        cells |= {"alike": program["alike"], "alikeHref": pair.link(**filters | {"like": program["like"]})}
    for name in metrics:
        metric, before, after = pair.comparison.table[name], program[f"{name}_before"], program[f"{name}_after"]
        if before is not None and after is not None:
            text = number(after) if before == after else change_text(metric, before, after)
            cells[_METRIC_PREFIX + name] = {"text": text, "tone": tone_of(metric, after - before)}
    return cells
