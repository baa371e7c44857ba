"""Builds the address of each view."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, quote

import flask

from ..service.values import Run

OVERVIEW = "/"
COMPARISON = "/compare"
RUNS = "/runs"
SEARCH = "/search"
CORPUS = "/corpus"
SHADER = "/shader"
SHADERS = "/shaders"
PROGRAM = "/program"
EXPERIMENTS = "/experiments"
EXPERIMENT = "/experiment"
REVIEWS = "/reviews"
REVIEW = "/review"
REDUCTION = "/reduction"
REDUCTION_FILES = "/reduction.zip"
TIMING = "/timing"
REGRESSIONS = "/regressions"
QUEUE = "/queue"
EXPORT = "/export"
SIGN_IN = "/sign-in"

# How a comparison lists its programs. A program's page carries these along, for the way back.
_COMPARISON_VIEW = ("metric", "app", "like", "grouped", "sort", "filter", "page")


class Query(dict[str, str]):
    """Holds the values after the `?`. Anyone can edit them, so a page ignores what it does not understand."""

    def __init__(self, search: str) -> None:
        # PostgreSQL refuses a NUL even in a question.
        super().__init__((key, value.replace("\0", "")) for key, value in parse_qsl(search.removeprefix("?")))

    def number(self, key: str) -> int | None:
        text = self.get(key, "")
        return int(text) if text.isdecimal() and len(text) < 10 else None

    @property
    def page(self) -> int:
        return self.number("page") or 1

    @property
    def comparison_view(self) -> dict[str, str]:
        return {key: value for key, value in self.items() if key in _COMPARISON_VIEW}

    @property
    def subject(self) -> dict[str, str]:
        """Returns the values but for those that only sort, filter or page a list."""
        return {key: value for key, value in self.items() if not key.endswith(("sort", "filter", "page"))}

    def narrowed(self, path: str, **changes: str | None) -> str:
        """Returns `link` for changes that choose other rows. Unless nothing changes, the lists start again."""
        is_same = all(self.get(key) == value for key, value in changes.items())
        return self.link(path, **changes, **{key: None for key in self if key.endswith("page") and not is_same})

    def link(self, path: str, **changes: object) -> str:
        """Returns this view's address with some values changed. None removes one."""
        return link(path, **{**self, **changes})


def prefix() -> str:
    """Returns the path under which a proxy publishes the dashboard, or an empty string."""
    return flask.request.script_root if flask.has_request_context() else ""


def route_of(pathname: str | None) -> str:
    """Returns the path of the page that the browser's address names."""
    return (pathname or "").removeprefix(prefix()).rstrip("/") or "/"


def link(path: str, /, **values: object) -> str:
    """Returns the address that a browser needs for a path. Values that are None are left out."""
    # A chart has a link for each point, and `urlencode` takes several times as long.
    query = "&".join(f"{_quoted(key)}={_quoted(value)}" for key, value in values.items() if value is not None)
    return prefix() + (f"{path}?{query}" if query else path)


def _quoted(value: object) -> str:
    text = str(value)
    return text if text.isascii() and text.isalnum() else quote(text)


def comparison(before: Run | None, after: Run, **values: object) -> str:
    return link(COMPARISON, before=before and before.id, after=after.id, **values)


def program(before_id: int, after_id: int, key: Mapping[str, Any], origin: Query | None = None) -> str:
    """Returns a program page's address. `key` is any row that names a program, and `origin` the linking view."""
    entry = None if key["entry"] == "main" else key["entry"]
    names = {"shader": key["shader"], "entry": entry, "stage": key["stage"], "variant": key["variant"]}
    return link(PROGRAM, before=before_id, after=after_id, **names, **(origin.comparison_view if origin else {}))


def shader(name: str, run: Run) -> str:
    """Returns the address of a shader's history up to a run."""
    return link(SHADER, shader=name, after=run.id)
