"""Writes the OpenAPI description from the routes and their handlers' signatures."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from ...tracker.tokens import Permission
from .interface import PREFIX, Error, Route

Json = dict[str, Any]

_SECURITY: dict[Permission | None, list[Json]] = {
    None: [],
    Permission.READ: [{}, {"token": [Permission.READ]}],  # Only a private project asks for it.
    Permission.WRITE: [{"token": [Permission.WRITE]}],
    Permission.REVIEW: [{"token": [Permission.REVIEW]}],
}


def describe(routes: Sequence[Route]) -> Json:
    used: list[tuple[Any, JsonSchemaMode]] = [(Error, "serialization")]
    used += [(route.types["return"], "serialization") for route in routes]
    used += [(route.types["body"], "validation") for route in routes if "body" in route.types]
    by_use, shared = TypeAdapter.json_schemas(
        [(model, mode, TypeAdapter(model)) for model, mode in used], ref_template="#/components/schemas/{model}"
    )
    contents = {model: {"application/json": {"schema": schema}} for (model, _), schema in by_use.items()}
    paths: dict[str, Json] = {}
    for route in routes:
        paths.setdefault(PREFIX + route.path, {})[route.method.lower()] = _operation(route, contents)
    return {
        "openapi": "3.1.0",
        "info": {"title": "shaderdelta", "version": "1"},
        "paths": paths,
        "components": {"schemas": shared["$defs"], "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(route: Route, contents: dict[Any, Json]) -> Json:
    operation = {
        "operationId": route.handler.__name__,
        "description": route.description,
        "security": _SECURITY[route.permission],
        "parameters": _parameters(route),
        "responses": {
            str(route.status): {"description": "Success", "content": contents[route.types["return"]]},
            "default": {"description": "An error", "content": contents[Error]},
        },
    }
    if "body" in route.types:
        operation["requestBody"] = {"required": True, "content": contents[route.types["body"]]}
    if "upload" in route.types:
        operation["requestBody"] = {"required": True, "content": {"application/octet-stream": {}}}
    return operation


def _parameters(route: Route) -> list[Json]:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": TypeAdapter(route.types[name]).json_schema()}
        for name in re.findall(r"{(\w+)}", route.path)
    ]
    if model := route.types.get("query"):
        query = model.model_json_schema()
        parameters += [
            {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": schema}
            for name, schema in query["properties"].items()
        ]
    return parameters
