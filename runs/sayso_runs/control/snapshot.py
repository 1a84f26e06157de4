"""The operator's snapshot of a tenant, and the catalog as one caller may use it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

from sayso_core.access.identity import Acting, Scope
from sayso_core.actions.catalog import Action
from sayso_core.actions.suggestions import Suggestions
from sayso_core.oversight.control import Halt
from sayso_core.oversight.overview import (
    ActionReputation,
    AgentStatus,
    BudgetStatus,
    Offer,
    OfferedAction,
    OpenRuns,
    PendingApproval,
    RecentRun,
    Snapshot,
    Status,
)
from sayso_core.state.payloads import Request
from sayso_core.state.records import Record, moment
from sayso_core.state.runs import OPEN, State, Submission
from sayso_policies import access, quorum
from sayso_policies.budgets import meters
from sayso_runs.control import delegations, reputation
from sayso_runs.runtime import Runtime
from sayso_storage.record import figures
from sayso_storage.record.spending import Spent

MAX_ATTRIBUTED = 5000  # This many open runs in each state are counted toward their agents.
MAX_LISTED = 200
_RUNS_SHOWN = 20
# Each call of an MCP tool asks for the catalog, which can hold thousands of actions.
_OFFERED: WeakKeyDictionary[Action, OfferedAction] = WeakKeyDictionary()


def snapshot(runtime: Runtime, acting: Acting, after: str | None = None) -> Snapshot:
    access.require(acting, Scope.READ)
    start = int(after or 0)
    end = start + MAX_LISTED
    store, tenant = runtime.store, acting.principal.tenant
    now, counts = figures.now(store.database), figures.open_counts(store.database, tenant)
    halts, spent = store.halts.active(tenant), store.spending.of_tenant(tenant)
    grants = delegations.live(runtime, acting, None)
    reputations = sorted(reputation.look_up(runtime, tenant, None).items())
    memory = runtime.agents.memory.listing(tenant, end + 1)
    working, parked = _open_by_agent(runtime, tenant)
    names = sorted(
        {
            *runtime.agents.named,
            *store.tokens.agent_names(tenant, end + 1),
            *(halt.agent for halt in halts if halt.agent),
            *(agent for agent, _ in spent if agent),
            *working,
            *parked,
        }
    )
    listed = names[start:end]
    budgets = tuple(_budgets(runtime, tenant, listed, spent, now))
    recent = store.queries.first_page(tenant, list(State), _RUNS_SHOWN + 1)
    cut = {
        "agents": len(names) > end or max(counts.values()) > MAX_ATTRIBUTED,
        "recent": len(recent) > _RUNS_SHOWN,
        "pending": counts[State.PARKED] > _RUNS_SHOWN,
        "delegations": grants.next is not None,
        "memory": len(memory) > end,
        "reputation": len(reputations) > end,
    }
    return Snapshot(
        tenant=tenant,
        at=moment(now),
        halts=halts,
        agents=tuple(_agent(n, halts, budgets, working[n], parked[n]) for n in listed),
        runs=OpenRuns(**counts),
        recent=tuple(map(_recent, recent[:_RUNS_SHOWN])),
        pending=tuple(map(_pending, store.queries.first_page(tenant, [State.PARKED], _RUNS_SHOWN))),
        budgets=budgets,
        delegations=grants.delegations,
        memory=tuple(memory[start:end]),
        reputation=tuple(
            ActionReputation(agent=agent, action=action, **dict(known))
            for (agent, action), known in reputations[start:end]
        ),
        partial=tuple(part for part, was_cut in cut.items() if was_cut),
        next=str(end) if max(map(len, (names, memory, reputations))) > end else None,
    )


def _open_by_agent(runtime: Runtime, tenant: str) -> tuple[Counter[str], Counter[str]]:
    working, parked = Counter[str](), Counter[str]()
    for state in OPEN:
        found = figures.open_by_agent(runtime.store.database, tenant, state, MAX_ATTRIBUTED)
        for names, count in found:
            (parked if state is State.PARKED else working).update(dict.fromkeys(names, count))
    return working, parked


def _agent(
    name: str, halts: Sequence[Halt], budgets: Sequence[BudgetStatus], working: int, parked: int
) -> AgentStatus:
    status: Status = "working" if working else "waiting" if parked else "idle"
    if any(budget.exhausted and budget.agent in (None, name) for budget in budgets):
        status = "over_budget"
    if any(halt.agent in (None, name) for halt in halts):
        status = "halted"
    return AgentStatus(name=name, status=status, working=working, parked=parked)


def _budgets(
    runtime: Runtime,
    tenant: str,
    agents: Sequence[str],
    spending: dict[tuple[str, float], Spent],
    now: float,
) -> Iterator[BudgetStatus]:
    for meter in meters(runtime.budgets, tenant, agents):
        unused = Spent(ends_at=0, now=now).in_window(meter.window)
        spent = spending.get((meter.agent, meter.window), unused)
        used = {kind: getattr(spent, kind) for kind in meter.limits}
        yield BudgetStatus(
            agent=meter.agent or None,
            window=meter.window,
            resets_at=moment(spent.ends_at),
            limits=meter.limits,
            used=used,
            exhausted=any(used[kind] >= limit for kind, limit in meter.limits.items()),
        )


def _recent(run: Record) -> RecentRun:
    return RecentRun(
        id=run.id,
        state=run.state,
        requester=run.requester,
        agent=run.request.agent,
        updated_at=moment(run.updated_at),
        code=run.outcome.error and run.outcome.error.code,
    )


def _pending(run: Record) -> PendingApproval:
    assert run.review
    progress = quorum.progress(run)
    return PendingApproval(
        id=run.id,
        requester=run.requester,
        agent=run.request.agent,
        actions=tuple(action.name for action in run.review.actions),
        changes=len(run.review.changes),
        quorum=progress.needed,
        approvals=progress.given,
        expires_at=run.review.expires_at,
    )


def suggestions(runtime: Runtime, acting: Acting, agent: str | None) -> Suggestions:
    return runtime.agents.suggest(_usable_actions(runtime, acting, agent))


def _usable_actions(runtime: Runtime, acting: Acting, agent: str | None) -> Sequence[Action]:
    """Approvers need these to edit arguments by their types, and auditors to pick a table."""
    if Scope.SIMULATE not in acting.principal.scopes and not access.sees_all_values(acting):
        access.require(acting, Scope.SUBMIT)
    request = Request(submission=Submission(actions=(), agent=agent), principal=acting.principal)
    return runtime.catalog_for(request).actions


def catalog(runtime: Runtime, acting: Acting, agent: str | None) -> Offer:
    runtime.tables.refresh()
    actions = tuple(map(_offered, _usable_actions(runtime, acting, agent)))
    return Offer(actions=actions, agents=tuple(sorted(runtime.agents.named)))


def _offered(action: Action) -> OfferedAction:
    if (offered := _OFFERED.get(action)) is None:
        offered = _OFFERED[action] = OfferedAction(
            name=action.name,
            description=action.description,
            kind=action.kind,
            parameters=action.parameters,
            preview=action.preview,
            table=action.table.name if action.table else None,
        )
    return offered
