"""Who is calling: a token, an OIDC token, a session cookie, or the host's own sign-on."""

import asyncio
import inspect
from typing import NamedTuple

from starlette.requests import Request

from sayso.server import origins
from sayso.server.oidc.claims import principal_from, why_no_scopes
from sayso.server.oidc.issuer import Issuer, claimed_issuer
from sayso.server.served_app import ServedApp
from sayso_core.access.identity import Principal
from sayso_core.errors import Code, Misconfigured, SaysoError
from sayso_runs.access import sessions
from sayso_runs.service import Service

COOKIE = "sayso_session"

_SharedCheck = tuple[asyncio.AbstractEventLoop, str]


class Caller(NamedTuple):
    principal: Principal
    has_session: bool = False
    why_no_scopes: str = ""  # A refusal adds this, so that it names the OIDC claims at fault.


class Callers:
    def __init__(self, app: ServedApp) -> None:
        self._host = app.authenticate
        self.issuer = Issuer(app.oidc) if app.oidc else None
        self.offers_sign_on = bool(app.oidc and app.oidc.client_id)
        self._next_checks: dict[_SharedCheck, asyncio.Task[Principal]] = {}

    async def identify(
        self, request: Request, service: Service, resource: str | None = None
    ) -> Caller:
        """An OIDC token may also be meant for `resource`, the address of the route itself."""
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return await self._by_bearer(request, service, bearer.strip(), resource)
        if "cookie" in request.headers:
            # This covers a cookie that is not Sayso's too, since the host's sign-on may rest on it.
            origins.require_cookies_to_count(request)
        if secret := request.cookies.get(COOKIE):
            resumed = service.in_thread(lambda: sessions.resume(service.runtime.store, secret))
            if principal := await asyncio.wrap_future(resumed):
                return Caller(principal, has_session=True)
        if principal := await self._ask_host(request):
            return Caller(principal)
        cause = "The session has ended. Sign in again" if secret else "Nobody is signed in. Sign in"
        raise SaysoError(Code.UNAUTHENTICATED, f"{cause}, or send `Authorization: Bearer <token>`.")

    async def _by_bearer(
        self, request: Request, service: Service, bearer: str, resource: str | None
    ) -> Caller:
        if not bearer.startswith("sayso_"):
            issuer, named = self.issuer, claimed_issuer(bearer)
            if issuer and named in issuer.oidc.issuer_names:
                return await _by_oidc(issuer, bearer, resource)
            if not origins.cookies_count(request):
                request = _without_cookies(request)
            if principal := await self._ask_host(request):
                return Caller(principal)
            if issuer and named:
                message = f"The token's `iss` claim is {named[:200]!r}, not {issuer.oidc.issuer!r}."
                raise SaysoError(Code.UNAUTHENTICATED, message)
        # Requests that arrive together share one check. None joins a check that has begun, so
        # none is let in on a read from before a revocation.
        shared = asyncio.get_running_loop(), bearer
        if shared not in self._next_checks:
            self._next_checks[shared] = asyncio.create_task(self._check(service, shared))
        return Caller(await asyncio.shield(self._next_checks[shared]))

    async def _check(self, service: Service, shared: _SharedCheck) -> Principal:
        del self._next_checks[shared]
        return await asyncio.wrap_future(service.authenticate(shared[1]))

    async def _ask_host(self, request: Request) -> Principal | None:
        if self._host is None:
            return None
        if inspect.iscoroutinefunction(self._host):
            found = await self._host(request)
        else:
            found = await asyncio.to_thread(self._host, request)
            found = await found if inspect.isawaitable(found) else found
        if found is not None and not isinstance(found, Principal):
            raise Misconfigured("The app's `authenticate` must return a sayso.Principal or None.")
        return found


async def _by_oidc(issuer: Issuer, bearer: str, resource: str | None) -> Caller:
    oidc = issuer.oidc
    claims = (await issuer.verify(bearer, [*oidc.audience, *filter(None, [resource])])).claims
    principal = principal_from(oidc, claims)
    if principal.scopes:
        return Caller(principal)
    return Caller(principal, why_no_scopes=why_no_scopes(oidc, claims, principal))


def _without_cookies(request: Request) -> Request:
    headers = [header for header in request.scope["headers"] if header[0] != b"cookie"]
    # Starlette's session middleware has already read its cookie into the scope.
    return Request({**request.scope, "headers": headers, "session": {}})
