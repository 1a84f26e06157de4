"""Reading a request's JSON, and refusing what is too large before it has all arrived."""

import asyncio
import codecs
import re
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from sayso_core import exact_json
from sayso_core.errors import Code, SaysoError
from sayso_core.limits import Limits, check_nesting

_JSON = re.compile(r"application/([\w.-]+\+)?json\s*(;|$)", re.IGNORECASE)
# This matches an escaped backslash, or a whole surrogate pair.
_HARMLESS = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..", re.IGNORECASE)
_UNSTORABLE = re.compile(rb"\\u(0000|d[89a-f])", re.IGNORECASE)
_ENVELOPE = 3  # An action's arguments start this many levels deep in a body.
_SLOWEST_CHUNK = 30  # seconds


async def read_body(request: Request, limits: Limits, *, attachments: bool) -> bytes:
    kind = request.headers.get("content-type")
    if kind and not _JSON.match(kind):
        raise HTTPException(415, "Send JSON, with `Content-Type: application/json`.")
    if request.headers.get("content-encoding", "identity") != "identity":
        raise HTTPException(415, "Send the body without compression.")
    most = limits.body_bytes + (limits.attachment_bytes * 4 // 3 if attachments else 0)
    if int(request.headers.get("content-length", 0)) > most:
        raise _too_large(limits, attachments)
    body, limit = bytearray(), limits.body_bytes
    while True:
        chunk, more = await _next_chunk(request)
        body += chunk
        # All else fits in body_bytes, so attachments have begun by then if there are any.
        if limit < len(body) and limit < most and b'"attachments"' in body:
            limit = most
        if len(body) > limit:
            raise _too_large(limits, attachments)
        if not more:
            return bytes(body).removeprefix(codecs.BOM_UTF8)


async def _next_chunk(request: Request) -> tuple[bytes, bool]:
    try:
        async with asyncio.timeout(_SLOWEST_CHUNK):
            message = await request.receive()
    except TimeoutError:
        raise HTTPException(408, "The rest of the body never came.") from None
    if message["type"] != "http.request":
        raise ClientDisconnect
    return message.get("body", b""), message.get("more_body", False)


def _too_large(limits: Limits, attachments: bool) -> SaysoError:
    besides = f", besides {limits.attachment_bytes:,} of attachments" if attachments else ""
    message = f"The body is over the limit of {limits.body_bytes:,} bytes{besides}."
    return SaysoError(Code.TOO_LARGE, message)


def parse_body(body: bytes, limits: Limits) -> Any:
    """Every number keeps the digits that it was written with."""
    try:
        value = exact_json.loads(body.decode())
    except UnicodeError:
        raise SaysoError(Code.INVALID_REQUEST, "The body is not UTF-8.") from None
    except ValueError as error:
        if isinstance(error.__context__, RecursionError):
            message = f"The body is nested more than {limits.nesting} levels deep."
            raise SaysoError(Code.TOO_LARGE, message) from None
        raise SaysoError(Code.INVALID_REQUEST, f"The body is not usable JSON: {error}.") from None
    if body.count(b"[") + body.count(b"{") > limits.nesting:
        check_nesting(value, limits.nesting + _ENVELOPE, "The body")
    if b"\\u" in body and _UNSTORABLE.search(_HARMLESS.sub(b" ", body)):
        message = "The body holds a NUL character or half of a surrogate pair. Remove it."
        raise SaysoError(Code.INVALID_REQUEST, message)
    return value
