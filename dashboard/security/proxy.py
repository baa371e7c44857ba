"""Serves requests that come through a reverse proxy, and refuses those that come by DNS rebinding.

A web page can point a name of its own at this machine, and then send any header that scripts may set, `X-Forwarded-*`
among them. So those headers only shape the answer, and never decide who gets one.
"""

import json
import re
from collections.abc import Collection, Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Request, Response
from werkzeug.middleware.proxy_fix import ProxyFix

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")

_ON_LOOPBACK = "shaderdelta.on_loopback"
_PREFIX = re.compile(r"(/\w[\w.~-]*)*", re.ASCII)
# Browsers let no script set these. They send the second to other names than localhost only over TLS, which we lack.
_PROOF_OF_PROXY = ("Via", "Sec-Fetch-Site")
_SIGNS_OF_PROXY = ("via", "forwarded", "x-forwarded-", "x-real-ip")


def accept_proxies(application: WSGIApplication, own_names: Collection[str] | None) -> WSGIApplication:
    """Takes the scheme and the prefix from a proxy. With `own_names`, only a proxy may ask for any other host."""

    def checked(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if problem := _problem(Request(environ), own_names):
            refusal = Response(json.dumps({"error": problem, "status": 400}) + "\n", 400, mimetype="application/json")
            return refusal(environ, start_response)
        return application(environ | {_ON_LOOPBACK: bool(own_names)}, start_response)

    return ProxyFix(checked, x_for=0, x_proto=1, x_prefix=1)


def is_direct(request: Request) -> bool:
    """Returns whether a request shows no sign of a proxy. Left to its defaults, nginx shows only as HTTP/1.0."""
    has_header = any(name.lower().startswith(_SIGNS_OF_PROXY) for name, _ in request.headers)
    has_own_origin = request.origin in (None, f"http://{request.host}")
    is_local = _host_name(request) in LOOPBACK_NAMES and has_own_origin
    return is_local and not has_header and request.environ["SERVER_PROTOCOL"] != "HTTP/1.0"


def is_from_this_machine(request: Request) -> bool:
    """Returns whether a request came directly to a server that listens only on loopback."""
    return bool(request.environ.get(_ON_LOOPBACK)) and is_direct(request)


def _problem(request: Request, own_names: Collection[str] | None) -> str | None:
    if own_names and _host_name(request) not in own_names and not any(map(request.headers.get, _PROOF_OF_PROXY)):
        return "this server does not answer to that Host. A proxy that passes it on must add a Via header."
    if not _PREFIX.fullmatch(request.root_path):
        return "X-Forwarded-Prefix must be a path of letters, digits and _.~-, such as /shaders."
    return None


def _host_name(request: Request) -> str:
    return re.sub(r":\d+$", "", request.host.lower())
