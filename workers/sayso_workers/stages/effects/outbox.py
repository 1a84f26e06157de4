"""Effects outside the database, as they are stored with the commit for the deliver stage."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

from pydantic_core import PydanticSerializationError, to_jsonable_python

from sayso_core.actions.context import Context, OnCommit
from sayso_core.errors import Code, SaysoError
from sayso_core.review.changes import RehearsedEffect
from sayso_core.review.effects import masked
from sayso_runs.runtime import DeclaredEffect

_KEY = "idempotency_key"
_CALLBACK = "on_commit"  # This is the name and the path of a framework's callback.


def path_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__}:{getattr(function, '__qualname__', '')}"


def find(declared: Mapping[str, DeclaredEffect], path: str) -> DeclaredEffect | None:
    try:
        return declared.get(path) or DeclaredEffect(pkgutil.resolve_name(path), False)
    except (ImportError, AttributeError, ValueError):
        return None


def requested(declared: Mapping[str, DeclaredEffect], ctx: Context) -> tuple[RehearsedEffect, ...]:
    """Return the effects that the batch asked for, after checking that each can be called."""
    effects = []
    for action_id, function, arguments in ctx.effects:
        if isinstance(function, OnCommit):
            effects.append(_callback(action_id, function))
            continue
        path, name = path_of(function), getattr(function, "__name__", "an effect")
        found = find(declared, path)
        if found is None or found.function != function:
            raise SaysoError(
                Code.ACTION_FAILED,
                f"Another worker could not find {name} by name. Define it at the top of a module, "
                "or register it with @app.effect.",
            )
        try:
            inspect.signature(function).bind(**key_for(function, ""), **arguments)
            values = to_jsonable_python(arguments)
        except (TypeError, PydanticSerializationError) as error:
            raise SaysoError(Code.ACTION_FAILED, f"after_commit({name}): {error}.") from None
        shown = masked(values, ctx.generated)
        effects.append(
            RehearsedEffect(name=name, arguments=shown, action=action_id, path=path, values=values)
        )
    return tuple(effects)


def is_callback(effect: RehearsedEffect) -> bool:
    return effect.path == _CALLBACK


def _callback(action_id: str, callback: OnCommit) -> RehearsedEffect:
    """A review shows it, and binds its name, though it is never stored for delivery."""
    named = {"callback": callback.name}
    return RehearsedEffect(
        name=_CALLBACK, arguments=named, action=action_id, path=_CALLBACK, values=named
    )


def key_for(function: Callable[..., Any], key: str) -> dict[str, str]:
    return {_KEY: key} if _KEY in inspect.signature(function).parameters else {}
