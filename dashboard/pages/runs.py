"""The latest runs, from which any two are chosen for a comparison.

URL: /runs?before=3&after=4&page=2
"""

from typing import Any

from dash import html
from dash.development.base_component import Component

from ...tracker.project import Tracker
from ...tracker.queue.status import latest_runs
from ...tracker.runs import get_run, side_name
from ...tracker.storage.schema import Run, RunState
from .. import urls
from ..parts import ROWS_PER_PAGE, Cell, advice, badge, card, choice, notice, page_window, pager, table, toolbar
from ..sections import Content, Page
from .comparison import title_of

_SIDES = ("before", "after")


def draw(tracker: Tracker, query: urls.Query) -> Content:
    runs = latest_runs(tracker, *page_window(query))
    if not runs and query.page == 1:
        hint = advice("Measure a commit with", "shaderdelta run", ", or import a log with “shaderdelta import”.")
        return [toolbar("Compare two runs"), notice("There are no runs yet.", hint)]
    before, after = (get_run(tracker, query.number(side) or 0) for side in _SIDES)
    chosen: list[Any] = [
        html.P([html.Span(side.title()), _describe(run) if run else html.Small("Choose one below.")])
        for side, run in zip(_SIDES, (before, after), strict=True)
    ]
    go = html.A("Compare", href=urls.comparison(before, after), className="button main") if before and after else None
    rows = [_row(run, query) for run in runs[:ROWS_PER_PAGE]]
    listing = table(("Run", "Side", "Target", "Commit", "Use as"), rows, "words runs")
    return [
        toolbar("Compare two runs"),
        html.Div([html.Div(chosen, className="sides"), go], className="subhead"),
        card("Runs", listing, pager(urls.RUNS, query, len(runs) > ROWS_PER_PAGE), about="the latest first"),
    ]


def _describe(run: Run) -> str:
    return f"run {run.id}: {side_name(run)} on {run.target}"


def _row(run: Run, query: urls.Query) -> list[Cell]:
    remarks: list[Component] = (
        [] if run.state == RunState.DONE else [badge(run.state, "hurt" if run.error else "quiet")]
    )
    remarks += [
        badge(word, "quiet") for word, holds in (("imported", run.imported), ("partial", run.selection)) if holds
    ]
    picks = [choice(side, query.link(urls.RUNS, **{side: run.id}), query.number(side) == run.id) for side in _SIDES]
    return [
        html.A(str(run.id), href=urls.comparison(None, run)),
        html.Code(side_name(run)),
        run.target,
        [title_of(run), *remarks],
        html.Div(picks, className="tabs"),
    ]


PAGE = Page(urls.RUNS, urls.RUNS, {"runs": draw})
