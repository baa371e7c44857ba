"""Creates the Dash application: the frame around every page, and routing.

A page's whole state is in its URL, and the server keeps none for a user. To add a page, write a module under pages/
with a `sections.Page`, and add that to `PAGES`.
"""

from collections.abc import Iterable
from contextlib import suppress
from importlib import resources
from wsgiref.types import StartResponse, WSGIEnvironment

import flask
from dash import Dash, Input, Output, State, dcc, html, set_props
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from ..service.projects import Project
from ..service.runs import latest_runs, load_measurements
from ..service.values import RunState
from ..support.errors import UnreachableError, UserError
from . import api, urls
from .components.formatting import without_commands
from .components.layout import choice, notice
from .components.widgets import Widget
from .framework import actions, connection
from .framework.connection import CHANGED, RECONNECTED
from .framework.scripts import PREFIX_MARK, LeanDash, cache_assets
from .framework.sections import not_found
from .pages import (
    comparison,
    compile_time,
    corpus,
    experiment,
    experiments,
    exports,
    overview,
    program,
    queue,
    reduction,
    regressions,
    review,
    reviews,
    runs,
    search,
    shader,
    shaders,
)
from .prometheus import serve_metrics
from .security import access

PAGES = {
    page.path: page
    for page in (
        overview.PAGE,
        comparison.PAGE,
        runs.PAGE,
        corpus.PAGE,
        search.PAGE,
        shader.PAGE,
        shaders.PAGE,
        program.PAGE,
        reduction.PAGE,
        compile_time.PAGE,
        experiments.PAGE,
        experiment.PAGE,
        reviews.PAGE,
        review.PAGE,
        regressions.PAGE,
        queue.PAGE,
    )
}
_MENU = {
    urls.OVERVIEW: "Overview",
    urls.REGRESSIONS: "Regressions",
    urls.RUNS: "Compare",
    urls.CORPUS: "Corpus",
    urls.EXPERIMENTS: "Experiments",
    urls.REVIEWS: "Reviews",
    urls.QUEUE: "Queue",
}

# The browser itself refuses anything from another host.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def create_app(project: Project) -> Dash:
    app = LeanDash(
        __name__,
        assets_folder=str(resources.files(__package__) / "assets"),
        assets_ignore=r"theme\.js",
        requests_pathname_prefix=f"/{PREFIX_MARK}/",
        title="shaderdelta",
        update_title="",
        compress=True,
        suppress_callback_exceptions=True,  # A page's components exist only while it is shown.
        on_error=_show_error,
        hooks=connection.HOOKS,
    )
    app.layout = lambda: _frame(project)
    app.server.after_request(_add_headers)
    _mount(app.server, api.create_api(project))
    access.guard_pages(app.server, project)
    app.server.after_request(cache_assets)
    app.server.register_blueprint(exports.blueprint(project))
    app.server.register_blueprint(reduction.blueprint(project))
    connection.register(app.server, project)
    serve_metrics(app.server, project)

    @app.callback(
        Output("page", "children"),
        Output("menu", "children"),
        Output("shown-path", "data"),
        Input("url", "pathname"),
        Input(RECONNECTED, "data"),
        State("shown-path", "data"),
    )
    def route(path: str | None, _moment: int, shown: str | None) -> tuple[Component, list[Component], str | None]:
        if path is None or path == shown:
            raise PreventUpdate
        if page := PAGES.get(urls.route_of(path)):
            return page.skeleton(), _menu(page.menu), path
        return not_found("There is no such page."), _menu(None), path

    for page in PAGES.values():
        page.register(app, project)
    actions.register(app, project, {name: act for page in PAGES.values() for name, act in page.actions.items()})
    return app


def _mount(server: flask.Flask, api_server: flask.Flask) -> None:
    """Sends the requests under /api to the API's application."""
    pages = server.wsgi_app

    def dispatch(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        is_api = f"{environ['PATH_INFO']}/".startswith("/api/")
        return (api_server if is_api else pages)(environ, start_response)

    api_server.after_request(_add_headers)
    server.wsgi_app = dispatch  # type: ignore[method-assign]


def warm_up(project: Project) -> None:
    """Prepares what the first visitor is likely to want: the history and the latest run's snapshot."""
    with suppress(UserError):  # The pages will say what is wrong.
        overview.draw(project, urls.Query(""))
        for run in latest_runs(project, 1, state=RunState.DONE):
            load_measurements(project, run)


def _frame(project: Project) -> Component:
    try:
        news = connection.news(project)
    except UnreachableError:
        news = connection.NO_NEWS
    box = {"name": "q", "label": "Search", "placeholder": "Shader or commit", "opens": urls.link(urls.SEARCH)}
    header = [
        html.Button("Skip to the page", id="skip"),
        html.A(["shader", html.B("delta")], href=urls.link(urls.OVERVIEW), className="brand"),
        html.Span(project.settings.name, className="project"),
        html.Nav(id="menu"),
        Widget("SearchBox", **box),
        # With a target, since that is no page of Dash's.
        html.A(news["visitor"]["text"], id="visitor", href=urls.link(urls.SIGN_IN), target="_self"),
        html.Button("Theme", id="theme", title="Switch between the light and the dark theme"),
    ]
    return html.Div(
        [
            Widget("Address", id="url"),
            *(dcc.Store(id=name) for name in ("shown-path", CHANGED, RECONNECTED, *actions.STORES)),
            html.Header(header),
            html.Main([connection.outage_notice(news), html.Div(id="page")], tabIndex=-1),
            html.Div(id=actions.MESSAGE, role="alert"),
        ]
    )


def _menu(chosen: str | None) -> list[Component]:
    return [choice(name, urls.link(path), path == chosen) for path, name in _MENU.items()]


def _show_error(error: Exception) -> None:
    if isinstance(error, UnreachableError) or not isinstance(error, UserError):
        raise error
    set_props(actions.MESSAGE, {"children": notice(without_commands(str(error)), tone="bad")})


def _add_headers(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    return response
