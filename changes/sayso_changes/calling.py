"""The one place where an app's action or look-up is called."""

import inspect
from contextlib import nullcontext
from typing import Any

from sqlalchemy import Connection

from sayso_changes.other_connections import refusing_other_writers
from sayso_core.actions.catalog import Action
from sayso_core.actions.context import Context
from sayso_core.errors import Code, SaysoError


def call_action(
    action: Action, ctx: Context, arguments: dict[str, Any], connection: Connection
) -> Any:
    assert action.function
    # An action with no preview first runs once it is approved, so it may write where it likes.
    runs_unapproved = action.preview or action.kind == "read"
    with refusing_other_writers(action.name, connection) if runs_unapproved else nullcontext():
        result = action.function(ctx, **arguments)
        if action.kind == "read" and inspect.isgenerator(result):
            result = list(result)
    _check_it_ran(action, result)
    return result


def _check_it_ran(action: Action, result: Any) -> None:
    """A plain decorator hides that a function is async, and calling such a one runs none of it."""
    if inspect.isawaitable(result) or inspect.isasyncgen(result) or inspect.isgenerator(result):
        if inspect.iscoroutine(result):
            result.close()  # or Python warns that it was never awaited
        what = "a generator" if inspect.isgenerator(result) else "a coroutine"
        raise SaysoError(
            Code.ACTION_FAILED,
            f"{action.name} returned {what} and did not run, so nothing was changed. "
            "Under its decorators, an action must be a plain def.",
        )
