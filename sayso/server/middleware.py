"""Around every request: protective headers, and a problem in place of a traceback."""

import logging

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sayso.server.problems import problem
from sayso_core.errors import Code, SaysoError
from sayso_core.text.logs import describe

log = logging.getLogger("sayso")

_HEADERS = {
    b"cache-control": b"no-store",
    b"x-content-type-options": b"nosniff",
    b"content-security-policy": b"default-src 'none'; frame-ancestors 'none'",
    b"referrer-policy": b"same-origin",
}


class HeadersAndErrors:
    """A header that a route has set is left as it is."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, own = True, message.get("headers", ())
                named = dict(own)
                message["headers"] = [*own, *(h for h in _HEADERS.items() if h[0] not in named)]
            await send(message)

        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            await self._app(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        except Exception as error:
            # Not raised on: the server would log its text, which may hold a secret.
            log.error("A request raised.", extra=describe(error))
            if not started:
                failed = SaysoError(Code.INTERNAL, "Something went wrong. See the server's log.")
                await problem(failed)(scope, receive, send_with_headers)
