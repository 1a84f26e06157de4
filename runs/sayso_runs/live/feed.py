"""Which reviews open and settle, live. Redis only hints; the record says whose they are."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from sayso_core.access.identity import Acting, Scope
from sayso_core.state.records import Record
from sayso_core.state.runs import State
from sayso_policies import access
from sayso_runs.batcher import Batcher
from sayso_runs.runtime import Runtime
from sayso_storage.transport.subscription import Subscription

Listener = Callable[[dict[str, State]], None]  # A listener is given run ids with their states.


class InboxFeed:
    """All listeners share one subscription and one query. With no listener, neither runs."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lock = threading.Lock()
        self._listeners: dict[Listener, Acting] = {}
        self._subscription: Subscription | None = None
        self._changes = Batcher("feed", self._notify_all)

    def connect(self) -> None:
        """Call this before `listening`. It blocks."""
        with self._lock:
            self._subscription = self._subscription or self._runtime.transport.listen(
                self._on_change
            )

    @contextmanager
    def listening(self, acting: Acting, listener: Listener) -> Iterator[None]:
        """`listener` is called on another thread, and must not block."""
        self._listeners[listener] = acting
        try:
            yield
        finally:
            del self._listeners[listener]

    def close(self) -> None:
        if self._subscription:
            self._subscription.close()
        self._changes.close()

    def _on_change(self, states: dict[str, str]) -> None:
        if self._listeners:
            self._changes.put(list(states))

    def _notify_all(self, changes: list[list[str]]) -> list[None]:
        ids = {id for changed in changes for id in changed}
        runs = self._runtime.store.queries.load(ids, work=False).values()
        reviewed = [run for run in runs if run.review]
        for listener, acting in self._listeners.copy().items():
            if states := {run.id: run.state for run in _readable(acting, reviewed)}:
                listener(states)
        return [None] * len(changes)


def _readable(acting: Acting, runs: Sequence[Record]) -> Iterator[Record]:
    reads_all = access.holds(acting, Scope.READ) or access.holds(acting, Scope.APPROVE)
    for run in runs:
        if run.tenant == acting.principal.tenant and (reads_all or access.owns(acting, run)):
            yield run
