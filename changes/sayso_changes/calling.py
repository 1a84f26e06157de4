"""The one place where an app's action, look-up or transaction hook is called."""

import inspect
from collections.abc import Sequence
from typing import Any

from sqlalchemy.exc import DBAPIError

from sayso_changes.async_code.event_loop import wait_for
from sayso_changes.capture.sessions import Framework, GuardedConnection
from sayso_changes.other_connections.guard import OtherWritersRefused
from sayso_core.actions.catalog import Action
from sayso_core.actions.orms import unwrapped
from sayso_core.errors import Code, ReadOnly, SaysoError
from sayso_storage.drivers import translate


def call_action(action: Action, guard: GuardedConnection, arguments: dict[str, Any]) -> Any:
    # An action with no preview first runs once it is approved, so it may write where it likes.
    if action.preview or action.kind == "read":
        with OtherWritersRefused(action.name, guard.connection):
            result = _call_in(guard.frameworks, action, guard, arguments)
    else:
        result = _call_in(guard.frameworks, action, guard, arguments)
    if result is None:
        return None
    if inspect.isasyncgen(result) or inspect.isgenerator(result):
        raise SaysoError(
            Code.ACTION_FAILED,
            f"{action.name} returned a generator and did not run, so nothing was changed. "
            "Under its decorators, an action must not yield.",
        )
    return result


def _call_in(
    frameworks: Sequence[Framework],
    action: Action,
    guard: GuardedConnection,
    arguments: dict[str, Any],
) -> Any:
    if frameworks:
        with frameworks[0].calling(guard):
            return _call_in(frameworks[1:], action, guard, arguments)
    assert action.function
    result = action.function(guard.ctx, **arguments)
    # The result tells whether the function is async, which a plain decorator would hide.
    while result is not None and inspect.isawaitable(result):
        result = wait_for(result, action.name, guard.seconds)
    if action.kind == "read":
        return list(result) if inspect.isgenerator(result) else unwrapped(result)
    return result


def call_hook(hook: Action, guard: GuardedConnection) -> None:
    """Call an `on_transaction` function. Its caller has made the transaction read-only."""
    guard.begin_action(hook.name, previewed=True)
    try:
        call_action(hook, guard, {})
        guard.flush()
    except DBAPIError as cause:
        error = translate(cause)
        if isinstance(error, ReadOnly):
            message = f"{hook.name} tried to write, which no review would show."
            raise SaysoError(Code.ACTION_FAILED, message) from None
        if error.code is Code.DATABASE_ERROR:
            raise SaysoError(error.code, f"{hook.name}: {error.message}") from None
        raise
    except Exception as error:
        error.add_note(hook.name)
        raise
