"""Which scripts the browser loads. On a first visit they cost more than everything else together."""

import gzip
import re
from functools import cache
from importlib import metadata, resources
from typing import Any

import flask
from dash import Dash

PLOTLY = f"/scripts/plotly-{metadata.version('plotly')}.js"

# No page has a DataTable. The polyfill is for browsers that could not show these pages, and slows all others.
_UNUSED = re.compile(r'<script src="[^"]*/dash/(?:deps/polyfill@|dash_table/)[^"]*"></script>')

# The theme is set in the head, so that a dark page never flashes white.
_HEAD = '<link rel="icon" href="/assets/icon.svg"><script src="/assets/theme.js"></script>'
_FOR_A_YEAR = f"max-age={365 * 24 * 3600}"

_EVERY_TRACE_TYPE = re.compile(r"([;,])([\w$]+)\.register\(\[((?:[\w$]+\(\),){30,}[\w$]+\(\))\]\)")
_FACTORY_START, _FACTORY_END = ": this, () => {\n", "return Plotly;\n}));"


class LeanDash(Dash):
    def interpolate_index(self, *arguments: Any, **parts: Any) -> str:
        parts |= {"scripts": _UNUSED.sub("", parts["scripts"]), "favicon": _HEAD}
        page: str = super().interpolate_index(*arguments, **parts)  # type: ignore[no-untyped-call]
        return page.replace("<html>", '<html lang="en">', 1)


def serve_scripts(server: flask.Flask) -> None:
    @server.get(PLOTLY)
    def plotly() -> flask.Response:
        script, headers = packed_plotly(), {"Cache-Control": _FOR_A_YEAR, "Vary": "Accept-Encoding"}
        if flask.request.accept_encodings["gzip"]:
            headers["Content-Encoding"] = "gzip"
        else:
            script = gzip.decompress(script)
        return flask.Response(script, headers=headers, mimetype="text/javascript")

    @server.after_request
    def let_browsers_keep_assets(response: flask.Response) -> flask.Response:
        """Dash puts the file's time into the address, as `m`."""
        if flask.request.path.startswith("/assets/") and "m" in flask.request.args and response.status_code == 200:
            response.headers["Cache-Control"] = _FOR_A_YEAR
        return response


@cache
def packed_plotly() -> bytes:
    """The installed plotly.js, made quick to start. An edit that no longer fits it is left out, and costs only time."""
    script = (resources.files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    return gzip.compress(parsed_early(without_other_traces(script)).encode(), compresslevel=3)


def without_other_traces(script: str) -> str:
    """Plotly sets up some fifty types of trace, maps and 3D among them. Scatter is built in, so this stops at bars."""

    def up_to_bars(call: re.Match[str]) -> str:
        before, plotly, loaders = call.groups()
        return f'{before}[{loaders.replace("()", "")}].some(load=>({plotly}.register(load()),load().name=="bar"))'

    start = max(0, script.rfind(".register([") - 100)
    return script[:start] + _EVERY_TRACE_TYPE.sub(up_to_bars, script[start:], count=1)


def parsed_early(script: str) -> str:
    """Browsers compile a function in parentheses while it downloads. Any other they parse again when it is called."""
    if _FACTORY_START not in script or _FACTORY_END not in script:
        return script
    script = script.replace(_FACTORY_START, ": this, (function() {\n", 1).replace(_FACTORY_END, "return Plotly;\n})));")
    return script.replace("var Plotly=(()=>{", "var Plotly=(function(){", 1)
