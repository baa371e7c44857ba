"""Declares routes, which spectree validates and describes, and reads their bodies."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, get_type_hints

import flask
from pydantic import TypeAdapter, ValidationError
from spectree import Response, SpecTree
from werkzeug.exceptions import RequestEntityTooLarge, UnsupportedMediaType

from ...service.tokens import Permission
from ...support.errors import InputError
from .models import Error, Input

PREFIX = "/api/v1"
MAX_UPLOAD_SIZE = 32 << 20
MAX_JSON_SIZE = 1 << 20

Handler = TypeVar("Handler", bound=Callable[..., Any])

_JSON_OBJECT = TypeAdapter(dict[str, Any])


class JsonRequest(flask.Request):
    """Reads a body as JSON whatever its type, since `curl -d` sends that of a form.

    Left to itself, spectree takes such a body, or one that is not valid JSON, for `{}`.
    """

    mimetype = "application/json"

    def get_json(self, *_arguments: Any, **_options: Any) -> dict[str, Any]:
        try:
            return _JSON_OBJECT.validate_json(read_body(MAX_JSON_SIZE).removeprefix(b"\xef\xbb\xbf") or b"{}")
        except ValidationError as error:
            raise InputError(f"the body: {error.errors()[0]['msg']}") from error


def read_body(limit: int = MAX_UPLOAD_SIZE) -> bytes:
    if (flask.request.content_type or "").lower().startswith("multipart/"):
        raise UnsupportedMediaType("send the content itself as the body, as `curl --data-binary` does")
    flask.request.max_content_length = limit
    try:
        return flask.request.get_data()
    except RequestEntityTooLarge:
        raise RequestEntityTooLarge(f"the body is larger than {limit >> 20} MB") from None


def _raise_first_error(_request: object, _response: object, error: Exception | None, *_context: object) -> None:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error


blueprint = flask.Blueprint("api", __name__, url_prefix=PREFIX)
# The spec is never registered with an application, since its documentation pages load scripts from other hosts.
spec = SpecTree(
    "flask",
    title="shaderdelta",
    version="1",
    before=_raise_first_error,
    validation_error_status=400,
    validation_error_model=Error,
    naming_strategy=lambda model: re.sub(r"\W", "", model.__name__),
    nested_naming_strategy=lambda _parent, child: child,
    security_schemes=[{"name": "token", "data": {"type": "http", "scheme": "bearer"}}],
)
PERMISSIONS: dict[str | None, Permission | None] = {}
"""What each endpoint needs. None leaves it open even in a private project."""


def route(method: str, path: str, permission: Permission | None, status: int = 200) -> Callable[[Handler], Handler]:
    """Registers a handler, which takes the project, the path's parameters, and the models `query` and `json`."""
    security: list[dict[str, list[str]]] = [{"token": [permission]}] if permission else []
    if permission == Permission.READ:  # Only a private project asks for a token.
        security.insert(0, {})

    def register(handler: Handler) -> Handler:
        @wraps(handler)
        def view(**arguments: Any) -> tuple[Any, int]:
            return handler(flask.g.project, **arguments), status

        responses = Response(**{f"HTTP_{status}": get_type_hints(handler)["return"]})
        validate = spec.validate(query=Input, resp=responses, security=security, operation_id=handler.__name__)
        blueprint.add_url_rule(path, view_func=validate(view), methods=[method], provide_automatic_options=False)
        PERMISSIONS[f"{blueprint.name}.{handler.__name__}"] = permission
        return handler

    return register
