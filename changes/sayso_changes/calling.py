"""The one place where an app's action, look-up or transaction hook is called."""

import inspect
from contextlib import ExitStack
from typing import Any

from sqlalchemy.exc import DBAPIError

from sayso_changes.async_code.event_loop import wait_for
from sayso_changes.capture.sessions import GuardedConnection
from sayso_changes.other_connections.guard import refusing_other_writers
from sayso_core.actions.catalog import Action
from sayso_core.actions.orms import unwrapped
from sayso_core.errors import Code, ReadOnly, SaysoError
from sayso_storage.drivers import translate


def call_action(action: Action, guard: GuardedConnection, arguments: dict[str, Any]) -> Any:
    assert action.function
    with ExitStack() as stack:
        # An action with no preview first runs once it is approved, so it may write where it likes.
        if action.preview or action.kind == "read":
            stack.enter_context(refusing_other_writers(action.name, guard.connection))
        for framework in guard.frameworks:
            stack.enter_context(framework.calling(guard))
        result = action.function(guard.ctx, **arguments)
        # The result tells whether the function is async, which a plain decorator would hide.
        while inspect.isawaitable(result):
            result = wait_for(result, action.name, guard.seconds)
        if action.kind == "read":
            result = list(result) if inspect.isgenerator(result) else unwrapped(result)
    if inspect.isasyncgen(result) or inspect.isgenerator(result):
        raise SaysoError(
            Code.ACTION_FAILED,
            f"{action.name} returned a generator and did not run, so nothing was changed. "
            "Under its decorators, an action must not yield.",
        )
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
