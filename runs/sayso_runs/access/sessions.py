"""Signing a browser in. A session stands for a token, and ends when that does."""

import hashlib
import secrets

from sayso_core.access.identity import Principal
from sayso_core.errors import Code, SaysoError
from sayso_storage.record.sessions import Kind, SessionRecords
from sayso_storage.record.store import Store

SESSION_LIFETIME = 12 * 3600
_PAGE = 256


def begin(store: Store, principal: Principal, kind: Kind, lifetime: float) -> str:
    """Return the secret for the cookie or the link."""
    assert principal.token_id is not None
    store.retention.prune("sessions", "id", "expires_at", 0, _PAGE)
    secret = secrets.token_urlsafe(32)
    SessionRecords(store.database).add(_hash(secret), kind, principal.token_id, lifetime)
    return secret


def resume(store: Store, secret: str) -> Principal | None:
    return _holder(store, SessionRecords(store.database).token_of(_hash(secret)))


def redeem(store: Store, secret: str) -> Principal:
    """Use up a sign-in link."""
    principal = _holder(store, SessionRecords(store.database).take(_hash(secret), "link"))
    if principal is None:
        raise SaysoError(
            Code.UNAUTHENTICATED, "The link has been used or has expired. Sign in with a token."
        )
    return principal


def end(store: Store, secret: str) -> None:
    SessionRecords(store.database).take(_hash(secret), "cookie")


def _holder(store: Store, token_id: str | None) -> Principal | None:
    token = store.tokens.load([token_id]).get(token_id) if token_id else None
    return token.principal if token and token.valid else None


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
