"""Everything that a started app consists of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sayso_changes import Tables
from sayso_core.access.identity import Acting
from sayso_core.actions.catalog import Catalog
from sayso_core.errors import Code, SaysoError
from sayso_core.limits import Limits
from sayso_core.metrics import Metrics
from sayso_core.models.agents import Agents
from sayso_core.oversight.control import Source
from sayso_core.review.rulings import Policy, Ruling
from sayso_core.state.payloads import Request
from sayso_core.state.records import Record
from sayso_core.state.runs import Activity
from sayso_core.values import did_you_mean
from sayso_policies.budgets import Budget
from sayso_runs.catalogs import Catalogs
from sayso_runs.live.observers import Observers
from sayso_storage.record.store import Store
from sayso_storage.transport.transport import Transport


class DeclaredEffect(NamedTuple):
    function: Callable[..., Any]
    idempotent: bool


@dataclass(frozen=True, kw_only=True)
class StageRuntime:
    """What a stage may use. It has no way to send or announce a run: that is the actor's job."""

    limits: Limits
    store: Store
    metrics: Metrics
    tables: Tables
    catalogs: Catalogs
    policies: Sequence[Policy]
    default_confirm: Ruling
    budgets: Sequence[Budget]
    agents: Agents
    effects: Mapping[str, DeclaredEffect]  # Each is keyed by its import path.
    perform_effects: bool
    standing: Callable[[Acting], bool] | None
    secret: bytes = field(repr=False)
    report: Callable[[Record, Activity], None] = lambda run, activity: None

    @property
    def catalog(self) -> Catalog:
        return self.catalogs.current()

    def catalog_for(self, request: Request) -> Catalog:
        """Return what the run may use. Its agent, token and overrides can each only narrow that."""
        if request.undoes:
            return Catalog([self.tables.undo_action])
        submission = request.submission
        catalog = self.catalog.narrowed(request.principal.actions)
        if name := submission.agent:
            if (agent := self.agents.named.get(name)) is None:
                hint = did_you_mean(name, self.agents.named)
                raise SaysoError(Code.INVALID_REQUEST, f"There is no agent {name!r}.{hint}")
            catalog = catalog.narrowed(agent.actions)
        return catalog.narrowed(submission.overrides.actions) if submission.overrides else catalog


@dataclass(frozen=True, kw_only=True)
class Runtime(StageRuntime):
    transport: Transport
    observers: Observers
    sources: Mapping[str, Source]
    chores: Sequence[Callable[["Runtime"], bool | None]]  # Each worker repeats these.
    public_url: str | None
