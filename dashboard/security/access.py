"""Decides who may read and who may write, and signs browsers in. docs/security.md has the trust model."""

import re
import secrets
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import flask
from flask import request
from werkzeug.exceptions import Forbidden, HTTPException, Unauthorized

from ...service.privacy import withholding
from ...service.projects import Project
from ...service.tasks import Access
from ...service.tokens import Permission, allows, find_token
from ...service.values import Token
from ...support.errors import UnreachableError
from ..urls import SIGN_IN, link
from .proxy import is_direct, is_from_this_machine

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")

_OPEN_PATHS = (SIGN_IN, "/assets/style.css", "/assets/theme.js", "/assets/icon.svg")
_DEMO_SECRET = "SHADERDELTA_DEMO_SECRET"
_COOKIE_SECONDS = 30 * 24 * 3600
_MAX_REQUEST_SIZE = 16 << 20
_LOCAL_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")

_SIGN_IN_PAGE = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<base href="{{ request.script_root }}/">
<title>Sign in · shaderdelta</title>
<link rel="icon" href="assets/icon.svg"><link rel="stylesheet" href="assets/style.css">
<script src="assets/theme.js"></script>
<main>
  <div class="toolbar"><h1>Sign in</h1></div>
  {% if problem %}<div class="notice bad" role="alert"><p>{{ problem }}</p></div>{% endif %}
  <form method="post" action="sign-in" class="sign-in">
    <input type="hidden" name="next" value="{{ next }}">
    <input type="hidden" name="permission" value="{{ permission }}">
    <label>Token <input type="password" name="token" size="50" required autofocus></label>
    <button>Sign in</button> <button name="out" formnovalidate>Sign out</button>
  </form>
  <p>To get a token, run <code>{{ command }}</code> in the project's folder on the server.</p>
  <p>A link from another site arrives without your token. If you have signed in, <a href="{{ next }}">go on</a>.</p>
</main>
</html>"""


def require(project: Project, secret: str | None, permission: Permission) -> Token:
    if not secret:
        raise Unauthorized(f"this needs a token, which '{_token_command(permission)}' makes.")
    if (token := find_token(project, secret)) is None:
        raise Unauthorized("the token is wrong or has been revoked.")
    if not allows(token, permission):
        raise Forbidden(f"the token '{token.name}' lacks the permission '{permission}'.")
    return token


def _token_command(permission: Permission) -> str:
    """Returns the command that makes a token with a permission. Whoever starts a review may want to cancel it."""
    wanted = "write,review" if permission == Permission.REVIEW else permission
    return f"shaderdelta token create NAME --permission {wanted}"


def bearer_secret() -> str | None:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    return secret.strip() if scheme.casefold() == "bearer" else None


def require_for_page(project: Project, permission: Permission) -> str | None:
    """Checks the permission of a page's request, and returns its token's name. A demo visitor has no token."""
    runs_patches = permission == Permission.REVIEW and (project.settings.compiler or project.settings.build)
    if is_demo_visitor() and not runs_patches:
        return None
    return require(project, _page_secret(), permission).name


def visitor_access(project: Project) -> Access:
    """Returns what the server may start for this visitor's look at a page."""
    token = visitor_token(project)
    return Access.WRITER if is_demo_visitor() or (token and allows(token, Permission.WRITE)) else Access.READER


def visitor_token(project: Project) -> Token | None:
    secret = _page_secret() if flask.has_request_context() else None
    return find_token(project, secret) if secret else None


def is_demo_visitor() -> bool:
    if not flask.has_request_context() or not (secret := flask.current_app.config.get(_DEMO_SECRET)):
        return False
    given = request.cookies.get(_cookie_name(), "")
    return is_direct(request) and secrets.compare_digest(secret.encode(), given.encode(errors="replace"))


def withhold_from_outsiders(server: flask.Flask, project: Project) -> None:
    """Keeps private shaders' text out of every answer to a request that has no token and may come from afar."""
    is_published = project.settings.forge and project.settings.forge.dashboard

    @server.before_request
    def choose_audience() -> None:
        flask.g.audience = ExitStack()
        with suppress(UnreachableError):
            if (is_from_this_machine(request) and not is_published) or visitor_token(project):
                return
        flask.g.audience.enter_context(withholding(project))

    server.teardown_request(lambda _error: flask.g.get("audience", ExitStack()).close())


