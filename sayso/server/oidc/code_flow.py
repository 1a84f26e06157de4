"""The authorization code flow with PKCE, on Authlib. The issuer's tokens are never stored."""

import logging
import os
import secrets
from contextlib import suppress
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.httpx_client import AsyncOAuth2Client
from authlib.oidc.core import CodeIDToken
from joserfc.errors import JoseError
from pydantic import Field

from sayso.server.oidc.claims import Claims, claim, principal_from, why_no_scopes
from sayso.server.oidc.issuer import DEADLINE, LEEWAY, Issuer
from sayso.server.oidc.settings import protected_url
from sayso_core.access.identity import Principal
from sayso_core.errors import Code, Misconfigured, SaysoError, Unavailable
from sayso_core.text.logs import describe
from sayso_core.values import Value

log = logging.getLogger("sayso")


class Attempt(Value):
    """What a browser keeps while it is away at the issuer, so that any server can finish."""

    state: str = Field(default_factory=lambda: secrets.token_hex(16))
    nonce: str = Field(default_factory=lambda: secrets.token_hex(16))
    verifier: str = Field(default_factory=lambda: secrets.token_hex(32))
    page: str = ""  # This is the console's page to go back to, as a URL's fragment.


def issuer_refused(error: str, description: str | None) -> SaysoError:
    said = f"{error}: {description}" if description else error
    return SaysoError(Code.UNAUTHENTICATED, f"The issuer refused the sign-on ({said[:300]}).")


class CodeFlow:
    def __init__(self, issuer: Issuer, redirect_uri: str) -> None:
        self._issuer, self._oidc, self._redirect_uri = issuer, issuer.oidc, redirect_uri

    async def authorization_url(self, attempt: Attempt, *, ask_again: bool) -> str:
        """With `ask_again`, the issuer asks who it is, even if it has a session of its own."""
        async with await self._client() as client:
            url, _ = client.create_authorization_url(
                await self._endpoint("authorization_endpoint"),
                state=attempt.state,
                nonce=attempt.nonce,
                code_verifier=attempt.verifier,
                prompt="login" if ask_again else None,
            )
        return url

    async def finish(self, attempt: Attempt, code: str) -> Principal:
        try:
            async with await self._client() as client:
                tokens = await client.fetch_token(
                    await self._endpoint("token_endpoint"),
                    grant_type="authorization_code",
                    code=code,
                    code_verifier=attempt.verifier,
                )
                claims = await self._id_token_claims(tokens, attempt)
                claims = await self._further_claims(client, tokens, claims) | claims
        except AuthlibBaseError as error:
            raise issuer_refused(str(error.error), error.description) from None
        except (httpx2.HTTPError, ValueError) as error:
            log.error("The OIDC issuer gave no usable answer.", extra=describe(error))
            raise Unavailable("The issuer gave no usable answer. See the server's log.") from None
        principal = principal_from(self._oidc, claims)
        if not principal.scopes:
            raise SaysoError(Code.FORBIDDEN, why_no_scopes(self._oidc, claims, principal))
        return principal

    async def _id_token_claims(self, tokens: dict[str, Any], attempt: Attempt) -> Claims:
        if "id_token" not in tokens:
            raise SaysoError(Code.UNAUTHENTICATED, "The issuer sent no ID token.")
        client_id = str(self._oidc.client_id)
        token = await self._issuer.verify(tokens["id_token"], [client_id])
        expected = {"nonce": attempt.nonce, "client_id": client_id}
        try:
            CodeIDToken(token.claims, token.header, params=expected).validate(leeway=LEEWAY)
        except JoseError as error:
            message = f"The ID token does not belong to this sign-on ({error.description})."
            raise SaysoError(Code.UNAUTHENTICATED, message) from None
        return token.claims

    async def _further_claims(
        self, client: AsyncOAuth2Client, tokens: dict[str, Any], claims: Claims
    ) -> Claims:
        """Issuers often keep roles or the email out of the ID token, so look in two more places."""
        oidc, further = self._oidc, {}
        with suppress(SaysoError):  # The access token may be opaque, or meant for someone else.
            further = (
                await self._issuer.verify(tokens.get("access_token", ""), oidc.audience)
            ).claims
        wanted = filter(None, (oidc.name_claim, oidc.tenant_claim, oidc.roles_claim))
        is_missing = any(claim(further | claims, path) is None for path in wanted)
        if is_missing and "userinfo_endpoint" in await self._issuer.discovery():
            answer = await client.get(await self._endpoint("userinfo_endpoint"))
            # Entra refuses here when the access token is meant for Sayso.
            if answer.is_success and (about := answer.json()).get("sub") == claims["sub"]:
                further = about | further
        return further

    async def _client(self) -> AsyncOAuth2Client:
        oidc, secret, method = self._oidc, None, "none"
        if variable := oidc.client_secret_env:
            if not (secret := os.environ.get(variable, "").strip()):
                raise Misconfigured(f"Set the environment variable {variable} on the server.")
            offered = (await self._issuer.discovery()).get("token_endpoint_auth_methods_supported")
            takes_basic = not offered or "client_secret_basic" in offered
            method = "client_secret_basic" if takes_basic else "client_secret_post"
        return AsyncOAuth2Client(
            oidc.client_id,
            secret,
            token_endpoint_auth_method=method,
            scope=" ".join(dict.fromkeys(("openid", *oidc.request_scopes))),
            redirect_uri=self._redirect_uri,
            code_challenge_method="S256",
            leeway=0,  # The access token is used at once, however short its life.
            timeout=DEADLINE,
        )

    async def _endpoint(self, name: str) -> str:
        try:
            return protected_url((await self._issuer.discovery()).get(name, ""))
        except ValueError as error:
            raise Misconfigured(f"The issuer's `{name}` {error}.") from None
