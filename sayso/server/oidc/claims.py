"""Turning verified claims into a principal, and saying which claim is at fault when that fails."""

from typing import Any

from pydantic import ValidationError

from sayso.server.oidc.settings import Oidc, words
from sayso_core.access.identity import Principal, Scope
from sayso_core.actions.catalog import matches
from sayso_core.errors import Code, SaysoError

Claims = dict[str, Any]

_SHOWN_ROLES = 10


def principal_from(oidc: Oidc, claims: Claims) -> Principal:
    if oidc.name_claim == "email" and claims.get("email_verified") in (False, "false"):
        raise _refused("The OIDC token's email is not verified.")
    for path, wanted in oidc.required_claims.items():
        if wanted not in _values(claims, path):
            raise _refused(f"The OIDC token's `{path}` claim is not the one that is required.")
    name = claim(claims, oidc.name_claim)
    roles = _values(claims, oidc.roles_claim)
    roles += [role for role, members in oidc.role_members.items() if matches(str(name), members)]
    granted = [word for path in _scope_claims(oidc) for word in words(claim(claims, path))]
    scopes = {scope for scope in Scope if scope in granted}
    try:
        return Principal(
            name=name,
            tenant=claim(claims, oidc.tenant_claim) if oidc.tenant_claim else oidc.tenant,
            scopes=frozenset(scopes.union(*(oidc.role_scopes.get(role, ()) for role in roles))),
            roles=tuple(dict.fromkeys(roles)),
        )
    except ValidationError as error:
        setting = f"{error.errors()[0]['loc'][0]}_claim"
        raise _refused(
            f"The OIDC token has no usable `{getattr(oidc, setting)}` claim. "
            f"Have the issuer send it, or change `{setting}`."
        ) from None


def why_no_scopes(oidc: Oidc, claims: Claims, principal: Principal) -> str:
    path = oidc.roles_claim
    if principal.roles:
        roles = (
            f"`role_scopes` names none of their roles ({', '.join(principal.roles[:_SHOWN_ROLES])})"
        )
    elif path in claims.get("_claim_names", ()):
        roles = f"the issuer left out the `{path}` claim, as Entra does for people in many groups"
    else:
        roles = f"the `{path}` claim is missing or empty, and `role_members` does not list them"
    where = " or ".join(f"`{each}`" for each in _scope_claims(oidc))
    return (
        f"{principal.name} has no access to Sayso yet. Tell an administrator that {roles}. "
        f"There is no `agents:` scope in {where} either."
    )


def claim(claims: Claims, path: str) -> Any:
    if path in claims:  # Some issuers name claims with URLs, which hold dots.
        return claims[path]
    value: Any = claims
    for part in path.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def _values(claims: Claims, path: str) -> list[str]:
    """A single string is one value, since a role's name may hold spaces."""
    found = claim(claims, path)
    return [found] if isinstance(found, str) else words(found)


def _scope_claims(oidc: Oidc) -> list[str]:
    return [oidc.scopes_claim] if oidc.scopes_claim else ["scope", "scp"]


def _refused(message: str) -> SaysoError:
    return SaysoError(Code.UNAUTHENTICATED, message)
