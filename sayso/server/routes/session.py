"""Who a browser is signed in as, and signing it in with a token, or out."""

from asyncio import wrap_future
from typing import Self

from pydantic import Field, model_validator
from starlette.responses import Response

from sayso.server import cookies, origins
from sayso.server.accounts import account_of
from sayso.server.api import ApiRequest, OpenRoute, api_router, reply
from sayso.server.callers import COOKIE
from sayso_core.access.identity import Principal
from sayso_core.errors import Code, SaysoError
from sayso_core.values import Input, Value
from sayso_runs.access import sessions

_REMEMBER_SIGN_OUT = 30 * 86400  # seconds


class Credentials(Input):
    """A token, or the secret of a sign-in link."""

    token: str | None = Field(None, pattern=r"\S", max_length=2000, repr=False)
    link: str | None = Field(None, min_length=1, max_length=200, repr=False)

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if (self.token is None) == (self.link is None):
            raise ValueError("give a `token` or a `link`")
        return self


class SessionStatus(Value):
    principal: Principal | None
    account: str | None = Field(None, description="A page sends this as `X-Sayso-Account`.")
    can_sign_out: bool = Field(False, description="A host app's own sign-on is the host's to end.")
    offers_sign_on: bool = Field(False, description="`/v1/sign-on` leads to an OIDC issuer.")
    sign_on_failure: str | None = Field(None, description="Why the last sign-on failed.")


router = api_router(OpenRoute, tags=["sign-in"])


@router.get("/v1/session", response_model=SessionStatus)
async def get_session(request: ApiRequest) -> Response:
    """Like `/v1/me`, but it is no error if nobody is signed in."""
    principal = await _signed_in(request)
    response = _describe(request, principal, principal is not None and request.caller.has_session)
    cookies.clear(request, response, cookies.SIGN_ON_FAILURE)
    return response


@router.put("/v1/session", response_model=SessionStatus)
async def sign_in(request: ApiRequest, body: Credentials) -> Response:
    """Set a session cookie. It needs this server's Origin and `X-Agent-Control-Intent: mutate`."""
    origins.require_cookies_to_count(request)
    service, store = request.service, request.runtime.store
    principal = await wrap_future(
        service.authenticate(body.token)
        if body.token
        else service.in_thread(lambda: sessions.redeem(store, str(body.link)))
    )
    response = _describe(request, principal, has_session=True)
    await cookies.begin_session(request, response, principal, sessions.SESSION_LIFETIME)
    return response


@router.delete("/v1/session", status_code=204)
async def sign_out(request: ApiRequest) -> Response:
    """End the session, on the server too. It needs the same two headers."""
    origins.require_cookies_to_count(request)
    await _signed_in(request)  # A tab that shows someone else must not end this session.
    await cookies.end_session(request)
    response = Response(status_code=204)
    cookies.clear(request, response, COOKIE)
    if request.callers.offers_sign_on:
        cookies.write(request, response, cookies.SIGNED_OUT, "1", _REMEMBER_SIGN_OUT)
    return response


async def _signed_in(request: ApiRequest) -> Principal | None:
    try:
        await request.authenticate()
    except SaysoError as error:
        if error.code is not Code.UNAUTHENTICATED:
            raise
        return None
    return request.principal


def _describe(request: ApiRequest, principal: Principal | None, has_session: bool) -> Response:
    session = SessionStatus(
        principal=principal,
        account=principal and account_of(principal),
        can_sign_out=has_session,
        offers_sign_on=request.callers.offers_sign_on,
        sign_on_failure=cookies.read(request, cookies.SIGN_ON_FAILURE) or None,
    )
    return reply(session)
