"""A request as HTTP, its answer back, and when to send it again. There is no I/O here."""

import random
import secrets
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urlsplit

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from sayso_core.errors import Code, Misconfigured, SaysoError, Unavailable
from sayso_producers.clients.calls import Request

# What is not in the path goes in the query of a GET, or in the body of a POST.
ROUTES = {
    "submit": ("POST", "/v1/runs"),
    "get": ("GET", "/v1/runs/{run_id}"),
    "runs": ("GET", "/v1/runs"),
    "events": ("GET", "/v1/runs/{run_id}/events"),
    "decide": ("POST", "/v1/runs/{run_id}/decisions"),
    "cancel": ("POST", "/v1/runs/{run_id}/cancel"),
    "undo": ("POST", "/v1/runs/{run_id}/undo"),
    "retry": ("POST", "/v1/runs/{run_id}/retry"),
    "settle": ("POST", "/v1/runs/{run_id}/effects/{effect_id}/settle"),
    "halt": ("POST", "/v1/halt"),
    "restore": ("POST", "/v1/restore"),
    "inventory": ("GET", "/v1/inventory"),
    "me": ("GET", "/v1/me"),
}
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0  # seconds


class Message(NamedTuple):
    method: str
    url: str
    headers: dict[str, bytes]
    body: bytes | None
    timeout: float  # the longest silence, in seconds


class Wire:
    def __init__(self, url: str, token: str, timeout: float, retries: int) -> None:
        self.url = _checked_url(url)
        token = token.strip()
        if not (token and token.isascii() and token.isprintable()):
            raise SaysoError(
                Code.UNAUTHENTICATED, "That is not a token. Make one with `sayso token create`."
            )
        self._headers = {"Authorization": f"Bearer {token}".encode()}
        self._timeout, self._retries = timeout, retries

    def encode(self, request: Request, **changed: Any) -> Message:
        """Every POST gets a key, so that sending the same message again is safe."""
        method, path = ROUTES[request.operation]
        named = {"requester": request.requester, "conversation": request.conversation}
        given = {n: v for n, v in (named | request.arguments | changed).items() if v is not None}
        if "db" in given:
            raise SaysoError(Code.INVALID_REQUEST, "`db` works only with `app.client()`.")
        try:
            ids = {name: _segment(given.pop(name)) for name in list(given) if f"{{{name}}}" in path}
            url, timeout = self.url + path.format_map(ids), self._timeout + given.get("wait", 0)
            if method == "GET":
                query = f"?{urlencode(given)}" if given else ""
                return Message(method, url + query, self._headers, None, timeout)
            key = _checked_key(given.pop("key", None) or secrets.token_hex(16))
            headers = {"Idempotency-Key": key, "Content-Type": b"application/json"}
            return Message(method, url, self._headers | headers, _body(given), timeout)
        except ValueError:
            raise SaysoError(
                Code.INVALID_REQUEST, "The request holds a value that is not JSON."
            ) from None

    def decode(self, request: Request, body: bytes) -> Any:
        try:
            return request.returns.model_validate_json(body)
        except ValidationError:
            raise Misconfigured(f"{self.url} does not answer like Sayso. Check the URL.") from None

    def refusal(self, status: int, retry_after: str | None, body: bytes) -> SaysoError:
        pause = float(retry_after) if retry_after and retry_after.isdecimal() else None
        with suppress(ValueError, KeyError, TypeError):
            said = from_json(body)
            code, detail = Code(said["code"]), str(said["detail"])
            if code is Code.UNAVAILABLE:
                return Unavailable(detail)
            return SaysoError(code, detail, retry_after=pause)
        if status >= 500:
            return Unavailable(f"{self.url} answered {status}. Is Sayso running behind it?")
        return Misconfigured(f"{self.url} answered {status}, and not as Sayso does. Check the URL.")

    def unreachable(self, cause: Exception) -> Unavailable:
        why = str(cause) or type(cause).__name__
        return Unavailable(f"Cannot reach Sayso at {self.url}: {why}. Is the server running?")

    def pause_after(self, error: SaysoError, failures: int) -> float:
        """How long to wait before sending again. Raise the error if that would not help."""
        passing = error.retry_after is not None and error.code in (Code.UNAVAILABLE, Code.CONFLICT)
        if not passing or failures > self._retries:
            raise error from None
        return min(_FIRST_PAUSE * 2.0 ** min(failures, 10), _LONGEST_PAUSE) * random.uniform(0.5, 1)


def _checked_url(url: str) -> str:
    url = url.strip().rstrip("/")
    with suppress(ValueError):
        parts = urlsplit(url)
        plain = url.isprintable() and not (parts.username or parts.query or parts.fragment)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and plain:
            return url
    raise Misconfigured("The server's URL must look like http://127.0.0.1:8000, with no password.")


def _checked_key(key: str) -> bytes:
    if not key.isprintable() or key != key.strip():
        raise SaysoError(
            Code.INVALID_REQUEST, "key: must be printable, with no space at either end"
        )
    return key.encode()


def _segment(id: str) -> str:
    if not id.strip(".") or "/" in id:  # these would name another route
        raise SaysoError(Code.NOT_FOUND, "There is no such id.")
    return quote(id, safe="")


def _body(given: dict[str, Any]) -> bytes:
    whole = next((value for value in given.values() if isinstance(value, BaseModel)), None)
    return whole.model_dump_json(exclude_defaults=True).encode() if whole else to_json(given)
