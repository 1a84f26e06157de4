"""Bearer tokens from an OpenID Connect issuer."""

import asyncio
import base64
import logging
import math
import time
from contextlib import suppress
from typing import Any

import httpx
from joserfc import jwt
from joserfc.errors import ExpiredTokenError, InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry
from pydantic import Field, ValidationError, field_validator
from pydantic_core import from_json

from sayso_core.access.identity import DEFAULT_TENANT, Principal, Scope
from sayso_core.errors import Code, SaysoError, Unavailable
from sayso_core.text.logs import describe
from sayso_core.values import Input, Name, problems

log = logging.getLogger("sayso")

# Never HMAC or "none": the keys are public.
_ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_ALGORITHMS += ["EdDSA", "Ed25519"]
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LEEWAY = 30  # seconds that two clocks may differ by
_FETCH_DEADLINE = 5
KEYS_LAST = 300  # seconds, so that a withdrawn key stops working
FETCH_PAUSE = 5  # seconds, so that made-up key ids cannot hammer the issuer
_TRUST_OLD_KEYS = 3600  # seconds, while the issuer is down


class Oidc(Input):
    """A claim may be named by a path with dots, such as `realm_access.roles`."""

    issuer: str
    audience: str = Field(min_length=1)
    name_claim: str = "sub"
    tenant_claim: str | None = None  # without it, everyone belongs to `tenant`
    tenant: Name = DEFAULT_TENANT
    scopes_claim: str = "scope"  # only its words that begin with `agents:` count
    roles_claim: str = "roles"
    role_scopes: dict[str, frozenset[Scope]] = Field(default_factory=dict)  # what a role grants

    @field_validator("issuer")
    @classmethod
    def _is_protected(cls, issuer: str) -> str:
        return _protected(issuer)

    @field_validator("role_scopes", mode="before")
    @classmethod
    def _allow_short_scopes(cls, roles: dict[str, list[str]]) -> Any:
        if not isinstance(roles, dict):
            return roles
        return {role: [Scope.parse(word) for word in _words(said)] for role, said in roles.items()}


def _protected(url: str) -> str:
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url)
        if parsed.scheme == "https" or (parsed.scheme == "http" and parsed.host in _LOOPBACK):
            return url
    raise ValueError("must be an https:// URL, or http:// on this machine")


class Issuer:
    def __init__(self, oidc: Oidc) -> None:
        self._oidc = oidc
        # Issuers add header fields of their own, such as Entra's nonce.
        self._registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        self._claims = jwt.JWTClaimsRegistry(
            leeway=_LEEWAY,
            iss={"essential": True, "value": oidc.issuer},
            aud={"essential": True, "value": oidc.audience},
            exp={"essential": True},
        )
        self._keys: KeySet | None = None
        self._fetched_at = self._tried_at = -math.inf
        self._fetching = asyncio.Lock()

    def is_named_by(self, bearer: str) -> bool:
        """Only to tell whose token it claims to be. Nothing is trusted yet."""
        with suppress(ValueError, AttributeError):
            _, payload, _ = bearer.split(".")
            claims = from_json(base64.urlsafe_b64decode(payload + "=="))
            return bool(claims.get("iss") == self._oidc.issuer)
        return False

    async def verify(self, bearer: str) -> Principal:
        try:
            try:
                token = jwt.decode(bearer, await self._key_set(KEYS_LAST), registry=self._registry)
            except InvalidKeyIdError:
                token = jwt.decode(bearer, await self._key_set(0), registry=self._registry)
            self._claims.validate(token.claims)
        except ExpiredTokenError:
            raise SaysoError(Code.UNAUTHENTICATED, "The OIDC token has expired.") from None
        except (JoseError, ValueError, TypeError):
            message = "The OIDC token is not signed by the issuer, or is not meant for this server."
            raise SaysoError(Code.UNAUTHENTICATED, message) from None
        return self._principal(token.claims)

    def _principal(self, claims: dict[str, Any]) -> Principal:
        oidc = self._oidc
        if oidc.name_claim == "email" and claims.get("email_verified") in (False, "false"):
            raise SaysoError(Code.UNAUTHENTICATED, "The OIDC token's email is not verified.")
        roles = _claim(claims, oidc.roles_claim)
        roles = [roles] if isinstance(roles, str) else _words(roles)
        scopes = {scope for scope in Scope if scope in _words(_claim(claims, oidc.scopes_claim))}
        try:
            return Principal(
                name=_claim(claims, oidc.name_claim),
                tenant=_claim(claims, oidc.tenant_claim) if oidc.tenant_claim else oidc.tenant,
                scopes=frozenset(scopes.union(*(oidc.role_scopes.get(r, ()) for r in roles))),
                roles=tuple(roles),
            )
        except ValidationError as error:
            message = f"The OIDC token lacks a usable claim for {problems(error)}."
            raise SaysoError(Code.UNAUTHENTICATED, message) from None

    async def _key_set(self, at_most: float) -> KeySet:
        """The issuer's keys, fetched again if they are older than `at_most` seconds."""
        if time.monotonic() - self._fetched_at > at_most:
            async with self._fetching:
                if time.monotonic() - self._tried_at > FETCH_PAUSE:
                    await self._fetch()
        if self._keys is None or time.monotonic() - self._fetched_at > _TRUST_OLD_KEYS:
            raise Unavailable("The OIDC issuer's keys cannot be fetched. See the server's log.")
        return self._keys

    async def _fetch(self) -> None:
        issuer = self._oidc.issuer
        try:
            async with asyncio.timeout(_FETCH_DEADLINE), httpx.AsyncClient() as http:
                found = await http.get(f"{issuer.rstrip('/')}/.well-known/openid-configuration")
                discovery = found.raise_for_status().json()
                if discovery["issuer"] != issuer:
                    raise ValueError(f"the issuer calls itself {discovery['issuer']!r}")
                found = await http.get(_protected(discovery["jwks_uri"]))
                self._keys = KeySet.import_key_set(found.raise_for_status().json())
            self._fetched_at = time.monotonic()
        except (httpx.HTTPError, TimeoutError, JoseError, ValueError, KeyError, TypeError) as error:
            log.error("The OIDC issuer's keys cannot be fetched.", extra=describe(error))
        self._tried_at = time.monotonic()


def _claim(claims: dict[str, Any], path: str) -> Any:
    if path in claims:  # some issuers name claims with URLs, which hold dots
        return claims[path]
    value: Any = claims
    for part in path.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def _words(claim: Any) -> list[str]:
    if isinstance(claim, str):
        return claim.split()
    words = claim if isinstance(claim, list | tuple | set | frozenset) else ()
    return [word for word in words if isinstance(word, str)]