def guard_pages(server: flask.Flask, project: Project) -> None:
    """Guards whatever is not the API: pages, callbacks, scripts and exports."""
    server.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_SIZE
    withhold_from_outsiders(server, project)

    @server.before_request
    def guard() -> flask.Response | None:
        try:
            if request.method not in SAFE_METHODS and _is_cross_origin():
                raise Forbidden("this request comes from another site.")
            if project.settings.private and request.path not in _OPEN_PATHS:
                require(project, _page_secret(), Permission.READ)
        except Unauthorized:
            return _sign_in_page(link(request.full_path.removesuffix("?")), "This project is private.", 401)
        except UnreachableError:
            return flask.Response("The database cannot be reached.", 503, mimetype="text/plain")
        return None

    @server.route(SIGN_IN, methods=["GET", "POST"])
    def sign_in() -> flask.Response:
        destination = request.values.get("next") or _previous_page()
        if request.method != "POST":
            return _sign_in_page(destination, None, 200)
        response = flask.make_response(flask.redirect(_local_address(destination), 303))
        if "out" in request.form:
            response.delete_cookie(_cookie_name(), path=link("/"))
            return response
        secret = request.form.get("token", "").strip()
        try:
            require(project, secret, Permission.READ)
        except HTTPException as error:
            return _sign_in_page(destination, f"That did not work: {error.description}", 401)
        except UnreachableError:
            return _sign_in_page(destination, "The database cannot be reached.", 503)
        return _with_cookie(response, secret)


def sign_in_every_visitor(server: flask.Flask, project: Project) -> None:
    """Signs in the demo's direct visitors, with a secret that opens neither the API nor a private project."""
    secret = server.config[_DEMO_SECRET] = secrets.token_urlsafe(32)

    @server.after_request
    def set_demo_cookie(response: flask.Response) -> flask.Response:
        is_page = response.status_code == 200 and response.mimetype == "text/html" and request.path != SIGN_IN
        is_due = is_page and is_direct(request) and not visitor_token(project)
        return _with_cookie(response, secret) if is_due else response


def _page_secret() -> str | None:
    return bearer_secret() or request.cookies.get(_cookie_name())


def _cookie_name() -> str:
    """Browsers share cookies among a host's ports, each of which may serve another project."""
    return f"shaderdelta-{request.environ['SERVER_PORT']}"


def _with_cookie(response: flask.Response, secret: str) -> flask.Response:
    # A proxy that ends TLS may not say so, but the browser does.
    secure = request.is_secure or (request.origin or "").startswith("https:")
    response.set_cookie(
        _cookie_name(), secret, _COOKIE_SECONDS, path=link("/"), secure=secure, httponly=True, samesite="Strict"
    )
    return response


def _is_cross_origin() -> bool:
    """Returns whether another origin sent the request. SameSite would allow another port or a sibling domain."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    return request.origin is not None and request.origin.partition("://")[2] != request.host


def _previous_page() -> str:
    try:
        address = urlsplit(request.referrer or "")
    except ValueError:
        return "/"
    is_ours = not _is_cross_origin() and address.path != link(SIGN_IN)
    return f"{address.path}?{address.query}".removesuffix("?") if is_ours else "/"


def _local_address(address: str) -> str:
    return address if _LOCAL_ADDRESS.fullmatch(address) and address.startswith(link("/")) else link("/")


def _sign_in_page(destination: str, problem: str | None, status: int) -> flask.Response:
    permission = next((each for each in Permission if each == request.values.get("permission")), Permission.WRITE)
    hint = {"permission": permission, "command": _token_command(permission)}
    page = flask.render_template_string(_SIGN_IN_PAGE, next=_local_address(destination), problem=problem, **hint)
    return flask.Response(page, status, {"WWW-Authenticate": "Bearer"} if status == 401 else {})
