"""Performs the writes that pages make. A form names its action, and one callback performs them all."""

import base64
import dataclasses
import hashlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from dash import Dash, Input, Output, html, set_props
from dash.development.base_component import Component
from werkzeug.exceptions import Forbidden, Unauthorized

from ...service.projects import Project
from ...service.tokens import Permission
from ...support.errors import InputError, UserError
from ...support.text import printable
from .. import urls
from ..components.formatting import without_commands
from ..components.layout import notice
from ..security.access import require_for_page

# assets/forms.js puts a form into the first store, and learns from the second that its action succeeded.
STORES = _SUBMITTED, _SUCCEEDED = "submitted", "succeeded"
MESSAGE = "message"


class Fields(dict[str, Any]):
    """Holds a form's values. They come from the browser, so their types are not taken on trust.

    `by` is the server's own: the name of the token that came with them.
    """

    def text(self, key: str) -> str:
        value = self.get(key)
        return value.replace("\0", "").strip() if isinstance(value, str) else ""

    def words(self, key: str) -> list[str]:
        """Returns the comma-separated words of a field."""
        return [word.strip() for word in self.text(key).split(",") if word.strip()]

    def ids(self, key: str) -> list[int]:
        return [int(word) for word in self.text(key).split() if word.isdecimal() and len(word) < 10]

    def files(self, key: str) -> dict[str, bytes]:
        """Returns the files chosen in a `file_input`, by name."""
        chosen = self.get(key) or {}
        try:
            return {printable(name): base64.b64decode(data) for name, data in chosen.items()}
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError("the files did not arrive whole. Choose them again.") from error


@dataclass(frozen=True)
class Done:
    message: str | None = None
    go_to: str | None = None


@dataclass(frozen=True)
class Action:
    perform: Callable[[Project, Fields], Done]
    permission: Permission = Permission.WRITE
    terms: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """The label of the field that stands for each of the command line's flags, for messages that name one."""


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def form(action: str, *children: Component, **fields: str) -> Component:
    """Returns a form that performs the action, with these fields and the values of its named inputs."""
    data: dict[str, Any] = {f"data-{key}": value for key, value in (fields | {"action": action}).items()}
    return html.Form(list(children), id=f"form-{digest(data)}", className="action", **data)


def offer(reason: str, label: str, action: str, **fields: str) -> Component:
    """Returns a notice with a button, for work that a look at the page may not start."""
    button = form(action, html.Button(label, className="main"), **fields)
    return html.Div([html.P(reason), button], className="notice offer")


def field(label: str, control: Component) -> Component:
    return html.Label([html.Span(label), control])


def register(app: Dash, project: Project, actions: Mapping[str, Action]) -> None:
    @app.callback(Output(MESSAGE, "children"), Input(_SUBMITTED, "data"), prevent_initial_call=True)
    def perform(submitted: object) -> Component | None:
        fields = Fields(submitted if isinstance(submitted, dict) else {})
        if (action := actions.get(fields.text("action"))) is None:
            return notice("That did not work: this page is out of date. Load it again.", tone="bad")
        try:
            fields["by"] = require_for_page(project, action.permission)
            done = action.perform(project, fields)
        except (Unauthorized, Forbidden) as refusal:
            # In a tab of its own, so that the form keeps what was typed.
            sign_in = html.A("Sign in", href=urls.link(urls.SIGN_IN, permission=action.permission), target="_blank")
            advice = [sign_in, f" with a token that may {action.permission}, then try again."]
            cause = refusal.description if isinstance(refusal, Forbidden) else "you are not signed in."
            return notice(f"That did not work: {cause}", advice, tone="bad")
        except UserError as error:
            return notice(f"That did not work: {without_commands(str(error), action.terms)}", tone="bad")
        set_props(_SUCCEEDED, {"data": {"form": fields.text("form"), "goTo": done.go_to, "at": time.time()}})
        return notice(done.message) if done.message else None

    app.clientside_callback(  # type: ignore[no-untyped-call]
        "window.shaderdelta.formSucceeded", Input(_SUCCEEDED, "data"), prevent_initial_call=True
    )
