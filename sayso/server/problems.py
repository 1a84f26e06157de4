"""Errors as RFC 9457 problems. None repeats what the caller sent, which may be a secret."""

import math
from collections.abc import Mapping
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from sayso_core.errors import Code, SaysoError
from sayso_core.values import Value, wrong_fields

MEDIA_TYPE = "application/problem+json"

# Any other code says that a well-formed batch cannot be used, which is 422.
_STATUS = {
    Code.INVALID_REQUEST: 400,
    Code.UNAUTHENTICATED: 401,
    Code.FORBIDDEN: 403,
    Code.DENIED: 403,
    Code.REVOKED: 403,
    Code.NOT_FOUND: 404,
    Code.CONFLICT: 409,
    Code.WRONG_DIGEST: 409,
    Code.SETTLED: 409,
    Code.HALTED: 409,
    Code.EXPIRED: 409,
    Code.STALE: 409,
    Code.CANNOT_UNDO: 409,
    Code.TOO_LARGE: 413,
    Code.RATE_LIMITED: 429,
    Code.OVER_BUDGET: 429,
    Code.INTERNAL: 500,
    Code.DATABASE_ERROR: 500,
    Code.UNAVAILABLE: 503,
    Code.MISCONFIGURED: 503,
}


class Problem(Value):
    type: str
    title: str
    status: int
    code: Code
    detail: str


def problem(
    error: SaysoError, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    status = status or _STATUS.get(error.code, 422)
    sent = dict(headers or {})
    if error.retry_after is not None:
        sent["Retry-After"] = str(math.ceil(error.retry_after))
    if status == 401:
        sent["WWW-Authenticate"] = "Bearer"
    title = HTTPStatus(status).phrase
    body = Problem(
        type="about:blank", title=title, status=status, code=error.code, detail=error.message
    )
    return Response(body.model_dump_json(), status, sent, MEDIA_TYPE)


REFUSALS = (SaysoError, RequestValidationError, HTTPException)


def refusal(error: Exception) -> Response:
    """Return the answer to any of REFUSALS."""
    if isinstance(error, SaysoError):
        return problem(error)
    if isinstance(error, RequestValidationError):
        # A location starts with "body" or "query", which is worth saying only if it is all.
        found = [(wrong["loc"][1:] or wrong["loc"], wrong["msg"]) for wrong in error.errors()]
        return problem(SaysoError(Code.INVALID_REQUEST, wrong_fields(found)))
    assert isinstance(error, HTTPException)
    if error.status_code == 404:
        return problem(SaysoError(Code.NOT_FOUND, "There is no such route. See /openapi.json."))
    code = next((code for code, status in _STATUS.items() if status == error.status_code), None)
    code = Code.CONFLICT if error.status_code == 412 else code
    refused = SaysoError(code or Code.INVALID_REQUEST, str(error.detail))
    return problem(refused, error.status_code, error.headers)


async def refuse(request: Request, error: Exception) -> Response:
    return refusal(error)
