"""Who is calling: a token, an OIDC token, a session cookie, or the host's own sign-on."""

import asyncio
import inspect

from starlette.requests import Request

from sayso.server import origins
from sayso.server.oidc import Issuer
from sayso.server.served_app import ServedApp
from sayso_core.access.identity import Principal
from sayso_core.errors import Code, Misconfigured, SaysoError
from sayso_runs.access import sessions
from sayso_runs.service import Service

COOKIE = "sayso_session"

_Together = tuple[asyncio.AbstractEventLoop, str]


class Callers:
    def __init__(self, app: ServedApp) -> None:
        self._host = app.authenticate
        self._issuer = Issuer(app.oidc) if app.oidc else None
        self._next_checks: dict[_Together, asyncio.Task[Principal]] = {}

    async def identify(self, request: Request, service: Service) -> Principal:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return await self._by_bearer(request, service, bearer.strip())
        principal = None
        if "cookie" in request.headers:
            # Even a cookie that is not Sayso's, since the host's sign-on may rest on it.
            origins.require_cookies_to_count(request)
        if secret := request.cookies.get(COOKIE):
            resumed = service.in_thread(lambda: sessions.resume(service.runtime.store, secret))
            principal = await asyncio.wrap_future(resumed)
        if principal := principal or await self._ask_host(request):
            return principal
        cause = "The session has ended. Sign in again" if secret else "Nobody is signed in. Sign in"
        raise SaysoError(Code.UNAUTHENTICATED, f"{cause}, or send `Authorization: Bearer <token>`.")

    async def _by_bearer(self, request: Request, service: Service, bearer: str) -> Principal:
        if not bearer.startswith("sayso_"):
            if self._issuer and self._issuer.is_named_by(bearer):
                return await self._issuer.verify(bearer)
            if not origins.cookies_count(request):
                request = _without_cookies(request)
            if principal := await self._ask_host(request):
                return principal
        # Requests that arrive together share one check. None joins a check that has begun, so
        # none is let in on a read from before a revocation.
        together = asyncio.get_running_loop(), bearer
        if together not in self._next_checks:
            self._next_checks[together] = asyncio.create_task(self._check(service, together))
        return await asyncio.shield(self._next_checks[together])

    async def _check(self, service: Service, together: _Together) -> Principal:
        del self._next_checks[together]
        return await asyncio.wrap_future(service.authenticate(together[1]))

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


def _without_cookies(request: Request) -> Request:
    headers = [header for header in request.scope["headers"] if header[0] != b"cookie"]
    # Starlette's session middleware has already read its cookie into the scope.
    return Request({**request.scope, "headers": headers, "session": {}})
