"""The client calls of the playground, the snapshot, the audit and delegation."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sayso_core.access.delegations import Delegation, Delegations, Grant, GrantRequest
from sayso_core.actions.calls import Call
from sayso_core.oversight.audit import AuditPage, AuditSearch
from sayso_core.oversight.overview import Fleet, Offer, Snapshot, Window
from sayso_core.oversight.plans import Plan, PlanRequest
from sayso_core.state.runs import Run
from sayso_core.values import JsonObject
from sayso_producers.calls import Model, Request, Steps, checked, id_of


def _ask(operation: str, returns: type[Model], **arguments: Any) -> Steps[Model]:
    answer: Model = yield Request(operation, returns, arguments)
    return answer


def _id(named: Plan | Delegation | str) -> str:
    return named if isinstance(named, str) else named.id


def plan(
    intent: str | None = None,
    *,
    actions: Sequence[Call | JsonObject] | None = None,
    rehearse: bool = False,
    reason: str = "Planning.",
    **more: Any,
) -> Steps[Plan]:
    """What the request would do and how policy rules on it. Nothing changes."""
    asked = {"intent": intent, "actions": actions, "rehearse": rehearse, "reason": reason}
    return _ask("plan", Plan, request=checked(PlanRequest, **asked, **more))


def get_plan(plan: Plan | str) -> Steps[Plan]:
    """One of your own plans."""
    return _ask("get_plan", Plan, plan_id=_id(plan))


def execute_plan(plan: Plan | str, reason: str = "As planned.") -> Steps[Run]:
    """Start the one run of a plan that policy allows."""
    return _ask("execute_plan", Run, plan_id=_id(plan), reason=reason)


def review_plan(plan: Plan | str, reason: str = "As planned.") -> Steps[Run]:
    """Start the plan's one run, which parks for approval."""
    return _ask("review_plan", Run, plan_id=_id(plan), reason=reason)


def catalog(*, agent: str | None = None) -> Steps[Offer]:
    """The actions that you may use, with their schemas."""
    return _ask("catalog", Offer, agent=agent)


def snapshot() -> Steps[Snapshot]:
    """The tenant's agents, runs, budgets, delegations and reputation."""
    return _ask("snapshot", Snapshot)


def fleet(window: Window = "24h") -> Steps[Fleet]:
    """The tenant's outcomes and approval waits over time."""
    return _ask("fleet", Fleet, window=window)


def audit(
    text: str | None = None,
    *,
    run: Run | str | None = None,
    actor: str | None = None,
    kind: str | None = None,
    since: datetime | str | None = None,
    until: datetime | str | None = None,
    after: str | None = None,
    limit: int = 50,
) -> Steps[AuditPage]:
    """A page of the audit, newest first. Go on with `after=page.next` until that is None."""
    about = {"text": text, "run": run and id_of(run), "actor": actor, "kind": kind}
    search = checked(AuditSearch, **about, since=since, until=until, after=after, limit=limit)
    return _ask("audit", AuditPage, search=search)


def timeline(run: Run | str) -> Steps[AuditPage]:
    """A run's audit, oldest first."""
    return _ask("timeline", AuditPage, run_id=id_of(run))


def grant(
    name: str,
    scopes: Sequence[str],
    *,
    actions: Sequence[str] | None = None,
    expires: str | float | timedelta = "1h",
    reason: str = "Delegated.",
) -> Steps[Grant]:
    """A token for an agent, with part of what yours may do. It is shown only this once."""
    asked = {"name": name, "scopes": scopes, "actions": actions, "expires": expires}
    return _ask("grant", Grant, request=checked(GrantRequest, **asked, reason=reason))


def delegations(*, after: str | None = None) -> Steps[Delegations]:
    """A page of the grants that are neither revoked nor expired."""
    return _ask("delegations", Delegations, after=after)


def revoke(delegation: Delegation | str, reason: str = "No longer needed.") -> Steps[Delegation]:
    """Once this returns, nothing commits that the grant, or any made from it, asked for."""
    return _ask("revoke", Delegation, delegation_id=_id(delegation), reason=reason)
