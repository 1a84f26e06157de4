"""Signing a browser in. A session stands for a token, or for a person whom OIDC vouched for."""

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
    store.retention.prune("sessions", "id", "expires_at", 0, _PAGE)
    secret = secrets.token_urlsafe(32)
    SessionRecords(store.database).add(_hash(secret), kind, principal, lifetime)
    return secret


def resume(store: Store, secret: str) -> Principal | None:
    return SessionRecords(store.database).holder(_hash(secret))


def redeem(store: Store, secret: str) -> Principal:
    """Use up a sign-in link."""
    principal = SessionRecords(store.database).take(_hash(secret), "link")
    if principal is None:
        raise SaysoError(
            Code.UNAUTHENTICATED, "The link has been used or has expired. Sign in with a token."
        )
    return principal


def end(store: Store, secret: str) -> None:
    SessionRecords(store.database).take(_hash(secret), "cookie")


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
