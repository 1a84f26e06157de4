"""Keeping and looking up agents' reputations."""

import logging
from collections.abc import Sequence

from sayso_core.errors import Code, SaysoError
from sayso_core.review.rulings import Reputation
from sayso_core.state.records import Record
from sayso_core.state.runs import State
from sayso_policies.reputation import UNDO_WEIGHT, reputation
from sayso_runs.runtime import StageRuntime

log = logging.getLogger("sayso")


def look_up(
    runtime: StageRuntime, tenant: str, agent: str | None
) -> dict[tuple[str, str], Reputation]:
    """Return reputations by agent and action. With no agent, return all of the tenant's."""
    days = runtime.store.reputations.days(tenant, agent)
    return {key: reputation(counts) for key, counts in days.items()}


def learn(runtime: StageRuntime, saved: Sequence[Record]) -> None:
    for run in saved:
        if run.request.agent or run.request.undoes:
            try:
                _learn_from(runtime, run)
            except SaysoError as error:
                log.warning("Reputation was not updated: %s", error, extra={"run_id": run.id})


def _learn_from(runtime: StageRuntime, run: Record) -> None:
    was, error = run.before.state, run.outcome.error
    if run.request.undoes:
        undone = was is State.APPROVED and run.state is State.EXECUTED
        if undone and (original := runtime.store.queries.one(run.request.undoes)):
            _add(runtime, original, bad=UNDO_WEIGHT)
    elif was is State.PARKED and error and error.code is Code.REJECTED:
        _add(runtime, run, bad=1)
    # Only a batch that passed as proposed counts, and once however often it goes stale.
    elif was is State.PARKED and run.state is State.APPROVED:
        _add(runtime, run, good=int(run.generation == 1 and run.work.decided.only is None))


def _add(runtime: StageRuntime, run: Record, *, good: int = 0, bad: int = 0) -> None:
    if (agent := run.request.agent) and (good or bad):
        actions = (runtime.catalog.get(call.name) for call in run.work.batch)
        names = [action.name for action in actions if action and action.kind == "write"]
        runtime.store.reputations.add(run.tenant, agent, names, good, bad)
