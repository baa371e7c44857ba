"""Lists the commits that broke the project's rules, with forms to accept and reopen them.

URL: /regressions?state=accepted&page=2
"""

from dash import html
from dash.development.base_component import Component

from ...service.projects import Project
from ...service.regressions import accept_regression, count_regressions, list_regressions, reopen_regression
from ...service.values import Regression, RegressionState, note_heading, short_sha
from ...support.errors import InputError
from .. import urls
from ..components.layout import Cell, notice, suspects_badge, tabs, toolbar
from ..components.tables import ROWS_PER_PAGE, commit_cell, page_window, pager, table
from ..components.widgets import text_input
from ..framework.actions import Action, Done, Fields, form
from ..framework.sections import Content, Page

_MAX_CAUSE_LENGTH = 1000
_EMPTY = {
    RegressionState.OPEN: "A commit opens one by breaking the rules in shaderdelta.toml.",
    RegressionState.ACCEPTED: "Accept an open one, with a note, where its cost is worth paying.",
    RegressionState.FIXED: "A regression is marked fixed once a later commit undoes it.",
}


def draw(project: Project, query: urls.Query) -> Content:
    counts = count_regressions(project)
    state = next((state for state in counts if state == query.get("state")), RegressionState.OPEN)
    names = {each: f"{each} {count:,}" for each, count in counts.items()}
    links = {name: urls.link(urls.REGRESSIONS, state=each) for each, name in names.items()}
    heading = toolbar("Regressions", tabs(links, names[state], "State"))
    if not counts[state]:
        return [heading, notice(f"There are no {state} regressions.", _EMPTY[state])]
    limit, offset = page_window(query)
    found = list_regressions(project, state, limit=limit, offset=offset)
    rows = [(regression_cell(each), each.target, cause_cell(each), _decision(each)) for each in found[:ROWS_PER_PAGE]]
    listing = table(("Commit", "Target", "Why", "Decision"), rows, "words regressions")
    return [
        heading,
        html.Section([listing, pager(urls.REGRESSIONS, query, len(found) > ROWS_PER_PAGE)], className="card"),
    ]


def regression_cell(regression: Regression) -> Component:
    href = urls.link(urls.COMPARISON, before=regression.before_id, after=regression.after_id)
    return commit_cell(regression.commit, href, suspects_badge(regression.suspects))


def cause_cell(regression: Regression) -> Cell:
    return [
        html.Div([html.Code(rule, className="hurt"), f" {why[:_MAX_CAUSE_LENGTH]}"])
        for rule, why in regression.causes.items()
    ]


def _decision(regression: Regression) -> Cell:
    """Shows the log of notes, and then the fix or the form that adds to the log."""
    notes = [
        html.Div([html.Small(note_heading(each)), html.P(each.text)], className="note") for each in regression.notes
    ]
    if fix := regression.fixed_by:
        return [*notes, html.P(["Fixed by ", html.Code(short_sha(fix.sha)), f" {fix.subject}"])]
    is_open = regression.state == RegressionState.OPEN
    action, hint = ("accept", "Why it is worth it") if is_open else ("reopen", "Why, if you like")
    field = text_input("note", hint)
    label = html.Label([html.Span("Note", className="unseen"), field])
    return [*notes, form(action, label, html.Button(action.title()), regression=str(regression.id))]


def _named(fields: Fields) -> int:
    if not (ids := fields.ids("regression")):
        raise InputError("no regression is named")
    return ids[0]


def _accept(project: Project, fields: Fields) -> Done:
    accepted = accept_regression(project, _named(fields), fields.text("note"), fields.text("by") or None)
    return Done(f"Accepted {short_sha(accepted.commit.sha)} on {accepted.target}.")


def _reopen(project: Project, fields: Fields) -> Done:
    reopened = reopen_regression(project, _named(fields), fields.text("note"), fields.text("by") or None)
    return Done(f"Reopened {short_sha(reopened.commit.sha)} on {reopened.target}.")


PAGE = Page(
    urls.REGRESSIONS,
    urls.REGRESSIONS,
    {"regressions": draw},
    actions={"accept": Action(_accept), "reopen": Action(_reopen)},
)
