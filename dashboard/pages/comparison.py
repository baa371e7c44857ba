"""Two runs compared: what failed, then the totals, then each affected program.

URL: /compare?before=3&after=4&metric=cycles&sort=-by_cycles&filter=water&page=2. Without `before` it shows one run.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import polars as pl
from dash import Dash, Input, Output, State, dcc, html, no_update
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from ...reports.comparison import Comparison
from ...reports.measurements import describe
from ...reports.statistics import MetricChange
from ...reports.wording import count_of
from ...tracker.comparisons import compare_runs, contents_of
from ...tracker.project import Tracker
from ...tracker.runs import get_run, runs_on_each_target, side_name
from ...tracker.schema import Run
from ...tracker.status import BatchProgress, batch_progress
from .. import urls
from ..parts import (
    CHANGED,
    HELPED,
    HURT,
    card,
    metric_label,
    notice,
    number,
    percentage,
    progress_bar,
    table,
    tabs,
    tone,
)
from . import programs_grid
from .programs_grid import GRID

_ROWS_UNFOLDED, _MOST_ROWS = 5, 200
_AMONG_AFFECTED = {"helped": ("helped", "helped"), "hurt": ("HURT", "hurt")}


@dataclass(frozen=True, eq=False)
class _Sides:
    """Two runs at one moment. Equal ones have the same comparison, which is what the cache goes by."""

    tracker: Tracker
    before: Run
    after: Run
    pending: Sequence[BatchProgress]

    @classmethod
    def find(cls, tracker: Tracker, view: dict[str, Any]) -> "_Sides | None":
        before, after = (get_run(tracker, view[side] or 0) for side in ("before", "after"))
        if before is None or after is None:
            return None
        batches = batch_progress(tracker)
        return cls(
            tracker, before, after, [batches[id_] for id_ in {before.batch_id, after.batch_id} if id_ in batches]
        )

    @property
    def version(self) -> str:
        return repr([(run.id, contents_of(run)) for run in (self.before, self.after)] + list(self.pending))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Sides) and self.tracker is other.tracker and self.version == other.version

    def __hash__(self) -> int:
        return hash(self.version)


@lru_cache(maxsize=4)
def _compare(sides: _Sides) -> Comparison:
    return compare_runs(sides.tracker, sides.before, sides.after)


def layout(tracker: Tracker, query: urls.Query) -> Component:
    after = query.number("after")
    view = {"before": query.number("before") or after, "after": after, "metric": query.get("metric")}
    sides = _Sides.find(tracker, view)
    if sides is None:
        return notice("This project has no such run.", dcc.Link("Choose a commit.", href=urls.COMMITS))
    comparison = _compare(sides)
    affected = [html.Div(_grid_title(comparison, view), id="grid-title"), programs_grid.grid(comparison, query)]
    return html.Div(
        [
            dcc.Store(id="comparison-view", data=view),
            dcc.Store(id="comparison-version", data=sides.version),
            html.Div(_report(sides, view), id="report"),
            html.Section(affected, id="grid-card", className="card", hidden=comparison.affected.is_empty()),
        ],
        key=repr(sorted(query.items())),  # A new key makes a new grid, where the old one would keep its rows.
    )


def register(app: Dash, tracker: Tracker) -> None:
    @app.callback(
        Output("report", "children"),
        Output("grid-title", "children"),
        Output("grid-card", "hidden"),
        Output(GRID, "columnDefs"),
        Output("comparison-version", "data"),
        Input(CHANGED, "data"),
        State("comparison-view", "data"),
        State("comparison-version", "data"),
        State(GRID, "columnDefs"),
    )
    def refresh(_marker: str, view: dict[str, Any], version: str, shown: list[dict[str, Any]]) -> tuple[Any, ...]:
        sides = _Sides.find(tracker, view)
        if sides is None or sides.version == version:
            raise PreventUpdate
        comparison = _compare(sides)
        columns = programs_grid.columns(comparison, view["metric"])
        same_columns = [column["field"] for column in columns] == [column["field"] for column in shown]
        return (
            _report(sides, view),
            _grid_title(comparison, view),
            comparison.affected.is_empty(),
            no_update if same_columns else columns,
            sides.version,
        )

    @app.callback(Output(GRID, "getRowsResponse"), Input(GRID, "getRowsRequest"), State("comparison-view", "data"))
    def send_rows(request: dict[str, Any] | None, view: dict[str, Any]) -> dict[str, Any]:
        if not request or (sides := _Sides.find(tracker, view)) is None:
            raise PreventUpdate
        return programs_grid.rows(_compare(sides), view["metric"], request)

    for function, inputs in (
        (f"() => window.shaderdelta.reloadRows('{GRID}')", [Input("comparison-version", "data")]),
        ("window.shaderdelta.keepGridInUrl", [Input(GRID, "getRowsRequest"), Input(GRID, "paginationInfo")]),
    ):
        app.clientside_callback(function, *inputs, prevent_initial_call=True)  # type: ignore[no-untyped-call]


def _link(view: dict[str, Any], **changes: object) -> str:
    return urls.link(urls.COMPARISON, **view | changes)


def _report(sides: _Sides, view: dict[str, Any]) -> list[Component]:
    before, after = sides.before, sides.after
    alone = before.id == after.id
    parts = [_toolbar(sides, view), html.Div(_sides(sides), className="sides")]
    if errors := {
        run.id: f"{side_name(run)} could not be measured: {run.error}" for run in (before, after) if run.error
    }:
        return [*parts, notice(*errors.values(), tone="bad")]
    if sides.pending:
        parts.append(progress_bar(sides.pending, "This page covers only the shaders that are done so far."))

    comparison = _compare(sides)
    if alone:
        parts.append(notice(f"{count_of(comparison.shared_count, 'program')} compiled.", "Nothing is compared here."))
    elif comparison.shared_count or not sides.pending:
        alarming = comparison.lost.height or comparison.miscompiled.height
        notes = [] if sides.pending else comparison.notes
        parts.append(notice(html.B(comparison.verdict), *notes, tone="bad" if alarming else "calm"))

    failures = comparison.failures.with_columns(
        reason=pl.concat_str("status", "error", separator=": ", ignore_nulls=True)
    )
    # A new failure of a shader that both sides have is listed as LOST.
    others = failures.filter(pl.col("status") != "miscompiled").join(comparison.lost, "shader", "anti")
    parts += _programs("Miscompiled", failures.filter(pl.col("status") == "miscompiled"), "hurt")
    parts += _programs("LOST", comparison.lost, "hurt")
    parts += _programs("Did not compile", others, "quiet")
    parts += _programs("GAINED", comparison.gained.with_columns(reason="was " + pl.col("reason")), "helped")
    if comparison.shared_count and comparison.metrics:
        parts.append(_totals(comparison, view, alone))
    return parts


def _toolbar(sides: _Sides, view: dict[str, Any]) -> Component:
    before, after = (runs_on_each_target(sides.tracker, run) for run in (sides.before, sides.after))
    links = {
        target: _link(view, before=before[target].id, after=run.id) for target, run in after.items() if target in before
    }
    title = "Uncommitted changes" if sides.after.worktree else sides.after.commit.subject
    chosen = sides.after.target if sides.before.target == sides.after.target else ""
    return html.Div([html.H1(title), tabs(links, chosen, "Target")], className="toolbar")


def _sides(sides: _Sides) -> list[Component]:
    runs = {"Run": sides.after} if sides.before.id == sides.after.id else {"Before": sides.before, "After": sides.after}
    return [
        html.P(
            [
                html.Span(label),
                html.Code(side_name(run)),
                f" {run.commit.subject} ",
                html.Small(f"run {run.id} on {run.target}{', imported' if run.imported else ''}"),
            ]
        )
        for label, run in runs.items()
    ]


def _programs(title: str, programs: pl.DataFrame, kind: str) -> list[Component]:
    """A card that lists programs with their reasons, or nothing if there are none."""
    if programs.is_empty():
        return []
    listed = programs.head(_MOST_ROWS)
    lines = [
        html.Li([html.Span(name), _reason(reason or "")])
        for name, reason in zip(describe(listed), listed["reason"], strict=True)
    ]
    if programs.height > _MOST_ROWS:
        lines.append(html.Li(f"and {programs.height - _MOST_ROWS:,} more, which “shaderdelta compare” lists"))
    parts: list[Component] = [html.Ul(lines[:_ROWS_UNFOLDED])]
    if folded := lines[_ROWS_UNFOLDED:]:
        parts.append(html.Details([html.Summary(f"{programs.height - _ROWS_UNFOLDED:,} more"), html.Ul(folded)]))
    heading = [html.Span(title, className=kind), html.Small(count_of(programs.height, "program"))]
    return [card(heading, *parts, kind=f"programs {kind}-edge")]


def _reason(text: str) -> Component:
    """A crash comes with its error output, which stays folded."""
    first, _, rest = text.partition("\n")
    return html.Div(html.Details([html.Summary(first), rest]) if rest else first, className="reason")


def _totals(comparison: Comparison, view: dict[str, Any], alone: bool) -> Component:
    title = ["Totals", html.Small(f"over {count_of(comparison.shared_count, 'shared program')}")]
    if alone:
        own = [
            html.Tr([html.Td(metric_label(name)), html.Td(number(change.after))])
            for name, change in comparison.metrics.items()
        ]
        return card(title, table([html.Th("Metric"), html.Th("Total")], own, "totals narrow"))
    headings = ("Metric", "Before", "After", "Change", "helped", "HURT", "In affected programs", "On average")
    rows = [_total_row(name, change, view) for name, change in comparison.metrics.items() if change.affected]
    parts = [table([html.Th(heading) for heading in headings], rows, "totals")] if rows else []
    if same := [f"{name} {number(change.after)}" for name, change in comparison.metrics.items() if not change.affected]:
        parts.append(html.P(f"Unchanged in every program: {' · '.join(same)}", className="footnote"))
    return card(title, *parts)


def _total_row(name: str, change: MetricChange, view: dict[str, Any]) -> Component:
    before, after = change.affected_before, change.affected_after
    among_affected = percentage((after - before) / abs(before) if before else (None if after else 0))
    words, kind = _AMONG_AFFECTED.get(change.verdict or "", ("inconclusive" if change.verdict else "too few", "quiet"))
    cells = [
        html.Td(
            dcc.Link(metric_label(name), href=_link(view, metric=name), title="List the programs that it changed in")
        ),
        html.Td(number(change.before)),
        html.Td(number(change.after)),
        html.Td(percentage(change.relative), className=tone(change.worsening)),
        *(
            html.Td(f"{mark} {group.count:,}", className=kind) if group.count else html.Td("·", className="quiet")
            for mark, group, kind in ((HELPED, change.helped, "helped"), (HURT, change.hurt, "hurt"))
        ),
        html.Td(f"{number(before)} → {number(after)} ({among_affected})"),
        html.Td(words, className=kind, title="By the 95% confidence intervals of the mean change"),
    ]
    return html.Tr(cells, className="chosen" if name == view["metric"] else "")


def _grid_title(comparison: Comparison, view: dict[str, Any]) -> Component:
    details: list[Any] = [f"{comparison.affected.height:,} of {comparison.shared_count:,}"]
    if change := comparison.metrics.get(view["metric"]):
        everything = dcc.Link("Show all", href=_link(view, metric=None))
        details = [f"the {change.affected:,} in which {view['metric']} changed. ", everything]
    return html.H2(["Affected programs", html.Small(details)])
