"""The `[oidc]` settings."""

import re
from contextlib import suppress
from typing import Annotated, Any, Self

import httpx
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sayso_core.access.identity import DEFAULT_TENANT, Scope
from sayso_core.oversight.notifications import Variable
from sayso_core.values import Input, Name, Seconds

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_ENTRA = re.compile(
    r"https://(?:login\.microsoftonline\.com/([\w-]+)/v2\.0|sts\.windows\.net/([\w-]+)/)"
)


def protected_url(url: str) -> str:
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url)
        if parsed.scheme == "https" or (parsed.scheme == "http" and parsed.host in _LOOPBACK):
            return url
    raise ValueError("must be an https:// URL, or http:// on this machine")


def words(value: Any) -> list[str]:
    """Read a list, or a string with spaces between its items, as OAuth writes scopes."""
    if isinstance(value, str):
        return value.split()
    items = value if isinstance(value, list | tuple | set | frozenset) else ()
    return [item for item in items if isinstance(item, str)]


Words = Annotated[tuple[str, ...], BeforeValidator(words)]
Scopes = Annotated[
    frozenset[Scope], BeforeValidator(lambda given: [*map(Scope.parse, words(given))])
]


class Oidc(Input):
    """A claim may be named by a path with dots, such as `realm_access.roles`."""

    issuer: Annotated[str, AfterValidator(protected_url)]
    audience: Words = ()  # A bearer token must be meant for one of these.

    # With a client, people sign on to the console.
    client_id: str | None = Field(None, min_length=1)
    client_secret_env: Variable | None = None  # A public client has none.
    request_scopes: Words = ("openid", "email", "profile")
    session_lifetime: Seconds = 8 * 3600

    name_claim: str = "sub"
    tenant_claim: str | None = None  # Without it, everyone belongs to `tenant`.
    tenant: Name = DEFAULT_TENANT
    scopes_claim: str | None = None  # The default is `scope`, or else `scp`.
    roles_claim: str = "roles"
    required_claims: dict[str, str] = Field(default_factory=dict)
    role_members: dict[Name, Words] = Field(default_factory=dict)  # These are patterns of names.
    role_scopes: dict[str, Scopes] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_a_use(self) -> Self:
        if not (self.audience or self.client_id):
            raise ValueError("give a `client_id` for sign-on, or an `audience` for bearer tokens")
        if self.client_secret_env and not self.client_id:
            raise ValueError("`client_secret_env` needs a `client_id`")
        return self

    @property
    def issuer_names(self) -> list[str]:
        """The values that a token's `iss` may have. Entra and Google each go by two names."""
        if entra := _ENTRA.fullmatch(self.issuer):
            directory = entra[1] or entra[2]
            return [
                f"https://login.microsoftonline.com/{directory}/v2.0",
                f"https://sts.windows.net/{directory}/",
            ]
        if self.issuer == "https://accounts.google.com":
            return [self.issuer, "accounts.google.com"]
        return [self.issuer]
