"""Takes a request under /api through its steps: token, route, input and handler. Any error becomes JSON."""

import logging
import re
from typing import Any, get_origin

import flask
from flask import request
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from werkzeug import exceptions
from werkzeug.routing import BaseConverter, Map, Rule

from ...support.errors import InputError, UnreachableError, UserError
from ...tracker.project import Tracker
from ...tracker.tokens import Permission
from ..access import SAFE_METHODS, bearer_secret, require
from ..launcher import Launcher
from .interface import PREFIX, Call, Error, Route
from .routes import ROUTES

LARGEST_UPLOAD = 32 << 20
_LARGEST_JSON = 1 << 20


class _IdConverter(BaseConverter):
    regex = "[0-9]{1,10}"

    def to_python(self, value: str) -> int:
        return int(value)


def _rule(index: int, route: Route) -> Rule:
    path = re.sub(r"{(\w+)}", lambda name: f"<{'id' if route.types[name[1]] is int else 'path'}:{name[1]}>", route.path)
    return Rule(PREFIX + path, endpoint=index, methods=[route.method])


_RULES = Map(
    [_rule(index, route) for index, route in enumerate(ROUTES)],
    converters={"id": _IdConverter},
    strict_slashes=False,
    merge_slashes=False,
)


def mount(server: flask.Flask, tracker: Tracker, launcher: Launcher) -> None:
    """The API answers ahead of Flask's routing, where Dash would give a page for every unknown path."""

    @server.before_request
    def answer() -> flask.Response | None:
        if request.path != "/api" and not request.path.startswith("/api/"):
            return None
        try:
            return _dispatch(tracker, launcher)
        except exceptions.HTTPException as error:
            response = _error(error.code or 500, error.description or error.name)
            response.headers.extend((name, value) for name, value in error.get_headers() if name == "Allow")
            return response
        except UnreachableError as error:
            logging.getLogger(__name__).warning("%s", error)  # It names hosts, which are not everyone's business.
            return _error(503, "the database cannot be reached")
        except UserError as error:
            return _error(400, str(error))
        except Exception:
            logging.getLogger(__name__).exception("%s %r failed", request.method, request.path)
            return _error(500, "the server failed. Its log has the cause.")


def _dispatch(tracker: Tracker, launcher: Launcher) -> flask.Response:
    if request.method not in SAFE_METHODS:
        require(tracker, bearer_secret(), Permission.READ)
    route, arguments = _match()
    token_name = None
    if route.permission and (route.permission != Permission.READ or tracker.settings.private):
        token_name = require(tracker, bearer_secret(), route.permission).name
    result = route.handler(Call(tracker, launcher, token_name), **arguments, **_inputs(route))
    return _json(route.status, result)


def _match() -> tuple[Route, dict[str, Any]]:
    unknown = exceptions.NotFound(f"there is no such path. {PREFIX}/openapi.json lists them.")
    if not request.path.isprintable():
        raise unknown
    try:
        index, arguments = _RULES.bind(request.host).match(request.path, request.method)
    except exceptions.NotFound:
        raise unknown from None
    return ROUTES[index], dict(arguments)


def _inputs(route: Route) -> dict[str, Any]:
    inputs: dict[str, Any] = {}
    try:
        if model := route.types.get("query"):
            inputs["query"] = model.model_validate(_query(model))
        elif request.args:
            raise InputError("this route takes no query parameters")
        if model := route.types.get("body"):
            inputs["body"] = model.model_validate_json(_body(_LARGEST_JSON).removeprefix(b"\xef\xbb\xbf") or b"{}")
    except ValidationError as error:
        mistake = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, mistake['loc'])) or 'the body'}: {mistake['msg']}") from error
    if "upload" in route.types:
        inputs["upload"] = _body(LARGEST_UPLOAD)
    return inputs


def _query(model: type[BaseModel]) -> dict[str, str | list[str]]:
    """A parameter that repeats stays a list, which a field for one value then refuses."""
    lists = {name for name, field in model.model_fields.items() if get_origin(field.annotation) is list}
    return {name: values if name in lists or len(values) > 1 else values[0] for name, values in request.args.lists()}


def _body(limit: int) -> bytes:
    if request.mimetype.startswith("multipart/"):
        raise exceptions.UnsupportedMediaType("send the content itself as the body, as `curl --data-binary` does")
    request.max_content_length = limit
    try:
        return request.get_data()
    except exceptions.RequestEntityTooLarge:
        raise exceptions.RequestEntityTooLarge(f"the body is larger than {limit >> 20} MB") from None


def _error(status: int, message: str) -> flask.Response:
    response = _json(status, Error(error=message.encode(errors="replace").decode(), status=status))
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _json(status: int, content: BaseModel | dict[str, Any]) -> flask.Response:
    data = to_json(content, inf_nan_mode="null") + b"\n"
    return flask.Response(data, status, {"Cache-Control": "no-store"}, mimetype="application/json")
