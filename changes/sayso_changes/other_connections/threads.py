"""Carrying an action's guard into the threads that it starts, and the tasks that it gives a pool.

Python gives a new thread no context variables and offers no hook, so two methods are wrapped.
Outside an action they only read one variable, and the app's other threads are left alone.
"""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache, partial, wraps
from threading import Thread
from typing import Any

_GRACE_SECONDS = 0.2

# Work runs inside the block that this gives. Once the function says False, the work is left alone.
Entering = Callable[[Callable[[], bool]], AbstractContextManager[None]]

current_offspring: ContextVar["Offspring | None"] = ContextVar("sayso_offspring", default=None)


class Offspring:
    """The work that one action hands to other threads."""

    def __init__(self, entering: Entering) -> None:
        self._entering = entering
        self._threads: list[Thread] = []
        self.released = False
        _wrap_threading()

    def release(self) -> None:
        """Wait a moment for the action's threads, and then let go of those that still run.

        Such a thread may be a service that started on first use, and now works for the whole app.
        """
        deadline = time.monotonic() + _GRACE_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        self.released = True

    def start(self, thread: Thread, start: Callable[[Thread], None]) -> None:
        vars(thread)["run"] = partial(self._run, lambda: not self.released, thread.run)
        start(thread)
        self._threads.append(thread)

    def task(self, work: Callable[[], Any]) -> Callable[[], Any]:
        """A pool's task is the action's own, however late it runs."""
        return partial(self._run, lambda: True, work)

    def _run(self, holds: Callable[[], bool], work: Callable[[], Any]) -> Any:
        with self._entering(holds), following(self):
            return work()


@contextmanager
def following(offspring: Offspring | None) -> Iterator[None]:
    """Inside the block, new threads and tasks belong to `offspring`, or with None to nobody."""
    token = current_offspring.set(offspring)
    try:
        yield
    finally:
        current_offspring.reset(token)


@cache
def _wrap_threading() -> None:
    plain_start = Thread.start
    plain_submit: Callable[..., Any] = ThreadPoolExecutor.submit

    @wraps(plain_start)
    def start(thread: Thread) -> None:
        if (offspring := current_offspring.get()) is None or offspring.released:
            return plain_start(thread)
        return offspring.start(thread, plain_start)

    @wraps(plain_submit)
    def submit(pool: ThreadPoolExecutor, work: Any, /, *arguments: Any, **options: Any) -> Any:
        if (offspring := current_offspring.get()) is None or offspring.released:
            return plain_submit(pool, work, *arguments, **options)
        with following(None):  # A thread that the pool starts now will also serve the app.
            return plain_submit(pool, offspring.task(partial(work, *arguments, **options)))

    Thread.start = start  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = submit  # type: ignore[method-assign, assignment]
