"""The OpenAPI document, with what `ApiRoute` adds to each route and FastAPI cannot see."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import iter_route_contexts

from sayso.server.api import LONGEST_KEY, ApiRoute
from sayso.server.callers import COOKIE
from sayso.server.problems import MEDIA_TYPE, Problem

_SCHEMAS = "#/components/schemas/"
_SECURITY = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "session": {"type": "apiKey", "in": "cookie", "name": COOKIE},
}
_REFUSED = {
    "400": "The request is malformed",
    "401": "Nobody is signed in",
    "403": "A scope is missing, or the Origin is another site's",
    "404": "There is no such thing in this tenant",
    "409": "It conflicts with the present state, or with its key's first use",
    "503": "A service cannot be reached",
}
_BODY_REFUSED = {"413": "The body is too large or too deep", "415": "The body is not JSON"}
_POST_REFUSED = {
    "422": "The batch cannot be used",
    "429": "It is over a rate, a backlog or a budget",
}


def describe_api(server: FastAPI) -> dict[str, Any]:
    document = get_openapi(
        title=server.title, version=server.version, summary=server.summary, routes=server.routes
    )
    components = document["components"]
    components["securitySchemes"] = _SECURITY
    schemas, problem = (
        components["schemas"],
        Problem.model_json_schema(ref_template=_SCHEMAS + "{model}"),
    )
    schemas |= problem.pop("$defs") | {"Problem": problem}
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    for context in iter_route_contexts(server.routes):
        route = context.original_route
        for method in getattr(route, "methods", ()):
            if operation := document["paths"].get(context.path_format, {}).get(method.lower()):
                operation["operationId"] = context.name
                operation["responses"].pop("422", None)
                if isinstance(route, ApiRoute):
                    _complete(operation, route, method)
    return document


def _complete(operation: dict[str, Any], route: ApiRoute, method: str) -> None:
    refused = _REFUSED | (_BODY_REFUSED if route.body_field else {})
    if route.signed_in:
        operation["security"] = [{name: []} for name in _SECURITY]
    if method == "POST":
        refused |= _POST_REFUSED
        schema = {"type": "string", "minLength": 1, "maxLength": LONGEST_KEY}
        operation.setdefault("parameters", []).append(
            {
                "name": "Idempotency-Key",
                "in": "header",
                "required": route.needs_key,
                "schema": schema,
            }
        )
    content = {MEDIA_TYPE: {"schema": {"$ref": _SCHEMAS + "Problem"}}}
    for status, description in sorted(refused.items()):
        operation["responses"][status] = {"description": description, "content": content}
