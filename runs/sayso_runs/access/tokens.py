"""Making, checking, delegating and revoking tokens."""

import hmac
from collections.abc import Collection, Sequence
from functools import lru_cache

from sayso_core.access.identity import Acting, Principal, Scope
from sayso_core.access.signing import Token
from sayso_core.errors import Code, SaysoError
from sayso_core.oversight.control import TokenInfo
from sayso_policies import access, delegation
from sayso_runs.runtime import Runtime
from sayso_storage.record.store import Store

# This name stands for whoever can reach the database, as the command line does.
OPERATOR = "operator"


def create(store: Store, principal: Principal, lifetime: float | None = None) -> str:
    """Make a token. It is not stored, so this is the only time that it can be read."""
    token = Token.generate(principal.tenant)
    principal = principal.model_copy(update={"token_id": token.id})
    store.tokens.add(principal, token.public_key, OPERATOR, lifetime=lifetime)
    return token.text


def grant(
    runtime: Runtime,
    parent: Principal,
    name: str,
    scopes: Collection[Scope],
    actions: Sequence[str] | None,
    lifetime: float,
    reason: str | None = None,
) -> tuple[str, TokenInfo]:
    if parent.token_id is None:
        raise SaysoError(
            Code.FORBIDDEN, "Only a Sayso token can delegate, since it can be revoked."
        )
    token = Token.generate(parent.tenant)
    child = delegation.narrow(parent, name, scopes, actions)
    child = child.model_copy(update={"token_id": token.id})
    covering = (None, child.name, *child.delegated_by)
    if any(halt.agent in covering for halt in runtime.store.halts.active(parent.tenant)):
        raise SaysoError(Code.HALTED, "The kill switch is on. Restore it to delegate.")
    tokens = runtime.store.tokens
    entry = tokens.add(
        child,
        token.public_key,
        parent.name,
        lifetime=lifetime,
        parent_id=parent.token_id,
        reason=reason,
    )
    runtime.observers.notify(audit=[entry])
    return token.text, tokens.load([token.id])[token.id]


def revoke(runtime: Runtime, acting: Acting, token_id: str, reason: str) -> TokenInfo:
    """Once this returns, nothing that the token or its grants asked for or approved commits."""
    tokens, principal = runtime.store.tokens, acting.principal
    found = tokens.load([token_id] if token_id.isalnum() else []).get(token_id)
    if found is None or found.principal.tenant != principal.tenant:
        raise SaysoError(Code.NOT_FOUND, "There is no such token.")
    if principal.token_id is None or principal.token_id not in (token_id, found.parent_id):
        access.require(acting, Scope.REVOKE)
    runtime.observers.notify(
        audit=[tokens.revoke(principal.tenant, [token_id], acting.name, reason)]
    )
    return tokens.load([token_id])[token_id]


@lru_cache(maxsize=1024)
def identify(text: str) -> tuple[str, str]:
    """Return a token's id and public key."""
    token = Token.parse(text)
    return token.id, token.public_key


def authenticate(store: Store, claims: Sequence[tuple[str, str]]) -> list[Principal | SaysoError]:
    """Check what `identify` gave. Nothing is cached, so a revocation holds at once."""
    known = store.tokens.load({id for id, _ in claims})
    return [
        info.principal
        if (info := known.get(id)) and info.valid and hmac.compare_digest(info.public_key, key)
        else SaysoError(Code.UNAUTHENTICATED, "The token is unknown, expired or revoked.")
        for id, key in claims
    ]
