"""An OpenID Connect issuer: its discovery document, its keys, and the tokens that it signs."""

import asyncio
import base64
import logging
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import httpx
from joserfc import jwt
from joserfc.errors import ClaimError, ExpiredTokenError, InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry
from pydantic_core import from_json

from sayso.server.oidc.settings import Oidc, protected_url
from sayso_core.errors import Code, SaysoError, Unavailable
from sayso_core.text.logs import describe

log = logging.getLogger("sayso")

# HMAC and "none" are left out, because the keys are public.
_ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_ALGORITHMS += ["EdDSA", "Ed25519"]
LEEWAY = 30  # Two clocks may differ by this many seconds.
DEADLINE = 5  # seconds
# Keys are fetched again after this many seconds, so that a withdrawn one stops working.
KEYS_LAST = 300
# Fetches are this many seconds apart, so that made-up key ids cannot flood the issuer.
FETCH_PAUSE = 5
_TRUST_OLD_KEYS = 3600  # While the issuer is down, the last keys serve for this many seconds.


class _Published(NamedTuple):
    discovery: dict[str, Any]
    keys: KeySet


def claimed_issuer(bearer: str) -> str | None:
    """Read a JWT's `iss` without trusting it, only to tell whose token it claims to be."""
    with suppress(ValueError, AttributeError):
        _, payload, _ = bearer.split(".")
        return str(from_json(base64.urlsafe_b64decode(payload + "==")).get("iss"))
    return None


class Issuer:
    def __init__(self, oidc: Oidc) -> None:
        self.oidc = oidc
        # Issuers add header fields of their own, such as Entra's nonce.
        self._registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        self._published: _Published | None = None
        self._fetched_at = self._tried_at = -math.inf
        self._fetching = asyncio.Lock()

    async def discovery(self) -> dict[str, Any]:
        return (await self._no_older_than(KEYS_LAST)).discovery

    async def verify(self, text: str, audiences: Sequence[str]) -> jwt.Token:
        """Check that the issuer signed the token for one of `audiences`, and that it is current."""
        if not audiences:
            message = "This server takes no OIDC bearer tokens. Set `audience` under [oidc]."
            raise SaysoError(Code.UNAUTHENTICATED, message)
        expected = {"iss": self.oidc.issuer_names, "aud": list(audiences)}
        required = jwt.JWTClaimsRegistry(
            leeway=LEEWAY,
            iss={"essential": True, "values": expected["iss"]},
            aud={"essential": True, "values": expected["aud"]},
            exp={"essential": True},
        )
        try:
            try:
                token = await self._decode(text, KEYS_LAST)
            except InvalidKeyIdError:
                token = await self._decode(text, 0)
            required.validate(token.claims)
            return token
        except ExpiredTokenError:
            message = "The OIDC token has expired."
        except ClaimError as error:
            message = f"The OIDC token's `{error.claim}` claim is missing or wrong."
            if error.claim in expected:
                message += f" It must be {' or '.join(expected[error.claim])}."
        except (JoseError, ValueError, TypeError):
            message = "The OIDC token is not signed by the issuer."
        raise SaysoError(Code.UNAUTHENTICATED, message)

    async def _decode(self, text: str, key_age: float) -> jwt.Token:
        return jwt.decode(text, (await self._no_older_than(key_age)).keys, registry=self._registry)

    async def _no_older_than(self, seconds: float) -> _Published:
        if time.monotonic() - self._fetched_at > seconds:
            async with self._fetching:
                if time.monotonic() - self._tried_at > FETCH_PAUSE:
                    await self._fetch()
        if self._published is None or time.monotonic() - self._fetched_at > _TRUST_OLD_KEYS:
            raise Unavailable("The OIDC issuer's keys cannot be fetched. See the server's log.")
        return self._published

    async def _fetch(self) -> None:
        issuer = self.oidc.issuer
        try:
            async with asyncio.timeout(DEADLINE), httpx.AsyncClient() as http:
                found = await http.get(f"{issuer.rstrip('/')}/.well-known/openid-configuration")
                discovery = found.raise_for_status().json()
                if discovery["issuer"] != issuer:
                    raise ValueError(f"the issuer calls itself {discovery['issuer']!r}")
                found = await http.get(protected_url(discovery["jwks_uri"]))
                keys = KeySet.import_key_set(found.raise_for_status().json())
            self._published, self._fetched_at = _Published(discovery, keys), time.monotonic()
        except (httpx.HTTPError, TimeoutError, JoseError, ValueError, KeyError, TypeError) as error:
            log.error("The OIDC issuer's keys cannot be fetched.", extra=describe(error))
        self._tried_at = time.monotonic()
