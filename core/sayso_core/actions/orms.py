"""How the models of another ORM stand in for SQLAlchemy's. `sayso.django` registers Django's."""

from collections.abc import Callable
from functools import singledispatch
from typing import Any

from sayso_core.actions.context import Context


@singledispatch
def mapped_class(model: Any) -> Any:
    """Return the class that describes the model's table to SQLAlchemy."""
    return model


@singledispatch
def load_instance(model: Any, identity: tuple[Any, ...], ctx: Context) -> Any:
    """Return the model's row with this primary key, read in the batch's transaction, or None."""
    return ctx.db.get(model, identity)


@singledispatch
def scope_for(model: Any, rows: Callable[..., Any]) -> Callable[..., Any]:
    """Return a `rows` function that returns a condition of SQLAlchemy's."""
    return rows


@singledispatch
def unwrapped(value: Any) -> Any:
    """Another ORM's row as a dictionary by column, or its query as a list."""
    return value
