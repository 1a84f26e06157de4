"""Calling the app's own code during a turn, which may never return."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from typing import TypeVar

from sayso_core.errors import Code, SaysoError
from sayso_core.limits import Limits

Found = TypeVar("Found")

PATIENCE = 10  # A part that calls a model of its own gets this many batch deadlines.


async def within(seconds: float, what: str, work: Callable[[], Found]) -> Found:
    """Run blocking code with a deadline. The loop's few threads must be free again on time.

    So the work itself gets a thread of its own, which can be left behind.
    """
    outcome: Future[Found] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    def watch() -> Found:
        thread = threading.Thread(target=copy_context().run, args=(run,), name="sayso-app")
        thread.daemon = True
        thread.start()
        if not wait([outcome], seconds).done:
            raise _overran(what, seconds)
        return outcome.result()

    return await asyncio.to_thread(watch)


async def with_long_deadline(limits: Limits, what: str, work: Awaitable[Found]) -> Found:
    """Await a part that may call a slow model of its own, but not for ever."""
    seconds = PATIENCE * limits.batch_deadline
    try:
        async with asyncio.timeout(seconds) as deadline:
            return await work
    except TimeoutError:
        if deadline.expired():
            raise _overran(what, seconds) from None
        raise


def _overran(what: str, seconds: float) -> SaysoError:
    return SaysoError(Code.DEADLINE, f"{what} took over {seconds:g} s. Nothing was changed.")
