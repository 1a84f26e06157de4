"""Sign-on in a browser: off to the OIDC issuer, and back to the page that was asked for."""

import logging
from typing import Annotated

from fastapi import Query
from pydantic import ValidationError
from starlette.responses import RedirectResponse, Response

from sayso.server import cookies, origins
from sayso.server.api import ApiRequest, OpenRoute, api_router
from sayso.server.oidc.code_flow import Attempt, CodeFlow, issuer_refused
from sayso.server.oidc.issuer import Issuer
from sayso_core.errors import Code, SaysoError

log = logging.getLogger("sayso")

_CALLBACK = "/v1/sign-on-callback"
_ATTEMPT = "sayso_sign_on_"  # The state follows, so that two tabs can sign on at once.
_ATTEMPT_LIFETIME = 900  # seconds
_LONGEST_FAILURE = 600  # characters

router = api_router(OpenRoute, include_in_schema=False)


@router.get("/v1/sign-on")
async def begin(request: ApiRequest, page: Annotated[str, Query(max_length=500)] = "") -> Response:
    attempt, signed_out = Attempt(page=page), cookies.SIGNED_OUT in request.cookies
    try:
        url = await _flow(request).authorization_url(attempt, ask_again=signed_out)
    except SaysoError as error:
        return _failed(request, page, error)
    response = RedirectResponse(url, 303)
    # A strict cookie would not come back with the issuer's redirect.
    name, kept = _ATTEMPT + attempt.state, attempt.model_dump_json()
    cookies.write(request, response, name, kept, _ATTEMPT_LIFETIME, "lax")
    return response


@router.get(_CALLBACK)
async def finish(
    request: ApiRequest,
    state: str = "",
    code: str = "",
    error: str = "",
    error_description: str = "",
) -> Response:
    if error and not state:  # Some issuers leave the state out of a refusal.
        pending = [name for name in request.cookies if name.startswith(_ATTEMPT)]
        state = pending[-1].removeprefix(_ATTEMPT) if pending else ""
    page = ""
    try:
        attempt = _attempt(request, state)
        page = attempt.page
        if error or not code:
            raise issuer_refused(error or "it sent no code", error_description)
        principal = await _flow(request).finish(attempt, code)
        response = _to_console(request, page)
        lifetime = _issuer(request).oidc.session_lifetime
        await cookies.begin_session(request, response, principal, lifetime)
        log.info("%s signed on.", principal.name, extra={"tenant": principal.tenant})
    except SaysoError as failure:
        response = _failed(request, page, failure)
    cookies.clear(request, response, _ATTEMPT + state)
    return response


def _issuer(request: ApiRequest) -> Issuer:
    issuer = request.callers.issuer
    if issuer is None or issuer.oidc.client_id is None:
        raise SaysoError(Code.NOT_FOUND, "Sign-on is not set up. Give [oidc] a `client_id`.")
    return issuer


def _flow(request: ApiRequest) -> CodeFlow:
    base = origins.base_url(request, request.runtime.public_url)
    return CodeFlow(_issuer(request), base + _CALLBACK)


def _attempt(request: ApiRequest, state: str) -> Attempt:
    try:
        return Attempt.model_validate_json(cookies.read(request, _ATTEMPT + state))
    except ValidationError:
        raise SaysoError(
            Code.UNAUTHENTICATED,
            "The sign-on took too long, or began in another browser or at another address. "
            "Try again.",
        ) from None


def _to_console(request: ApiRequest, page: str) -> Response:
    """`page` becomes only a fragment, so no link can send the browser to another site."""
    base = origins.base_url(request, request.runtime.public_url)
    return RedirectResponse(f"{base}/#{page}" if page else f"{base}/", 303)


def _failed(request: ApiRequest, page: str, error: SaysoError) -> Response:
    log.warning("A sign-on failed. %s", error.message)
    response = _to_console(request, page)
    # The reason goes in a cookie. In the URL, anyone could put their own words on the page.
    cookies.write(request, response, cookies.SIGN_ON_FAILURE, error.message[:_LONGEST_FAILURE], 60)
    return response
