"""Batching: the items that are already waiting share one statement or round trip."""

import queue
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

from sayso_core.errors import Unavailable

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_FULL_ENOUGH = 32  # This many items are worth a round trip, however busy the worker is.
_LONGEST_LINGER = 0.3  # seconds


def linger(busy: Callable[[], bool]) -> None:
    """Wait a moment while the worker is behind, so that the next batch is larger."""
    until = time.monotonic() + _LONGEST_LINGER
    while busy() and time.monotonic() < until:
        time.sleep(0.01)


def settle(future: Future[Outcome], outcome: Outcome | Exception) -> None:
    if not future.set_running_or_notify_cancel():
        return
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)


class Batcher(Generic[Item, Outcome]):
    """A thread calls `work` on all the items that are waiting.

    `work` returns each item's outcome or error, and must be safe to repeat.
    """

    def __init__(
        self,
        name: str,
        work: Callable[[list[Item]], Sequence[Outcome | Exception]],
        size: int = 128,
        busy: Callable[[], bool] = lambda: False,
    ) -> None:
        self._work, self._size, self._busy = work, size, busy
        self._waiting: queue.SimpleQueue[tuple[Item, Future[Outcome] | None] | None]
        self._waiting = queue.SimpleQueue()
        self._closed = False
        self._closing = threading.Lock()
        self._thread = threading.Thread(target=self._serve, name=f"sayso-{name}", daemon=True)
        self._thread.start()

    def submit(self, item: Item) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        with self._closing:
            if self._closed:
                raise Unavailable("This app or client has been closed.")
            self._waiting.put((item, future))
        return future

    def put(self, item: Item) -> None:
        """Add an item whose outcome nobody waits for."""
        self._waiting.put((item, None))

    def close(self) -> None:
        """Finish what is waiting."""
        with self._closing:
            self._closed = True
        self._waiting.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while not (self._closed and self._waiting.empty()):
            taken = [self._waiting.get()]
            linger(lambda: self._busy() and self._waiting.qsize() < _FULL_ENOUGH)
            taken += (
                self._waiting.get() for _ in range(min(self._waiting.qsize(), self._size - 1))
            )
            if batch := list(filter(None, taken)):
                outcomes = self._outcomes([item for item, _ in batch])
                for (_, future), outcome in zip(batch, outcomes, strict=True):
                    if future:
                        settle(future, outcome)

    def _outcomes(self, items: list[Item]) -> Sequence[Outcome | Exception]:
        try:
            return self._work(items)
        except Exception as error:
            if len(items) == 1 or isinstance(error, Unavailable):
                return [error] * len(items)
            # One bad item must not fail the others in its batch.
            return [self._outcomes([item])[0] for item in items]
