"""Answers the polls of assets/connection.js, from which a page learns of new results, outages and revoked tokens."""

from typing import Any

import flask
from dash.development.base_component import Component

from ...service.projects import Project
from ...service.queue import change_marker
from ...service.regressions import regressions_marker
from ...support.errors import UnreachableError
from ...support.text import printable_lines
from .. import urls
from ..components.formatting import sentence
from ..components.widgets import Widget
from ..security import access

# Two stores: one changes whenever the sections have to be drawn again, and the other when an outage ends.
CHANGED, RECONNECTED = "changed", "reconnected"
HOOKS: Any = {"callback_resolved": "(callback, result) => window.shaderdelta.callbackResolved(callback, result)"}

NO_NEWS = {"marker": None, "visitor": {"name": None, "text": None}}
_PATH = "/changes"


def news(project: Project) -> dict[str, Any]:
    """Returns who is signed in, and a marker that changes whenever a page may have something new to show."""
    token = access.visitor_token(project)
    text = f"Signed in as {token.name}" if token else None if access.is_demo_visitor() else "Sign in"
    return {
        "marker": f"{change_marker(project)} {regressions_marker(project)}",
        "visitor": {"name": token and token.name, "text": text},
    }


def outage_notice(shown: dict[str, Any]) -> Component:
    """Returns the component that polls. It is empty while the server answers."""
    return Widget("Connection", href=urls.link(_PATH), news=shown, signIn=urls.link(urls.SIGN_IN, permission="read"))


def register(server: flask.Flask, project: Project) -> None:
    @server.get(_PATH)
    def changes() -> tuple[dict[str, Any], dict[str, str]]:
        return news(project), {"Cache-Control": "no-store"}

    @server.errorhandler(UnreachableError)
    def unreachable(error: UnreachableError) -> flask.Response:
        return flask.Response(sentence(printable_lines(str(error))), 503, mimetype="text/plain")
