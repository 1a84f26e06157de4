"""Granting, listing and revoking delegations."""

from sayso_core.access.delegations import Delegation, Delegations, Grant, GrantRequest
from sayso_core.access.identity import Acting, Scope
from sayso_core.oversight.control import TokenInfo
from sayso_policies import access
from sayso_runs.access import tokens
from sayso_runs.runtime import Runtime

PAGE = 100


def grant(runtime: Runtime, acting: Acting, asked: GrantRequest) -> Grant:
    wanted = (asked.name, asked.scopes, asked.actions, asked.expires, asked.reason)
    token, info = tokens.grant(runtime, acting.principal, *wanted)
    return Grant(token=token, delegation=_shown(info))


def live(runtime: Runtime, acting: Acting, after: str | None) -> Delegations:
    """List the tenant's grants if the caller may read, and otherwise the caller's own."""
    principal = acting.principal
    if principal.token_id is None:
        access.require(acting, Scope.READ)
    grantor = None if access.holds(acting, Scope.READ) else principal.token_id
    found = runtime.store.tokens.grants(principal.tenant, grantor, after, PAGE + 1)
    page = tuple(map(_shown, found[:PAGE]))
    return Delegations(delegations=page, next=page[-1].id if len(found) > PAGE else None)


def revoke(runtime: Runtime, acting: Acting, delegation_id: str, reason: str) -> Delegation:
    return _shown(tokens.revoke(runtime, acting, delegation_id, reason))


def _shown(info: TokenInfo) -> Delegation:
    principal = info.principal
    return Delegation(
        id=str(principal.token_id),
        name=principal.name,
        parent_id=info.parent_id,
        delegated_by=principal.delegated_by,
        scopes=tuple(sorted(principal.scopes)),
        actions=principal.actions,
        created_at=info.created_at,
        expires_at=info.expires_at,
        revoked=info.revoked,
    )
