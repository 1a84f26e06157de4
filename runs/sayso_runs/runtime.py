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
class Runtime:
    limits: Limits
    store: Store
    transport: Transport
    metrics: Metrics
    observers: Observers
    tables: Tables
    catalogs: Catalogs
    policies: Sequence[Policy]
    default_confirm: Ruling
    budgets: Sequence[Budget]
    agents: Agents
    effects: Mapping[str, DeclaredEffect]  # by import path
    perform_effects: bool
    sources: Mapping[str, Source]
    standing: Callable[[Acting], bool] | None
    chores: Sequence[Callable[["Runtime"], bool | None]]  # repeated by each worker
    public_url: str | None
    secret: bytes = field(repr=False)

    @property
    def catalog(self) -> Catalog:
        return self.catalogs.current()

    def catalog_for(self, request: Request) -> Catalog:
        """What the run may use. The agent, the token and the overrides can each only narrow it."""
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
