"""Every write that a page can make. A form names its action, and one callback performs them all."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from dash import Dash, Input, Output, html, set_props
from dash.development.base_component import Component
from werkzeug.exceptions import Forbidden, Unauthorized

from ..support.errors import UserError
from ..tracker.project import Tracker
from .access import SIGN_IN, require_page_writer
from .launcher import Launcher
from .parts import CHANGED, notice

# The store into which assets/navigation.js puts a submitted form, and the element that says what came of it.
SUBMITTED, MESSAGE = "submitted", "message"
_ADDRESS = "url"


class Fields(dict[str, Any]):
    """A form's values. They come from the browser, so their types are not taken on trust.

    `by` is the server's own: the name of the token that came with them.
    """

    def text(self, key: str) -> str:
        value = self.get(key)
        return value.replace("\0", "").strip() if isinstance(value, str) else ""

    def ids(self, key: str) -> list[int]:
        return [int(word) for word in self.text(key).split() if word.isdecimal() and len(word) < 10]


@dataclass(frozen=True)
class Done:
    message: str | None = None
    go_to: str | None = None


Action = Callable[[Tracker, Launcher, Fields], Done]


def form(action: str, *children: Component, **fields: str) -> Component:
    """Submitting it performs the action, with these fields and the values of its named inputs."""
    data: dict[str, Any] = {f"data-{key}": value for key, value in (fields | {"action": action}).items()}
    return html.Form(list(children), className="action", **data)


def register(app: Dash, tracker: Tracker, launcher: Launcher, actions: Mapping[str, Action]) -> None:
    @app.callback(Output(MESSAGE, "children"), Input(SUBMITTED, "data"), prevent_initial_call=True)
    def perform(submitted: dict[str, Any]) -> Component | None:
        try:
            fields = Fields(submitted, by=require_page_writer(tracker))
            if (action := actions.get(fields.text("action"))) is None:
                raise UserError("this page is out of date. Load it again.")
            done = action(tracker, launcher, fields)
        except (Unauthorized, Forbidden) as refusal:
            # In a tab of its own, so that the form keeps what was typed.
            sign_in = html.A("Sign in", href=SIGN_IN, target="_blank")
            return notice(f"That did not work: {refusal.description}", [sign_in, ", then try again."], tone="bad")
        except UserError as error:
            return notice(f"That did not work: {error}", tone="bad")
        if done.go_to:
            set_props(_ADDRESS, {"href": done.go_to})
        else:
            set_props(CHANGED, {"data": time.time()})
        return notice(done.message) if done.message else None
