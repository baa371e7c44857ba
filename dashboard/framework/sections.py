"""Defines a page as sections, each a function of the project and the URL that is redrawn when either changes.

Sections are fetched side by side, so a slow one holds up nothing else. One that comes out as before is not sent again,
and one that differs is updated in place. Where an element is replaced even so, assets/drafts.js keeps what it held.
"""

import logging
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeVar

from dash import Dash, Input, Output, State, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from ...service.projects import Project
from ...service.tasks import BusyError
from ...support.errors import NotFoundError, UnreachableError, UserError
from .. import urls
from ..components import charts
from ..components.formatting import sentence, without_commands
from ..components.layout import notice
from .actions import Action, digest
from .connection import CHANGED

Content = Component | list[Component] | None
Draw = Callable[[Project, urls.Query], Content]

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Page:
    path: str
    menu: str
    """The path of the menu's entry that it belongs to."""
    sections: Mapping[str, Draw]
    """By element id. A section that returns a component with a `key` is replaced only when that key changes."""
    actions: Mapping[str, Action] = field(default_factory=dict)
    callbacks: Sequence[Callable[[Dash, Project], None]] = ()
    """Each registers the callbacks of a part that needs its own, such as a form that grows."""
    ticks: bool = False
    """Whether it changes with time alone, and so is drawn at every poll."""
    has_charts: bool = False

    def skeleton(self) -> Component:
        components = [charts.load_early()] if self.has_charts else []
        for name in self.sections:
            components += [html.Div(id=name, className="section"), dcc.Store(id=version_of(name))]
        return html.Div(components, id=f"page{self.path}", className="page ticks" if self.ticks else "page")

    def register(self, app: Dash, project: Project) -> None:
        for name in self.sections:
            self._register_section(app, project, name)
        for register in self.callbacks:
            register(app, project)

    def _register_section(self, app: Dash, project: Project, name: str) -> None:
        @app.callback(
            Output(name, "children"),
            Output(version_of(name), "data"),
            Input("url", "search"),
            Input("url", "pathname"),
            Input(CHANGED, "data"),
            State(version_of(name), "data"),
        )
        def draw(search: str | None, path: str, _moment: int, shown: str | None) -> tuple[Any, str]:
            if urls.route_of(path) != self.path:  # The user is on the way to another page.
                raise PreventUpdate
            content = self._draw_or_report_fault(name, project, query := urls.Query(search or ""))
            if (version := digest(getattr(content, "key", None) or content)) == shown:
                raise PreventUpdate
            # Another id has Dash start afresh, so that nothing stays unfolded or scrolled in another view.
            return html.Div(content, id=f"{name}-{digest(query.subject)}"), version

    def _draw_or_report_fault(self, name: str, project: Project, query: urls.Query) -> Content:
        try:
            return self.draw(name, project, query)
        except UnreachableError:
            raise
        except Exception:
            logging.getLogger(__name__).exception("%s could not be drawn for %s", name, query.link(self.path))
            return notice("A fault in shaderdelta hides this part of the page.", "The server's log has it.", tone="bad")

    def draw(self, name: str, project: Project, query: urls.Query) -> Content:
        try:
            return self.sections[name](project, query)
        except NotFoundError as error:  # Only the page's first section says so.
            return not_found(sentence(without_commands(str(error)))) if name == next(iter(self.sections)) else None
        except BusyError as error:
            return notice(str(error), tone="bad")
        except UnreachableError:
            raise
        except UserError as error:
            return notice(without_commands(str(error)), tone="bad")


def version_of(section: str) -> str:
    """Returns the id of a store that changes whenever the section is replaced."""
    return f"{section}-version"


def not_found(sentence: str) -> Component:
    return notice(sentence, html.A("Go to the overview.", href=urls.link(urls.OVERVIEW)))


def shared_cache(size: int) -> Callable[[Callable[[_Key], _Value]], Callable[[_Key], _Value]]:
    """Keeps a function's latest results. Sections ask at the same moment, so the first computes and the rest wait."""

    def decorate(function: Callable[[_Key], _Value]) -> Callable[[_Key], _Value]:
        cached, lock = lru_cache(size)(function), threading.Lock()

        def call(key: _Key) -> _Value:
            with lock:
                return cached(key)

        return call

    return decorate
