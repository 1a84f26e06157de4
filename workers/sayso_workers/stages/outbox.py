"""Effects outside the database, as they are stored with the commit for the deliver stage."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

from pydantic_core import PydanticSerializationError, to_jsonable_python

from sayso_core.actions.calls import Call
from sayso_core.actions.context import Context
from sayso_core.errors import Code, SaysoError
from sayso_core.state.runs import Effect
from sayso_runs.runtime import DeclaredEffect
from sayso_workers.stages.batch import Batch

_KEY = "idempotency_key"


def path_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__}:{getattr(function, '__qualname__', '')}"


def find(declared: Mapping[str, DeclaredEffect], path: str) -> DeclaredEffect | None:
    try:
        return declared.get(path) or DeclaredEffect(pkgutil.resolve_name(path), False)
    except (ImportError, AttributeError, ValueError):
        return None


def prepare(batch: Batch, ctx: Context) -> tuple[tuple[Call, ...], tuple[Effect, ...]]:
    """The effects that the batch asked for: as they will be called, and as they are shown."""
    calls, shown = [], []
    for number, (_, function, arguments) in enumerate(ctx.effects, 1):
        path, name = path_of(function), getattr(function, "__name__", "an effect")
        found = find(batch.runtime.effects, path)
        if found is None or found.function != function:
            raise SaysoError(
                Code.ACTION_FAILED,
                f"Another worker could not find {name} by name. Define it at the top of a module, "
                "or register it with @app.effect.",
            )
        try:
            inspect.signature(function).bind(**key_for(function, ""), **arguments)
            plain = to_jsonable_python(arguments)
        except (TypeError, PydanticSerializationError) as error:
            raise SaysoError(Code.ACTION_FAILED, f"after_commit({name}): {error}.") from None
        calls.append(Call(id=f"e{number}", name=path, arguments=plain))
        redacted = batch.redactor.value(plain, batch.runtime.tables.hidden)
        shown.append(
            Effect(id=f"e{number}", name=name, arguments=redacted, idempotent=found.idempotent)
        )
    return tuple(calls), tuple(shown)


def key_for(function: Callable[..., Any], key: str) -> dict[str, str]:
    return {_KEY: key} if _KEY in inspect.signature(function).parameters else {}
