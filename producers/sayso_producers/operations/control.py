"""The operations of the control plane: the kill switch, plans, overviews, audit and delegation."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from sayso_core import inputs
from sayso_core.access.delegations import Delegation, Delegations, Grant, GrantRequest
from sayso_core.access.identity import Principal
from sayso_core.actions.calls import Call
from sayso_core.erasure.requests import Erasure, ErasureRequest
from sayso_core.oversight.audit import AuditPage, AuditSearch
from sayso_core.oversight.control import Inventory
from sayso_core.oversight.overview import Alerts, Fleet, Offer, Snapshot, Window
from sayso_core.oversight.plans import Plan, PlanRequest
from sayso_core.state.runs import Run
from sayso_core.values import JsonObject
from sayso_producers.declaring import Arguments, id_of, operation


class ControlOperations:
    @operation("GET /v1/me", None, Principal, tag="sign-in")
    def me(self) -> Arguments:
        """Return the caller's name, tenant, scopes and roles."""
        return {}

    @operation("POST /v1/halt", inputs.Switch, Inventory, tag="kill switch", silence=20)
    def halt(self, reason: str, *, agent: str | None = None, force: bool = False) -> Arguments:
        """Once this succeeds, nothing that it covers commits. It needs `revoke`."""
        return {"reason": reason, "agent": agent, "force": force}

    @operation("POST /v1/restore", inputs.Switch, Inventory, tag="kill switch")
    def restore(self, reason: str, *, agent: str | None = None, force: bool = False) -> Arguments:
        """Take new runs again. Nothing that was stopped comes back. It needs `restore`."""
        return {"reason": reason, "agent": agent, "force": force}

    @operation("GET /v1/inventory", inputs.InventoryQuery, Inventory, tag="kill switch", silence=20)
    def inventory(self, *, agent: str | None = None, after: str | None = None) -> Arguments:
        """Return the switches that are on, and what a halt would clean up. It needs `read`."""
        return {"agent": agent, "after": after}

    @operation("POST /v1/plans", PlanRequest, Plan, tag="playground", status=201, silence=60)
    def plan(
        self,
        /,
        intent: str | None = None,
        *,
        actions: Sequence[Call | JsonObject] | None = None,
        rehearse: bool = False,
        reason: str = "Planning.",
        **more: Any,
    ) -> Arguments:
        """Return what the request would do, and how policy rules on it. It needs `simulate`."""
        return {"intent": intent, "actions": actions, "rehearse": rehearse, "reason": reason} | more

    @operation("GET /v1/plans/{plan_id}", None, Plan, tag="playground")
    def get_plan(self, plan: Plan | str) -> Arguments:
        """Return one of the caller's own plans. It needs `simulate`."""
        return {"plan_id": id_of(plan)}

    @operation(
        "POST /v1/plans/{plan_id}/execute", inputs.Reasoned, Run, tag="playground", status=202
    )
    def execute_plan(self, plan: Plan | str, reason: str = "As planned.") -> Arguments:
        """Start the one run of a plan that policy allows. It needs `execute`."""
        return {"plan_id": id_of(plan), "reason": reason}

    @operation(
        "POST /v1/plans/{plan_id}/review", inputs.Reasoned, Run, tag="playground", status=202
    )
    def review_plan(self, plan: Plan | str, reason: str = "As planned.") -> Arguments:
        """Start the plan's one run, which parks and commits once approved. It needs `execute`."""
        return {"plan_id": id_of(plan), "reason": reason}

    @operation("GET /v1/alerts", None, Alerts, tag="overview")
    def alerts(self) -> Arguments:
        """Return what is holding requests up: halts, and stages with no worker."""
        return {}

    @operation("GET /v1/snapshot", inputs.SnapshotQuery, Snapshot, tag="overview")
    def snapshot(self, *, after: str | None = None) -> Arguments:
        """Return the tenant at a glance, with no arguments, rows or memory contents.

        It needs `read`.
        """
        return {"after": after}

    @operation("GET /v1/catalog", inputs.AgentQuery, Offer, tag="overview")
    def catalog(self, *, agent: str | None = None) -> Arguments:
        """Return the actions that the caller may use.

        It needs `submit`, `simulate`, `approve` or `audit`.
        """
        return {"agent": agent}

    @operation("GET /v1/fleet", inputs.FleetQuery, Fleet, tag="overview")
    def fleet(self, window: Window = "24h") -> Arguments:
        """Return the tenant's outcomes and approval waits over time, and its backlog.

        It needs `read`.
        """
        return {"window": window}

    @operation("GET /v1/audit", AuditSearch, AuditPage, tag="audit")
    def audit(
        self,
        text: str | None = None,
        *,
        table: str | None = None,
        key: Any = None,
        commits: bool = False,
        run: Run | str | None = None,
        actor: str | None = None,
        kind: str | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        after: str | None = None,
        limit: int = 50,
    ) -> Arguments:
        """The newest first. With `table` and `key`, it is that row's history.

        It needs `read`, or else `audit` or `approve`, which also show other people's values.
        """
        rows = {"table": table, "key": key, "commits": commits}
        about = {"text": text, "run": run and id_of(run), "actor": actor, "kind": kind}
        return {**rows, **about, "since": since, "until": until, "after": after, "limit": limit}

    @operation("GET /v1/runs/{run_id}/timeline", None, AuditPage, tag="audit")
    def timeline(self, run: Run | str) -> Arguments:
        """Return the run's audit, oldest first. Someone else's run needs `read`."""
        return {"run_id": id_of(run)}

    @operation("POST /v1/erasures", ErasureRequest, Erasure, tag="audit", silence=1800)
    def erase(self, table: str, key: Any, reason: str, *, dry_run: bool = False) -> Arguments:
        """Remove a row's values, and those of rows deleted with it, from all that Sayso keeps.

        Who asked and who approved stays. It cannot be undone, and it needs `erase`.
        """
        return {"table": table, "key": key, "reason": reason, "dry_run": dry_run}

    @operation("POST /v1/delegations", GrantRequest, Grant, tag="delegations", status=201)
    def grant(
        self,
        name: str,
        scopes: Sequence[str],
        *,
        actions: Sequence[str] | None = None,
        expires: str | float | timedelta = "1h",
        reason: str = "Delegated.",
    ) -> Arguments:
        """Give an agent a token with part of the caller's access. It is shown only once."""
        granted = {"name": name, "scopes": scopes, "actions": actions, "expires": expires}
        return {**granted, "reason": reason}

    @operation("GET /v1/delegations", inputs.PageQuery, Delegations, tag="delegations")
    def delegations(self, *, after: str | None = None) -> Arguments:
        """Return the grants that are still valid.

        Without `read`, only those that the caller made.
        """
        return {"after": after}

    @operation(
        "POST /v1/delegations/{delegation_id}/revoke",
        inputs.Reasoned,
        Delegation,
        tag="delegations",
    )
    def revoke(self, delegation: Delegation | str, reason: str = "No longer needed.") -> Arguments:
        """End a grant and all that were made from it. Someone else's needs `revoke`."""
        return {"delegation_id": id_of(delegation), "reason": reason}
