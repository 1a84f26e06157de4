"""Waiting on runs. Any number of waiters share one thread, one subscription and one query."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

from sayso_core.errors import Unavailable
from sayso_core.state.records import Record
from sayso_core.state.runs import WORKING, State
from sayso_runs.batcher import settle
from sayso_runs.runtime import Runtime

Seen = TypeVar("Seen")

_TICK = 0.05  # Deadlines are kept to within this many seconds.
_REMEMBERED = 4096  # The watcher remembers this many runs that were last heard to be under way.


@dataclass(eq=False, slots=True)
class _Waiter:
    look: Callable[[Record | None, bool], Any]
    deadline: float
    every_change: bool
    future: Future[Any]


class Watcher:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._changed = threading.Condition(threading.Lock())
        self._waiters: dict[str, list[_Waiter]] = {}
        self._dirty: set[str] = set()
        self._under_way: set[str] = set()
        self._closed = False
        self._subscription = runtime.transport.listen(self._on_change)
        self._thread = threading.Thread(target=self._watch, name="sayso-watcher", daemon=True)
        self._thread.start()

    def wait(
        self,
        run_id: str,
        look: Callable[[Record | None, bool], Seen | None],
        seconds: float,
        *,
        every_change: bool = False,
    ) -> Future[Seen]:
        """Call `look(run, is_last_look)` now and after changes, until it returns or raises.

        Unless it asks for `every_change`, it wants no run that is queued or approved.
        """
        waiter = _Waiter(look, time.monotonic() + seconds, every_change, Future())
        with self._changed:
            if self._closed:
                raise Unavailable("This app has been closed.")
            self._waiters.setdefault(run_id, []).append(waiter)
            # The run was last heard to be under way, so a read would be wasted until it changes.
            if every_change or not seconds or run_id not in self._under_way:
                self._dirty.add(run_id)
            # With no waiters, the thread was sleeping without a deadline.
            if self._dirty or len(self._waiters) == 1:
                self._changed.notify()
        return waiter.future

    def expect(self, run_id: str) -> None:
        """Note a run that is about to be stored, so that a wait on it can skip its first read."""
        self._on_change({run_id: State.QUEUED})

    def close(self) -> None:
        """Answer every waiter with its run as it now stands."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._subscription.close()
        self._thread.join()

    def _on_change(self, states: dict[str, str]) -> None:
        with self._changed:
            if len(self._under_way) > _REMEMBERED:
                self._under_way.clear()
            for id, state in states.items():
                if state in WORKING:
                    self._under_way.add(id)
                else:
                    self._under_way.discard(id)
            for id in states.keys() & self._waiters.keys():
                if states[id] not in WORKING or any(w.every_change for w in self._waiters[id]):
                    self._dirty.add(id)
            if self._dirty:
                self._changed.notify()

    def _watch(self) -> None:
        next_tick = next_poll = 0.0
        while not (self._closed and not self._waiters):
            with self._changed:
                if not self._dirty and not self._closed:
                    self._changed.wait(_TICK if self._waiters else None)
                now = time.monotonic()
                # Messages on Redis can be lost, so every waiter's run is also read now and then.
                if now >= next_poll or self._closed:
                    next_poll = now + self._runtime.limits.poll
                    self._dirty.update(self._waiters)
                elif now >= next_tick:
                    next_tick = now + _TICK
                    self._dirty.update(
                        id for id, all in self._waiters.items() for w in all if w.deadline <= now
                    )
                # The waiters are copied first, so that a later one is not shown this older read.
                due = {id: self._waiters[id][:] for id in self._dirty if id in self._waiters}
                self._dirty.clear()
            if due:
                self._look(due)

    def _look(self, due: dict[str, list[_Waiter]]) -> None:
        runs: dict[str, Record] | Exception
        try:
            runs = self._runtime.store.queries.load(due, work=False)
        except Exception as error:
            runs = error
        now = time.monotonic()
        for id, waiters in due.items():
            for waiter in waiters:
                is_last = self._closed or waiter.deadline <= now or waiter.future.cancelled()
                if isinstance(runs, Exception):
                    outcome = runs if is_last else None
                else:
                    try:
                        outcome = waiter.look(runs.get(id), is_last)
                    except Exception as error:
                        outcome = error
                if outcome is not None:
                    self._forget(id, waiter)
                    settle(waiter.future, outcome)

    def _forget(self, id: str, waiter: _Waiter) -> None:
        with self._changed:
            self._waiters[id].remove(waiter)
            if not self._waiters[id]:
                del self._waiters[id]
