"""The affected programs of a comparison, in a grid that the server sorts, filters and pages."""

from typing import Any

import dash_ag_grid as dag
import polars as pl
from dash.development.base_component import Component

from ...reports.comparison import Comparison
from ...reports.measurements import describe
from .. import urls
from ..parts import HELPED, HURT, number, percentage, tone

GRID = "programs"
_ROWS_PER_PAGE = 25
_MOST_ROWS_PER_REQUEST = 500
_PROGRAM = "program"
# Keeps a metric's column apart from the program's, whatever the metric is called.
_METRIC_PREFIX = "by_"


def grid(comparison: Comparison, query: urls.Query) -> Component:
    """Starts in the state that the URL gives. assets/navigation.js writes later changes back to it."""
    state: dict[str, Any] = {"pagination": {"page": (query.number("page") or 1) - 1}}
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
        "cacheBlockSize": 4 * _ROWS_PER_PAGE,
        "infiniteInitialRowCount": max(1, comparison.affected.height),
        "maxConcurrentDatasourceRequests": 1,  # The wrapper remembers only one request that is in flight.
        "domLayout": "autoHeight",
        "rowHeight": 28,
        "headerHeight": 32,
        "enableCellTextSelection": True,
        "suppressMultiSort": True,
        "suppressFieldDotNotation": True,
        "suppressMovableColumns": True,
    }
    component: Component = dag.AgGrid(
        id=GRID,
        rowModelType="infinite",
        columnDefs=columns(comparison, query.get("metric")),
        dashGridOptions=options,
        style={"height": None},
    )
    return component


def columns(comparison: Comparison, first: str | None) -> list[dict[str, Any]]:
    program = {
        "field": _PROGRAM,
        "headerName": "Program",
        "pinned": "left",
        "width": 440,
        "tooltipField": _PROGRAM,
        "filter": "agTextColumnFilter",
        "floatingFilter": True,
        "floatingFilterComponentParams": {"filterPlaceholder": "Filter by name"},
        "suppressFloatingFilterButton": True,
        "suppressHeaderFilterButton": True,
        "filterParams": {"filterOptions": ["contains"], "maxNumConditions": 1, "debounceMs": 250},
    }
    metrics = [
        {
            "field": _METRIC_PREFIX + metric,
            "headerName": metric,
            "headerClass": "ag-right-aligned-header",
            "minWidth": _width(comparison, metric),
            "flex": 1,
            "sortingOrder": ["desc", "asc", None],
            "valueFormatter": {"function": "params.value ? params.value.text : ''"},
            "cellClass": "change",
            "cellClassRules": {kind: f"params.value && params.value.tone === '{kind}'" for kind in ("helped", "hurt")},
        }
        for metric in sorted(_changed_metrics(comparison), key=lambda metric: metric != first)
    ]
    return [program, *metrics]


def rows(comparison: Comparison, metric: str | None, request: dict[str, Any]) -> dict[str, Any]:
    """Answers one of the grid's requests. With a metric, only the programs in which that one changed."""
    changed = _changed_metrics(comparison)
    programs = comparison.affected.with_columns(describe(comparison.affected).alias(_PROGRAM))
    if metric in comparison.metrics:
        programs = programs.filter(pl.col(f"{metric}_before") != pl.col(f"{metric}_after"))
    if text := (request.get("filterModel") or {}).get(_PROGRAM, {}).get("filter"):
        programs = programs.filter(pl.col(_PROGRAM).str.to_lowercase().str.contains(text.lower(), literal=True))

    keys = {_PROGRAM: pl.col(_PROGRAM)} | {_METRIC_PREFIX + name: _relative(name) for name in changed}
    asked = next((sort for sort in request.get("sortModel") or () if sort["colId"] in keys), None)
    if asked:
        programs = programs.sort(keys[asked["colId"]], descending=asked["sort"] == "desc", maintain_order=True)
    elif changed:
        largest = _relative(metric if metric in changed else changed[0]).abs()
        programs = programs.sort(largest, descending=True, maintain_order=True)

    start = max(0, request["startRow"])
    block = programs.slice(start, max(0, min(request["endRow"] - start, _MOST_ROWS_PER_REQUEST)))
    data = [
        {_PROGRAM: row[_PROGRAM]} | {_METRIC_PREFIX + name: _cell(comparison, name, row) for name in changed}
        for row in block.iter_rows(named=True)
    ]
    return {"rowData": data, "rowCount": programs.height}


def _changed_metrics(comparison: Comparison) -> list[str]:
    return [name for name, change in comparison.metrics.items() if change.affected]


def _width(comparison: Comparison, metric: str) -> int:
    """The pixels that two of the metric's longest values need, with the arrow, percentage and mark around them."""
    largest = comparison.metrics[metric].rows.select(pl.max_horizontal(pl.col("before", "after").abs()).max()).item()
    return 150 + 16 * len(number(largest))


def _relative(metric: str) -> pl.Expr:
    """A rise from zero is infinite, and so sorts as the largest change."""
    before, after = pl.col(f"{metric}_before"), pl.col(f"{metric}_after")
    return ((after - before) / before.abs()).fill_nan(0).fill_null(0)


def _cell(comparison: Comparison, metric: str, row: dict[str, Any]) -> dict[str, str]:
    before, after = row[f"{metric}_before"], row[f"{metric}_after"]
    if before is None or after is None:
        return {"text": "", "tone": "quiet"}
    if before == after:
        return {"text": number(after), "tone": "quiet"}
    kind = tone(before - after if comparison.table[metric].higher_is_better else after - before)
    relative = percentage((after - before) / abs(before) if before else None)
    mark = HURT if kind == "hurt" else HELPED
    return {"text": f"{number(before)} → {number(after)} ({relative}) {mark}", "tone": kind}
