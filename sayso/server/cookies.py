"""The cookies that the server sets. No script can read them."""

from asyncio import wrap_future
from typing import Literal
from urllib.parse import quote, unquote

from starlette.responses import Response

from sayso.server import origins
from sayso.server.api import ApiRequest
from sayso.server.callers import COOKIE
from sayso_core.access.identity import Principal
from sayso_runs.access import sessions

SIGN_ON_FAILURE = "sayso_sign_on_failure"  # It carries the reason back to the sign-in page.
SIGNED_OUT = "sayso_signed_out"  # It makes the next sign-on ask who is there.


def read(request: ApiRequest, name: str) -> str:
    return unquote(request.cookies.get(name, ""))


def write(
    request: ApiRequest,
    response: Response,
    name: str,
    value: str,
    seconds: float,
    same_site: Literal["strict", "lax"] = "strict",
) -> None:
    # With no path, the browser keeps the cookie to the route's folder, /v1, under any prefix.
    response.set_cookie(
        name,
        quote(value, safe=""),
        max_age=int(seconds),
        path=None,
        secure=origins.own_origin(request, request.runtime.public_url).startswith("https:"),
        httponly=True,
        samesite=same_site,
    )


def clear(request: ApiRequest, response: Response, name: str) -> None:
    if name in request.cookies:
        write(request, response, name, "", 0)


async def begin_session(
    request: ApiRequest, response: Response, principal: Principal, lifetime: float
) -> None:
    """The new session replaces any that the browser had."""
    await end_session(request)
    store = request.runtime.store
    begun = request.service.in_thread(lambda: sessions.begin(store, principal, "cookie", lifetime))
    write(request, response, COOKIE, await wrap_future(begun), lifetime)
    clear(request, response, SIGNED_OUT)


async def end_session(request: ApiRequest) -> None:
    if secret := request.cookies.get(COOKIE):
        store = request.runtime.store
        await wrap_future(request.service.in_thread(lambda: sessions.end(store, secret)))
