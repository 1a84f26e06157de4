"""A request as HTTP, its answer back, and when to send it again. There is no I/O here."""

import random
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urlsplit

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from sayso_core.errors import Code, Misconfigured, SaysoError, Unavailable
from sayso_core.state.events import Event
from sayso_producers.calls import Request
from sayso_producers.routes import ROUTES, SILENCES

_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 5.0  # seconds


class Message(NamedTuple):
    method: str
    target: str  # the path and the query
    headers: dict[str, str]
    body: bytes | None
    timeout: float  # the longest silence, in seconds


class Wire:
    def __init__(self, url: str, token: str, timeout: float, retries: int) -> None:
        self.origin, self._prefix = _split(url)
        self.url = self.origin + self._prefix
        token = token.strip()
        if not (token and token.isascii() and token.isprintable()):
            raise SaysoError(
                Code.UNAUTHENTICATED, "That is not a token. Make one with `sayso token create`."
            )
        self._headers = {"Authorization": f"Bearer {token}"}
        self._timeout, self.retries = timeout, retries
        self._closed = False

    def encode(self, request: Request, **changed: Any) -> Message:
        """Every POST gets a key, so that sending the same message again is safe."""
        if self._closed:
            raise SaysoError(Code.UNAVAILABLE, "This client has been closed.")
        named = {"requester": request.requester, "conversation": request.conversation}
        given = {n: v for n, v in (named | request.arguments | changed).items() if v is not None}
        if "db" in given:
            raise SaysoError(Code.INVALID_REQUEST, "`db` works only with `app.client()`.")
        try:
            return self._message(request.operation, given)
        except ValueError:
            message = "The request holds a value that is not JSON."
            raise SaysoError(Code.INVALID_REQUEST, message) from None

    def _message(self, operation: str, given: dict[str, Any]) -> Message:
        method, path = ROUTES[operation]
        ids = {n: quote(given.pop(n), safe="") for n in list(given) if f"{{{n}}}" in path}
        # A server decodes a slash before it routes, so such an id would name another route.
        if any(not id or ("%2F" in id and name != "conversation") for name, id in ids.items()):
            raise SaysoError(Code.NOT_FOUND, "There is no such id.")
        target = self._prefix + path.format_map(ids)
        timeout = self._timeout + given.get("wait", SILENCES.get(operation, 0))
        whole = next((value for value in given.values() if isinstance(value, BaseModel)), None)
        if method == "GET":
            query = whole.model_dump(mode="json", exclude_none=True) if whole else given
            said = urlencode({name: value for name, value in query.items() if value is not False})
            return Message(method, target + (said and f"?{said}"), self._headers, None, timeout)
        key = given.pop("key", None) or secrets.token_hex(16)
        if not key.isprintable() or key != key.strip():
            message = "key: must be printable characters with no space at either end"
            raise SaysoError(Code.INVALID_REQUEST, message)
        headers = {**self._headers, "Idempotency-Key": key, "Content-Type": "application/json"}
        body = whole.model_dump_json(exclude_defaults=True).encode() if whole else to_json(given)
        return Message(method, target, headers, body, timeout)

    def decode(self, request: Request, body: bytes) -> Any:
        try:
            return request.returns.model_validate_json(body)
        except ValidationError:
            raise self.stranger(200) from None

    def refusal(self, status: int, headers: Mapping[str, str], body: bytes) -> SaysoError:
        retry_after = headers.get("Retry-After", "")
        with suppress(ValueError, KeyError, TypeError):
            said = from_json(body)
            code, detail = Code(said["code"]), str(said["detail"])
            if code is Code.UNAVAILABLE:
                return Unavailable(detail)
            return SaysoError(code, detail, retry_after=float(retry_after) if retry_after else None)
        if status >= 500:
            return Unavailable(f"{self.url} answered {status}. Is Sayso running behind it?")
        return self.stranger(status)

    def stranger(self, status: int) -> SaysoError:
        return Misconfigured(f"{self.url} answered {status}, and not as Sayso does. Check the URL.")

    def close(self) -> None:
        self._closed = True


class Attempts:
    def __init__(self, wire: Wire) -> None:
        self._wire, self._failures = wire, 0

    def pause_after(self, error: Exception) -> float:
        """How long to wait before sending again. Raise a SaysoError if that would not help."""
        if not isinstance(error, SaysoError):
            why = str(error.__cause__ or error) or type(error).__name__
            remedy = "Is the server running? Check the URL (SAYSO_URL)."
            error = Unavailable(f"Cannot reach Sayso at {self._wire.url}: {why}. {remedy}")
        passing = error.retry_after is not None and error.code in (Code.UNAVAILABLE, Code.CONFLICT)
        if not passing or self._failures >= self._wire.retries:
            raise error from None
        pause = min(_FIRST_PAUSE * 2.0 ** min(self._failures, 10), _LONGEST_PAUSE)
        self._failures += 1
        if error.code is Code.CONFLICT:  # the first attempt is still in progress
            return max(pause, error.retry_after or 0)
        return pause * random.uniform(0.5, 1)


class EventReader:
    """A run's events, each once, over as many connections as that takes."""

    def __init__(self, wire: Wire, request: Request) -> None:
        self._wire, self._request = wire, request
        self._after: int = request.arguments["after"]
        self._events = TypeAdapter(Event)
        self._unfinished = b""
        self.attempts = Attempts(wire)
        self.ended = False

    def resume(self) -> Message:
        self._unfinished = b""
        return self._wire.encode(self._request, after=self._after)

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.ended = status == 204
        if not (self.ended or headers.get("Content-Type", "").startswith("text/event-stream")):
            raise self._wire.stranger(status)
        self.attempts = Attempts(self._wire)

    def read(self, chunk: bytes) -> Iterator[Event]:
        *lines, self._unfinished = (self._unfinished + chunk).split(b"\n")
        # The server writes each event whole, id included, on one line of data.
        for line in lines:
            if line.startswith(b"data:"):
                event = self._events.validate_json(line.removeprefix(b"data:"))
                self._after, self.ended = self._after + 1, self.ended or event.kind == "end"
                yield event

    def finish(self) -> None:
        if not self.ended:
            raise Unavailable(f"The events from {self._wire.url} stopped before the run ended.")


def _split(url: str) -> tuple[str, str]:
    """The origin, and the prefix that the server is mounted under."""
    with suppress(ValueError):
        parts = urlsplit(url.strip().rstrip("/"))
        plain = not ("@" in parts.netloc or " " in parts.netloc or parts.query or parts.fragment)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and plain:
            return f"{parts.scheme}://{parts.netloc}", quote(parts.path, safe="/%")
    raise Misconfigured("The server's URL must look like http://127.0.0.1:8000, with no password.")
