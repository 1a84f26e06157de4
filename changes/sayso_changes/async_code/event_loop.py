"""The one event loop on which all of the app's coroutines run.

An app keeps clients, such as httpx's, whose connections belong to the loop that opened them.
So a rehearsal and its commit, on whichever threads, must await on the same loop.
"""

import asyncio
import os
import threading
from collections.abc import Awaitable
from contextlib import suppress
from functools import cache
from typing import TypeVar

from asgiref.sync import SyncToAsync, async_to_sync

from sayso_changes.other_connections.threads import following
from sayso_core.errors import Code, SaysoError

Result = TypeVar("Result")

_starting = threading.Lock()


def wait_for(work: Awaitable[Result], name: str, seconds: float | None) -> Result:
    """Block until `work` ends. What it gives to `sync_to_async` runs on this thread meanwhile."""

    async def limited() -> Result:
        try:
            async with asyncio.timeout(seconds) as deadline:
                return await work
        except TimeoutError:
            if not deadline.expired():
                raise
            message = f"{name} took over {seconds:g} s, and nothing was changed."
            raise SaysoError(Code.DEADLINE, message) from None
        except asyncio.CancelledError as error:
            # A cancellation is no Exception, so the worker would not take it for a failure.
            raise RuntimeError(f"{name} was cancelled.") from error

    with _starting:
        loop = _loop_of(os.getpid())
    # asgiref would start a new loop, unless it takes this thread to be working for one.
    vars(SyncToAsync.threadlocal).update(main_event_loop=loop, main_event_loop_pid=os.getpid())
    return async_to_sync(limited)()


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """A forked process has lost its parent's threads, so it gets a loop of its own."""
    loop = asyncio.new_event_loop()

    def run() -> None:
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # These end only the task that raised.
                loop.run_forever()

    with following(None):  # The loop serves every action, and not only the one that came first.
        threading.Thread(target=run, name="sayso-app-loop", daemon=True).start()
    return loop
