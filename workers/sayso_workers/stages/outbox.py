"""Effects outside the database: stored with the commit, then delivered one by one, in order."""

import asyncio
import inspect
import logging
import pkgutil
import random
from collections.abc import Callable
from typing import Any

from pydantic import validate_call
from pydantic_core import PydanticSerializationError, to_jsonable_python

from sayso_core.actions.calls import Call
from sayso_core.actions.context import Context
from sayso_core.errors import Code, NotDelivered, SaysoError
from sayso_core.failpoints import Failpoint, reach
from sayso_core.metrics import EFFECTS
from sayso_core.state import lifecycle
from sayso_core.state.places import Wait
from sayso_core.state.records import Record
from sayso_core.state.runs import Effect, EffectState
from sayso_core.text.logs import describe
from sayso_runs.runtime import DeclaredEffect, Runtime
from sayso_workers.stages.batch import Batch

log = logging.getLogger("sayso")

MOST_ATTEMPTS = 12
_KEY = "idempotency_key"


def path_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__}:{getattr(function, '__qualname__', '')}"


def _find(runtime: Runtime, path: str) -> DeclaredEffect | None:
    try:
        return runtime.effects.get(path) or DeclaredEffect(pkgutil.resolve_name(path), False)
    except (ImportError, AttributeError, ValueError):
        return None


def prepare(batch: Batch, ctx: Context) -> tuple[tuple[Call, ...], tuple[Effect, ...]]:
    """The effects that the batch asked for: as they will be called, and as they are shown."""
    calls, shown = [], []
    for number, (function, arguments) in enumerate(ctx.effects, 1):
        path, name = path_of(function), getattr(function, "__name__", "an effect")
        found = _find(batch.runtime, path)
        if found is None or found.function != function:
            raise SaysoError(
                Code.ACTION_FAILED,
                f"Another worker could not find {name} by name. Define it at the top of a module, "
                "or register it with @app.effect.",
            )
        try:
            inspect.signature(function).bind(**_key_for(function, ""), **arguments)
            plain = to_jsonable_python(arguments)
        except (TypeError, PydanticSerializationError) as error:
            raise SaysoError(Code.ACTION_FAILED, f"after_commit({name}): {error}.") from None
        calls.append(Call(id=f"e{number}", name=path, arguments=plain))
        redacted = batch.redactor.value(plain, batch.runtime.tables.hidden)
        shown.append(
            Effect(id=f"e{number}", name=name, arguments=redacted, idempotent=found.idempotent)
        )
    return tuple(calls), tuple(shown)


def _key_for(function: Callable[..., Any], key: str) -> dict[str, str]:
    return {_KEY: key} if _KEY in inspect.signature(function).parameters else {}


def deliver(runtime: Runtime, run: Record) -> Record:
    """One step. An effect is stored as `sending` before it is called, so a crash leaves a trace."""
    effect = lifecycle.next_effect(run)
    if effect and effect.state == "sending":
        run = _send(runtime, run, effect)
        if run.waits_in is Wait.TIMER:
            return run
        effect = lifecycle.next_effect(run)
    if effect and effect.state == "pending":
        run = lifecycle.mark_effect(run, effect, "sending")
    return lifecycle.follow_effects(run)


def _send(runtime: Runtime, run: Record, effect: Effect) -> Record:
    call = next(call for call in run.work.executed.effects if call.id == effect.id)
    reach(Failpoint.BEFORE_EFFECT)
    state: EffectState
    try:
        _call(runtime, call, f"{run.id}-{effect.id}")
        state = "done"
    except (Exception, SystemExit) as error:
        extra = {"run_id": run.id, "effect": effect.name, **describe(error, call.arguments)}
        log.error("An effect raised.", extra=extra)
        is_safe = effect.idempotent or isinstance(error, NotDelivered)
        state = "pending" if is_safe and effect.attempts < MOST_ATTEMPTS else "uncertain"
    reach(Failpoint.AFTER_EFFECT)
    runtime.metrics.count(EFFECTS, state)
    run = lifecycle.mark_effect(run, effect, state)
    if state == "pending":
        return lifecycle.delay(run, random.uniform(0.25, 0.5) * 2**effect.attempts)
    return run.with_audit("effect", lifecycle.SYSTEM, id=effect.id, name=effect.name, state=state)


def _call(runtime: Runtime, call: Call, key: str) -> None:
    if (found := _find(runtime, call.name)) is None:
        raise NotDelivered(f"This worker has no function {call.name}.")
    if not runtime.perform_effects:
        return
    # Validation turns the stored JSON back into the types that the function asks for.
    function = validate_call(found.function, config={"arbitrary_types_allowed": True})  # type: ignore[call-overload]
    outcome = function(**call.arguments, **_key_for(found.function, key))
    if inspect.iscoroutine(outcome):
        asyncio.run(outcome)
