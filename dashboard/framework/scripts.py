"""Chooses the scripts that the browser loads. On a first visit they cost more than everything else together."""

import re
from typing import Any

import flask
from dash import Dash

from .. import urls

# No page has a DataTable. The polyfill is for browsers that could not show these pages, and slows all others.
_UNUSED = re.compile(r'<script src="[^"]*/dash/(?:deps/polyfill@|dash_table/)[^"]*"></script>')

# The theme is set in the head, so that a dark page never flashes white.
_HEAD = '<link rel="icon" href="{0}/assets/icon.svg"><script src="{0}/assets/theme.js"></script>'

# Dash takes one prefix for all requests. It gets this one, which each page replaces with its own request's.
PREFIX_MARK = "shaderdelta-prefix"
_MARKED = re.compile(rf"(?:/|\\u002f){PREFIX_MARK}")


class LeanDash(Dash):
    def interpolate_index(self, *arguments: Any, **parts: Any) -> str:
        parts |= {"scripts": _UNUSED.sub("", parts["scripts"]), "favicon": _HEAD.format(urls.prefix())}
        page: str = super().interpolate_index(*arguments, **parts)  # type: ignore[no-untyped-call]
        return _MARKED.sub(urls.prefix(), page).replace("<html>", '<html lang="en">', 1)


def cache_assets(response: flask.Response) -> flask.Response:
    """Lets browsers keep an asset whose address has the file's time, which Dash adds as `m`."""
    if flask.request.path.startswith("/assets/") and "m" in flask.request.args and response.status_code == 200:
        response.headers["Cache-Control"] = f"max-age={365 * 24 * 3600}"
    return response
