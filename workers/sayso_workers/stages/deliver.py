"""The deliver stage: call a committed run's outside effects, one by one and in order."""

import inspect
import logging
import random
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import validate_call

from sayso_changes.async_code.event_loop import wait_for
from sayso_core.actions.calls import Call
from sayso_core.errors import NotDelivered
from sayso_core.failpoints import Failpoint, reach
from sayso_core.metrics import EFFECTS, Metrics
from sayso_core.state import lifecycle
from sayso_core.state.records import Record
from sayso_core.state.runs import Effect, EffectState
from sayso_core.text.logs import describe
from sayso_runs.runtime import DeclaredEffect
from sayso_workers.stages.effects import outbox

log = logging.getLogger("sayso")

MAX_ATTEMPTS = 12


def deliver_next_effect(
    declared: Mapping[str, DeclaredEffect], metrics: Metrics, run: Record, *, perform: bool
) -> Record:
    """An effect is stored as `sending` before it is called, so that a crash leaves a trace."""
    effect = lifecycle.next_effect(run)
    if effect and effect.state == "sending":
        state = _attempt(declared, run, effect, perform)
        metrics.count(EFFECTS, state)
        run = lifecycle.mark_effect(run, effect, state)
        if state == "pending":
            return lifecycle.delay(run, random.uniform(0.25, 0.5) * 2**effect.attempts)
        run = run.with_audit(
            "effect", lifecycle.SYSTEM, id=effect.id, name=effect.name, state=state
        )
        effect = lifecycle.next_effect(run)
    if effect and effect.state == "pending":
        run = lifecycle.mark_effect(run, effect, "sending")
    return lifecycle.follow_effects(run)


def _attempt(
    declared: Mapping[str, DeclaredEffect], run: Record, effect: Effect, perform: bool
) -> EffectState:
    call = next(call for call in run.work.executed.effects if call.id == effect.id)
    state: EffectState = "done"
    reach(Failpoint.BEFORE_EFFECT)
    try:
        if (found := outbox.find(declared, call.name)) is None:
            raise NotDelivered(f"This worker has no function {call.name}.")
        if perform:
            _call(found.function, call, f"{run.id}-{effect.id}")
    except (Exception, SystemExit) as error:
        extra = {"run_id": run.id, "effect": effect.name, **describe(error, call.arguments)}
        log.error("An effect raised.", extra=extra)
        is_safe = effect.idempotent or isinstance(error, NotDelivered)
        state = "pending" if is_safe and effect.attempts < MAX_ATTEMPTS else "uncertain"
    reach(Failpoint.AFTER_EFFECT)
    return state


def _call(function: Callable[..., Any], call: Call, key: str) -> None:
    # Validation turns the stored JSON back into the types that the function asks for.
    validated = validate_call(function, config={"arbitrary_types_allowed": True})  # type: ignore[call-overload]
    outcome = validated(**call.arguments, **outbox.key_for(function, key))
    if inspect.iscoroutine(outcome):
        wait_for(outcome, call.name, None)
