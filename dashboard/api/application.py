"""Creates the API's Flask application, which checks tokens and answers every error in JSON."""

import logging
from functools import cache
from typing import Any

import flask
from flask import request
from flask_compress import Compress
from pydantic import RootModel
from werkzeug.exceptions import HTTPException, NotFound
from werkzeug.routing import IntegerConverter

from ...service.privacy import PrivateError
from ...service.projects import Project
from ...service.tasks import BusyError
from ...service.tokens import Permission
from ...support.errors import NotFoundError, UnreachableError, UserError
from ..security.access import SAFE_METHODS, bearer_secret, require, withhold_from_outsiders
from .models import Error
from .routing import PERMISSIONS, PREFIX, JsonRequest, blueprint, route, spec

_SIGNED_ENDPOINT = "api.post_webhook"  # It checks a signature in place of a token.
_log = logging.getLogger(__name__)


class _IdConverter(IntegerConverter):
    regex = "[0-9]{1,10}"


class Description(RootModel[dict[str, Any]]):
    """An OpenAPI document."""


def create_api(project: Project) -> flask.Flask:
    """Returns an application of its own, since Dash's answers every unknown path with a page."""
    api = _routed_application()
    api.register_error_handler(Exception, _error_response)
    Compress(api)
    api.after_request(_finish_response)
    withhold_from_outsiders(api, project)

    @api.before_request
    def authorize() -> None:
        if request.method not in SAFE_METHODS and request.endpoint != _SIGNED_ENDPOINT:
            require(project, bearer_secret(), Permission.READ)
        if isinstance(request.routing_exception, NotFound) or not request.path.isprintable():
            raise NotFound(f"there is no such path. {request.script_root}{PREFIX}/openapi.json lists them.")
        permission, token_name = PERMISSIONS.get(request.endpoint), None
        if permission and (permission != Permission.READ or project.settings.private):
            token_name = require(project, bearer_secret(), permission).name
        flask.g.project, flask.g.token_name = project, token_name

    return api


def _routed_application() -> flask.Flask:
    api = flask.Flask(__name__, static_folder=None)
    api.request_class = JsonRequest
    api.url_map.converters["int"] = _IdConverter
    api.url_map.strict_slashes = api.url_map.merge_slashes = False
    api.register_blueprint(blueprint)
    return api


@cache
def openapi_description() -> dict[str, Any]:
    """Returns spectree's description, with the uploads and the errors that it has no way to declare."""
    with _routed_application().app_context():
        description: dict[str, Any] = spec.spec
    for operations in description["paths"].values():
        for operation in operations.values():
            operation["responses"]["default"] = operation["responses"].pop("400") | {"description": "An error"}
    for path in ("logs", "reviews"):
        upload = {"required": True, "content": {"application/octet-stream": {}}}
        description["paths"][f"{PREFIX}/{path}"]["post"]["requestBody"] = upload
    return description


@route("GET", "/openapi.json", None)
def get_description(project: Project) -> Description:
    """Returns the OpenAPI description of these routes."""
    return Description(openapi_description() | {"servers": [{"url": request.script_root or "/"}]})


def _error_response(error: Exception) -> tuple[dict[str, Any], int, dict[str, str]]:
    headers = {}
    match error:
        case HTTPException():
            status, message = error.code or 500, error.description or error.name
            headers = {name: value for name, value in error.get_headers() if name == "Allow"}
        case PrivateError():
            status, message = 401, "this holds the code of a private shader, so it needs a token"
        case BusyError():
            status, message = 503, str(error)
        case UnreachableError():
            _log.warning("%s", error)  # It names hosts, which are not everyone's business.
            status, message = 503, "the database cannot be reached"
        case UserError():
            status, message = 404 if isinstance(error, NotFoundError) else 400, str(error)
        case _:
            _log.error("%s %r failed", request.method, request.path, exc_info=error)
            status, message = 500, "the server failed. Its log has the cause."
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return Error(error=message.encode(errors="replace").decode(), status=status).model_dump(), status, headers


def _finish_response(response: flask.Response) -> flask.Response:
    """Ends the JSON with a newline, for terminals, and keeps it out of caches."""
    response.data = response.data.rstrip() + b"\n"
    response.cache_control.no_store = True
    return response
