"""How a request is written as HTTP, how its answer is read, and when it is sent again.

Nothing here does I/O, so the blocking and the async channel share all of it.
"""

import random
import secrets
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlsplit

import httpx
from httpx_sse import ServerSentEvent
from pydantic import TypeAdapter, ValidationError

from sayso_core import exact_json
from sayso_core.errors import Code, Misconfigured, SaysoError, Unavailable
from sayso_core.state.events import Event
from sayso_producers.declaring import PATH_PARAMETER, Request

_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 5.0  # seconds


class Wire:
    def __init__(self, url: str, token: str, timeout: float, retries: int) -> None:
        self.url = _base_url(url)
        token = token.strip()
        if not (token and token.isascii() and token.isprintable()):
            raise SaysoError(
                Code.UNAUTHENTICATED, "That is not a token. Make one with `sayso token create`."
            )
        self._token, self._timeout, self.retries = token, timeout, retries
        self.closed = False

    def encode(self, request: Request) -> httpx.Request:
        """Every POST gets a key, so that sending the same message again is safe."""
        if self.closed:
            raise SaysoError(Code.UNAVAILABLE, "This client has been closed.")
        if request.db is not None:
            raise SaysoError(Code.INVALID_REQUEST, "`db` works only with `app.client()`.")
        operation, fields = request.operation, request.fields
        headers = {b"Authorization": f"Bearer {self._token}".encode()}
        query = body = None
        try:
            if fields and operation.method == "GET":
                query = fields.model_dump(mode="json", exclude_defaults=True)
            elif fields:
                body = fields.model_dump_json(exclude_defaults=True).encode()
        except ValueError:
            message = "The request holds a value that is not JSON."
            raise SaysoError(Code.INVALID_REQUEST, message) from None
        if operation.method == "POST":
            headers |= {b"Idempotency-Key": _key(request), b"Content-Type": b"application/json"}
        timeout = httpx.Timeout(self._timeout + getattr(fields, "wait", operation.silence))
        return httpx.Request(
            operation.method,
            self.url + _path(request),
            params=query,
            headers=headers,
            content=body,
            extensions={"timeout": timeout.as_dict()},
        )

    def decode(self, request: Request, response: httpx.Response) -> Any:
        if not response.is_success:
            raise self.error_in(response)
        try:
            return request.operation.returns.model_validate_json(response.content)
        except ValidationError:
            raise self.not_sayso(response) from None

    def error_in(self, response: httpx.Response) -> SaysoError:
        retry_after = response.headers.get("Retry-After")
        with suppress(ValueError, KeyError, TypeError):
            problem = response.json()
            code, detail = Code(problem["code"]), str(problem["detail"])
            if code is Code.UNAVAILABLE:
                return Unavailable(detail)
            return SaysoError(code, detail, retry_after=float(retry_after) if retry_after else None)
        if (status := response.status_code) >= 500:
            return Unavailable(f"{self.url} answered {status}. Is Sayso running behind it?")
        return self.not_sayso(response)

    def not_sayso(self, response: httpx.Response) -> SaysoError:
        status = response.status_code
        return Misconfigured(f"{self.url} answered {status}, and not as Sayso does. Check the URL.")

    def close(self) -> None:
        self.closed = True


class Retries:
    """Counts the failures of one request."""

    def __init__(self, wire: Wire) -> None:
        self._wire, self._failures = wire, 0

    def pause_after(self, error: Exception) -> float:
        """Return how long to wait before sending again, or raise if that would not help."""
        if not isinstance(error, SaysoError):
            cause = str(error) or type(error).__name__
            remedy = "Is the server running? Check the URL (SAYSO_URL)."
            error = Unavailable(f"Cannot reach Sayso at {self._wire.url}: {cause}. {remedy}")
        passing = error.retry_after is not None and error.code in (Code.UNAVAILABLE, Code.CONFLICT)
        if not passing or self._failures >= self._wire.retries:
            raise error from None
        pause = min(_FIRST_PAUSE * 2.0 ** min(self._failures, 10), _LONGEST_PAUSE)
        self._failures += 1
        if error.code is Code.CONFLICT:  # The first attempt is still in progress.
            return max(pause, error.retry_after or 0)
        return pause * random.uniform(0.5, 1)


class EventCursor:
    """Keeps the place in a run's events, so that a new connection repeats none and loses none."""

    def __init__(self, wire: Wire, request: Request) -> None:
        self._wire, self._request = wire, request
        self._events = TypeAdapter(Event)
        self._last_id = ""
        self.retries = Retries(wire)
        self.ended = False

    def resume(self) -> httpx.Request:
        message = self._wire.encode(self._request)
        if self._last_id:
            message.headers["Last-Event-ID"] = self._last_id
        return message

    def begin(self, response: httpx.Response) -> bool:
        """Check the start of a response, and say whether events follow."""
        if not response.is_success:
            raise self._wire.error_in(response)
        self.ended = response.status_code == 204
        is_stream = response.headers.get("Content-Type", "").startswith("text/event-stream")
        if not (self.ended or is_stream):
            raise self._wire.not_sayso(response)
        self.retries = Retries(self._wire)
        return not self.ended

    def read(self, sent: ServerSentEvent) -> Iterator[Event]:
        if sent.data:  # A keep-alive has none.
            event = self._events.validate_python(exact_json.loads(sent.data))
            self._last_id, self.ended = sent.id, self.ended or event.kind == "end"
            yield event

    def finish(self) -> None:
        if not self.ended:
            raise Unavailable(f"The events from {self._wire.url} stopped before the run ended.")


def _path(request: Request) -> str:
    path = request.operation.path
    for parameter, id in zip(PATH_PARAMETER.finditer(path), request.ids, strict=True):
        # A server decodes a slash before it routes, so such an id would name another route.
        if not id or ("/" in id and not parameter[0].endswith(":path}")):
            raise SaysoError(Code.NOT_FOUND, "There is no such id.")
        # Dots are escaped too, because httpx would resolve `..` in a path.
        path = path.replace(parameter[0], quote(id, safe="").replace(".", "%2E"))
    return path


def _key(request: Request) -> bytes:
    key = request.key or secrets.token_hex(16)
    if not key.isprintable() or key != key.strip():
        message = "key: must be printable characters with no space at either end"
        raise SaysoError(Code.INVALID_REQUEST, message)
    return key.encode()


def _base_url(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url.strip().rstrip("/"))
        plain = not ("@" in parts.netloc or " " in parts.netloc or parts.query or parts.fragment)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and plain:
            return f"{parts.scheme}://{parts.netloc}{quote(parts.path, safe='/%')}"
    raise Misconfigured("The server's URL must look like http://127.0.0.1:8000, with no password.")
