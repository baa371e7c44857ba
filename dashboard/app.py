"""The Dash application: the frame around every page, routing, and the signal that results have arrived.

A page's whole state is in its URL, and the server keeps none for a user. To add a page, write a module under pages/
with a `layout` and a `register` function, and add it to `_PAGES`.
"""

from importlib import resources
from typing import Any

import flask
from dash import Dash, Input, Output, State, dcc, html, no_update, set_props
from dash.development.base_component import Component

from ..support.errors import UnreachableError, UserError
from ..tracker.project import Tracker
from ..tracker.status import change_marker
from . import urls
from .pages import commits, comparison
from .parts import CHANGED, notice

_PAGES = {urls.COMMITS: commits, urls.COMPARISON: comparison}
_POLL_MILLISECONDS = 1500

# The browser itself refuses anything from another host.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def create_app(tracker: Tracker) -> Dash:
    app = Dash(
        __name__,
        assets_folder=str(resources.files(__package__) / "assets"),
        title="shaderdelta",
        update_title="",
        compress=True,
        suppress_callback_exceptions=True,  # A page's components exist only while it is shown.
        on_error=_show_error,
    )
    app.index_string = app.index_string.replace("{%favicon%}", '<link rel="icon" href="/assets/icon.svg">')
    app.layout = lambda: _frame(tracker)
    app.server.after_request(_add_headers)

    @app.callback(Output("page", "children"), Input("url", "pathname"), Input("url", "search"))
    def route(path: str | None, search: str | None) -> Component:
        page = _PAGES.get((path or "").rstrip("/") or "/")
        if page is None:
            return notice("There is no such page.", dcc.Link("Go to the commits.", href=urls.COMMITS))
        layout: Component = page.layout(tracker, urls.Query(search or ""))
        return layout

    @app.callback(
        Output(CHANGED, "data"),
        Output("outage", "children"),
        Input("poll", "n_intervals"),
        State(CHANGED, "data"),
        prevent_initial_call=True,
    )
    def watch(_ticks: int, seen: str) -> tuple[Any, None]:
        marker = change_marker(tracker)
        return (no_update if marker == seen else marker), None

    for page in _PAGES.values():
        page.register(app, tracker)
    return app


def _frame(tracker: Tracker) -> Component:
    header = [
        dcc.Link(["shader", html.B("delta")], href=urls.COMMITS, className="brand"),
        html.Span(tracker.settings.name, className="project"),
        html.Nav(dcc.Link("Commits", href=urls.COMMITS)),
    ]
    try:
        marker = change_marker(tracker)
    except UnreachableError:
        marker = None
    return html.Div(
        [
            dcc.Location(id="url", refresh=False),
            dcc.Interval(id="poll", interval=_POLL_MILLISECONDS),
            dcc.Store(id=CHANGED, data=marker),
            html.Header(header),
            html.Main([html.Div(id="outage"), html.Div(id="page")]),
        ]
    )


def _show_error(error: Exception) -> None:
    if not isinstance(error, UserError):
        raise error
    set_props("outage", {"children": notice(str(error), "The page keeps trying.", tone="bad")})


def _add_headers(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    return response
