"""Who the caller is, and signing a browser in and out."""

from asyncio import wrap_future
from typing import Any, Self

from pydantic import Field, model_validator
from starlette.responses import Response

from sayso.server import origins
from sayso.server.api import ApiRequest, ApiRoute, api_router, reply
from sayso.server.callers import COOKIE
from sayso_core.access.identity import Principal
from sayso_core.errors import Code, SaysoError
from sayso_core.values import Input, Value
from sayso_runs.access import sessions


class _OpenRoute(ApiRoute):
    signed_in = False


class Credentials(Input):
    """A token, or the secret of a sign-in link."""

    token: str | None = Field(None, min_length=1, max_length=2000, repr=False)
    link: str | None = Field(None, min_length=1, max_length=200, repr=False)

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if (self.token is None) == (self.link is None):
            raise ValueError("give a `token` or a `link`")
        return self


class Session(Value):
    principal: Principal | None


router = api_router(_OpenRoute, tags=["sign-in"])


@router.get("/v1/session")
async def get_session(request: ApiRequest) -> Session:
    """Like `/v1/me`, but it is no error if nobody is signed in."""
    try:
        await request.authenticate()
    except SaysoError as error:
        if error.code is not Code.UNAUTHENTICATED:
            raise
        return Session(principal=None)
    return Session(principal=request.principal)


@router.put("/v1/session", response_model=Session)
async def sign_in(request: ApiRequest, body: Credentials) -> Response:
    """Set a session cookie. It needs this server's Origin and `X-Agent-Control-Intent: mutate`."""
    origins.require_cookies_to_count(request)
    service, store, lifetime = request.service, request.runtime.store, sessions.SESSION_LIFETIME
    principal = await wrap_future(
        service.authenticate(body.token)
        if body.token
        else service.in_thread(lambda: sessions.redeem(store, str(body.link)))
    )
    await _end_session(request)
    begun = service.in_thread(lambda: sessions.begin(store, principal, "cookie", lifetime))
    response = reply(Session(principal=principal))
    response.set_cookie(COOKIE, await wrap_future(begun), lifetime, **_attributes(request))
    return response


@router.delete("/v1/session", status_code=204)
async def sign_out(request: ApiRequest) -> Response:
    """End the session, on the server too. It needs the same two headers."""
    origins.require_cookies_to_count(request)
    await _end_session(request)
    response = Response(status_code=204)
    response.delete_cookie(COOKIE, **_attributes(request))
    return response


async def _end_session(request: ApiRequest) -> None:
    if secret := request.cookies.get(COOKIE):
        await wrap_future(
            request.service.in_thread(lambda: sessions.end(request.runtime.store, secret))
        )


def _attributes(request: ApiRequest) -> dict[str, Any]:
    # With no path, the browser keeps the cookie to this route's folder, /v1, under any prefix.
    secure = origins.own_origin(request, request.runtime.public_url).startswith("https:")
    return {"path": None, "secure": secure, "httponly": True, "samesite": "strict"}
