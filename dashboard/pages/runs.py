"""Lists the latest runs, from which any two are chosen for a comparison.

URL: /runs?before=3&after=4&commit=main~5&target=vega&page=2
"""

from typing import Any

from dash import html
from dash.development.base_component import Component

from ...service.history import measured_targets
from ...service.projects import Project
from ...service.runs import latest_runs
from ...service.values import Run, RunState, side_name
from .. import urls
from ..components.layout import Cell, badge, card, choice, command_hint, filter_box, footnote, notice, tabs, toolbar
from ..components.tables import ROWS_PER_PAGE, page_window, pager, table
from ..framework.sections import Content, Page
from . import reductions
from .comparison import title_of
from .run_pair import find_run

_SIDES = ("before", "after")


def draw(project: Project, query: urls.Query) -> Content:
    if not latest_runs(project, 1):
        hint = [
            *command_hint("Measure a commit with", "shaderdelta run", ""),
            *command_hint(", or import a log with", "shaderdelta import"),
        ]
        return [toolbar("Compare two runs"), notice("There are no runs yet.", hint)]
    before, after = (find_run(project, query.number(side)) for side in _SIDES)
    chosen: list[Any] = [
        html.P([html.Span(side.title()), _describe(run) if run else html.Small("Choose one below.")])
        for side, run in zip(_SIDES, (before, after), strict=True)
    ]
    go = html.A("Compare", href=urls.comparison(before, after), className="button main") if before and after else None
    search = filter_box("Commit", "commit", "A hash, branch or tag")
    return [
        toolbar("Compare two runs", search, _target_tabs(project, query)),
        html.Div([html.Div(chosen, className="sides"), go], className="subhead"),
        card("Runs", *_listing(project, query), about="the latest first"),
    ]


def _target_tabs(project: Project, query: urls.Query) -> Component:
    links = {name or "all": query.narrowed(urls.RUNS, target=name) for name in (None, *measured_targets(project))}
    return tabs(links, query.get("target", "all"), "Target")


def _listing(project: Project, query: urls.Query) -> list[Component | None]:
    sha = None
    if (commit := query.get("commit", "").strip()) and not (sha := project.repository.find(commit)):
        return [footnote(f"The repository has no commit “{commit}”.")]
    if not (runs := latest_runs(project, *page_window(query), sha=sha, target=query.get("target"))):
        return [footnote(command_hint("There are none. Measure a commit with", "shaderdelta run REV"))]
    rows = [_row(run, query) for run in runs[:ROWS_PER_PAGE]]
    listing = table(("Run", "Commit", "Side", "Target", "Use as"), rows, "words runs")
    return [listing, pager(urls.RUNS, query, len(runs) > ROWS_PER_PAGE)]


def _describe(run: Run) -> Component:
    return html.B(f"run {run.id}: {side_name(run)} on {run.target}")


def _row(run: Run, query: urls.Query) -> list[Cell]:
    states = ((run.state, run.state != RunState.DONE), ("imported", run.imported), ("partial", run.selection))
    remarks = [badge(word, "hurt" if run.error else "quiet") for word, holds in states if holds]
    picks = [choice(side, query.link(urls.RUNS, **{side: run.id}), query.number(side) == run.id) for side in _SIDES]
    return [
        html.A(str(run.id), href=urls.comparison(None, run)),
        [title_of(run), *remarks],
        html.Td(html.Code(side_name(run)), title=side_name(run), className="side"),
        run.target,
        html.Div(picks, className="tabs"),
    ]


PAGE = Page(urls.RUNS, urls.RUNS, {"runs": draw, "reductions": reductions.draw_lists})
