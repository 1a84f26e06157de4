"""What every route under /v1 shares: the origin check, the caller, the body and idempotency."""

import asyncio
import logging
import warnings
from asyncio import wrap_future
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from fastapi import APIRouter
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic.warnings import UnsupportedFieldAttributeWarning
from starlette.requests import Request
from starlette.responses import Response

from sayso.server import bodies, origins, problems
from sayso.server.accounts import check_account, with_account_in_header
from sayso.server.callers import Caller, Callers
from sayso.server.served_app import ServedApp
from sayso_core import exact_json
from sayso_core.access.identity import Acting, Principal
from sayso_core.errors import Code, SaysoError, Unavailable
from sayso_runs.runtime import Runtime
from sayso_runs.service import Service

log = logging.getLogger("sayso")

JSON = "application/json"
LONGEST_KEY = 255
# These refusals are stored under the key. After any other, the caller may reuse the key.
_KEPT_REFUSALS = (403, 404, 409)


class ApiRequest(Request):
    """A request whose caller is known. FastAPI hands it to a parameter of this type."""

    service: Service
    caller: Caller
    key: str | None = None  # This is the Idempotency-Key of a POST.
    _content = b""
    _parsed: Any = None

    @property
    def runtime(self) -> Runtime:
        return self.service.runtime

    @property
    def callers(self) -> Callers:
        callers: Callers = self.app.state.callers
        return callers

    @property
    def principal(self) -> Principal:
        return self.caller.principal

    def acting(self, requester: str | None = None, conversation: str | None = None) -> Acting:
        return Acting(principal=self.principal, requester=requester, conversation=conversation)

    async def authenticate(self, resource: str | None = None) -> None:
        """A stream calls this again as it goes on, so that it ends with its token."""
        self.caller = await self.callers.identify(self, self.service, resource)
        check_account(self, self.principal)

    def explain(self, error: SaysoError) -> SaysoError:
        if error.code is Code.FORBIDDEN and self.caller.why_no_scopes:
            return SaysoError(error.code, f"{error.message} {self.caller.why_no_scopes}")
        return error

    async def read(self, *, attachments: bool) -> None:
        limits = self.runtime.limits
        self._content = await bodies.read_body(self, limits, attachments=attachments)
        self._parsed = bodies.parse_body(self._content, limits) if self._content else None

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> Any:
        return self._parsed


Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class ApiRoute(APIRoute):
    """Each POST needs an Idempotency-Key, and is done once for it."""

    signed_in = True
    needs_key = True
    key_is_kept_with_run = False  # Then the statement that stores the run makes it happen once.
    attachments = False

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        super().__init__(path, endpoint, **options)
        # Sayso's models are built on first use, and building one here warns of FastAPI's aliases.
        with warnings.catch_warnings(action="ignore", category=UnsupportedFieldAttributeWarning):
            for field in (*self.dependant.body_params, *self.dependant.query_params):
                field.validate(None)

    def get_route_handler(self) -> Handler:
        endpoint = super().get_route_handler()

        async def handle(request: Request) -> Response:
            try:
                return await endpoint(request)
            except SaysoError as error:
                assert isinstance(request, ApiRequest)
                raise request.explain(error) if self.signed_in else error from None

        async def guarded(plain: Request) -> Response:
            request = ApiRequest(with_account_in_header(plain.scope), plain.receive)
            app = request.app.state.sayso
            request.service = app.service if app.started else await _start(app)
            origins.check_origin(request, request.runtime.public_url)
            if self.signed_in:
                await request.authenticate()
            if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
                raise SaysoError(Code.INVALID_REQUEST, "The URL holds a NUL character. Remove it.")
            if self.body_field:
                await request.read(attachments=self.attachments)
            if request.method != "POST":
                return await handle(request)
            request.key = _key(request, self.needs_key)
            if self.key_is_kept_with_run:
                return await handle(request)
            return await self._once(request, handle)

        return guarded

    async def _once(self, request: ApiRequest, handle: Handler) -> Response:
        assert request.key is not None
        records = request.service.idempotency
        asked = exact_json.dumps([self.path, request.path_params, _sorted(await request.json())])
        entry = await wrap_future(records.claim(request.principal, request.key, asked.encode()))
        if entry.status is not None:
            kind = JSON if entry.status < 400 else problems.MEDIA_TYPE
            return Response(entry.answer, entry.status, {"Idempotent-Replayed": "true"}, kind)
        try:
            response = await handle(request)
        except problems.REFUSALS as error:
            response = problems.refusal(error)
        status = response.status_code
        # The answer stands even if the record cannot be written. Then its lease lapses.
        with suppress(SaysoError):
            if status < 400 or (status in _KEPT_REFUSALS and "retry-after" not in response.headers):
                await wrap_future(records.answer(entry, status, bytes(response.body).decode()))
            else:
                await wrap_future(request.service.in_thread(lambda: records.release(entry)))
        return response


class OpenRoute(ApiRoute):
    """The caller need not be signed in."""

    signed_in = False


def api_router(route_class: type[ApiRoute] = ApiRoute, **options: Any) -> APIRouter:
    # A body with no content type is safe to read as JSON, because of the cookie rule.
    return APIRouter(route_class=route_class, strict_content_type=False, **options)


def reply(value: BaseModel, status: int = 200) -> Response:
    """Cheaper than returning the model, which FastAPI would validate again."""
    return Response(exact_json.dumps(value), status, media_type=JSON)


async def _start(app: ServedApp) -> Service:
    """A mounted server gets no lifespan event, so its first request may find the app inert."""
    try:
        return (await asyncio.to_thread(app.start)).service
    except SaysoError as error:
        # Its words may name hosts, and the caller is not known yet.
        log.error("The app cannot start. %s", error)
        raise Unavailable("The app cannot start. See the server's log.") from None


def _key(request: Request, required: bool) -> str | None:
    key = request.headers.get("idempotency-key")
    if key is None and not required:
        return None
    with suppress(UnicodeError):
        # Starlette reads headers as Latin-1, and a key must be the same as in a local client.
        key = key and key.encode("latin-1").decode()
    if not key or len(key) > LONGEST_KEY:
        raise SaysoError(
            Code.INVALID_REQUEST,
            f"Send an Idempotency-Key header of 1 to {LONGEST_KEY} characters, such as a UUID.",
        )
    return key


def _sorted(value: Any) -> Any:
    """The order of a body's fields makes no difference."""
    if isinstance(value, dict):
        return {name: _sorted(value[name]) for name in sorted(value)}
    return [_sorted(item) for item in value] if isinstance(value, list) else value
