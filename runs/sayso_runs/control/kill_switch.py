"""Halting a tenant or one of its agents, and the inventory of what there is to stop."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from threading import Thread

from sayso_core.access.identity import Acting, Scope
from sayso_core.errors import Code, SaysoError
from sayso_core.failpoints import Failpoint, reach
from sayso_core.inputs import InventoryQuery, Switch
from sayso_core.oversight.control import Inventory, Source, SourceReport
from sayso_core.state import lifecycle
from sayso_core.state.runs import OPEN
from sayso_core.text.logs import describe
from sayso_core.text.redaction import redact
from sayso_core.values import did_you_mean
from sayso_policies import access
from sayso_runs.advance import advance
from sayso_runs.runtime import Runtime

log = logging.getLogger("sayso")

_PAGE = 200
_SHOWN = 20
_SOURCE_DEADLINE = 20  # seconds


def halt(runtime: Runtime, acting: Acting, order: Switch) -> Inventory:
    """The switch is stored first, so a cleanup that fails is only reported."""
    access.require(acting, Scope.REVOKE)
    tenant, agent, reason = acting.principal.tenant, order.agent, order.reason
    if agent and not order.force:
        _check_known(runtime, tenant, agent)
    entry = runtime.store.halts.halt(tenant, agent, acting.name, redact(reason))
    runtime.observers.notify(audit=[entry])
    reach(Failpoint.AFTER_HALT)
    return _survey(runtime, acting, lambda source: (source.clean_up(tenant, agent), ()))


def _check_known(runtime: Runtime, tenant: str, name: str) -> None:
    """A halt of a misspelt name would report success, and stop nothing."""
    if name in runtime.agents.named:
        return
    known = {*runtime.agents.named, *runtime.store.halts.names(tenant)}
    if name not in known:
        raise SaysoError(
            Code.NOT_FOUND,
            f"Nothing was halted: no agent, token or recent requester is named {name!r}."
            f"{did_you_mean(name, known)} Use `force` to halt that name all the same.",
        )


def restore(runtime: Runtime, acting: Acting, order: Switch) -> Inventory:
    """Accept new runs again. Nothing that was stopped comes back."""
    access.require(acting, Scope.RESTORE)
    tenant, agent, reason = acting.principal.tenant, order.agent, order.reason
    halted = [switch.agent for switch in runtime.store.halts.active(tenant)]
    if agent in halted:
        # The halt may have died before its cleanup, and then its grants would come back.
        _Grants(runtime, acting.name).clean_up(tenant, agent)
        _OpenRuns(runtime, acting.name).clean_up(tenant, agent)
    elif not order.force:
        still = ", ".join(repr(name) if name else "the whole tenant" for name in halted)
        subject = repr(agent) if agent else "The whole tenant"
        message = f"{subject} is not halted by a switch of its own, so nothing was restored."
        raise SaysoError(Code.CONFLICT, f"{message} Halted now: {still or 'nothing'}.")
    runtime.observers.notify(
        audit=[runtime.store.halts.restore(tenant, agent, acting.name, reason)]
    )
    return Inventory(halts=runtime.store.halts.active(tenant))


def inventory(runtime: Runtime, acting: Acting, query: InventoryQuery) -> Inventory:
    access.require(acting, Scope.READ)
    start = int(query.after or 0)
    end = start + _SHOWN

    def listing(source: Source) -> tuple[int, Sequence[str]]:
        items = source.list(acting.principal.tenant, query.agent)
        return len(items), [redact(str(item)) for item in items[start:end]]

    found = _survey(runtime, acting, listing)
    sources = tuple(each.model_copy(update={"more": each.count > end}) for each in found.sources)
    more = any(source.more for source in sources)
    return Inventory(halts=found.halts, sources=sources, next=str(end) if more else None)


def _survey(
    runtime: Runtime, acting: Acting, visit: Callable[[Source], tuple[int, Sequence[str]]]
) -> Inventory:
    """Visit all sources at once, so that one which hangs holds up no other."""

    def report(name: str, source: Source) -> None:
        try:
            count, items = visit(source)
            reports[name].set_result(SourceReport(name=name, count=count or 0, items=tuple(items)))
        except Exception as error:
            log.error("A source raised.", extra={"source": name, **describe(error)})
            failure = f"It raised {type(error).__name__}. See the server's log."
            reports[name].set_result(SourceReport(name=name, error=failure))

    built_in: dict[str, Source] = {
        "runs": _OpenRuns(runtime, acting.name),
        "delegations": _Grants(runtime, acting.name),
    }
    sources: dict[str, Source] = {**runtime.sources, **built_in}
    reports: dict[str, Future[SourceReport]] = {name: Future() for name in sorted(sources)}
    for name, source in sources.items():
        Thread(target=report, args=(name, source), name="sayso-source", daemon=True).start()
    wait(reports.values(), _SOURCE_DEADLINE)
    late = f"It is still going after {_SOURCE_DEADLINE} s."
    return Inventory(
        halts=runtime.store.halts.active(acting.principal.tenant),
        sources=tuple(
            future.result() if future.done() else SourceReport(name=name, error=late)
            for name, future in reports.items()
        ),
    )


class _OpenRuns:
    def __init__(self, runtime: Runtime, actor: str) -> None:
        self._runtime, self._actor = runtime, actor

    def list(self, tenant: str, agent: str | None) -> Sequence[str]:
        return self._runtime.store.queries.open_ids(tenant, agent)

    def clean_up(self, tenant: str, agent: str | None) -> int:
        ids = self.list(tenant, agent)
        for start in range(0, len(ids), _PAGE):
            # A worker may move a run between the read and the write, so read until none is left.
            while runs := [
                lifecycle.halt(run, self._actor)
                for run in self._runtime.store.queries.load(ids[start : start + _PAGE]).values()
                if run.state in OPEN and run.halted
            ]:
                advance(self._runtime, runs)
        return len(ids)


class _Grants:
    def __init__(self, runtime: Runtime, actor: str) -> None:
        self._runtime, self._actor = runtime, actor

    def list(self, tenant: str, agent: str | None) -> Sequence[str]:
        return [
            str(token.principal.token_id)
            for token in self._runtime.store.tokens.all(tenant)
            if token.parent_id
            and token.valid
            and agent in (None, token.principal.name, *token.principal.delegated_by)
        ]

    def clean_up(self, tenant: str, agent: str | None) -> int:
        if ids := self.list(tenant, agent):
            entry = self._runtime.store.tokens.revoke(tenant, ids, self._actor, "The kill switch.")
            self._runtime.observers.notify(audit=[entry])
        return len(ids)
