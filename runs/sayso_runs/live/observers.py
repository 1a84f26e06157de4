"""Handing events and audit entries to the app's observers, which cannot hold up a run."""

import logging
import queue
import threading
from collections.abc import Callable, Sequence
from typing import Any

from sayso_core.metrics import DROPPED, Metrics
from sayso_core.state.events import AuditEntry, AuditSink, Event, Observer
from sayso_core.text.logs import describe

log = logging.getLogger("sayso")

_MAX_WAITING = 10_000


class _Feed:
    def __init__(self, receiver: Callable[[Any], None], metrics: Metrics) -> None:
        self._receiver, self._metrics = receiver, metrics
        self._waiting: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._deliver, name="sayso-observer", daemon=True)
        self._thread.start()

    def add(self, items: Sequence[Any]) -> None:
        if self._waiting.qsize() >= _MAX_WAITING:
            self._metrics.count(DROPPED, "event", len(items))
            return
        for item in items:
            self._waiting.put(item)

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join(1)

    def _deliver(self) -> None:
        for item in iter(self._waiting.get, None):
            try:
                self._receiver(item)
            except Exception as error:
                log.error("An observer raised.", extra={"run_id": item.run_id, **describe(error)})


class Observers:
    def __init__(
        self, observers: Sequence[Observer], audit_sinks: Sequence[AuditSink], metrics: Metrics
    ) -> None:
        self._observers = [_Feed(observer, metrics) for observer in observers]
        self._sinks = [_Feed(sink, metrics) for sink in audit_sinks]

    def notify(self, events: Sequence[Event] = (), audit: Sequence[AuditEntry] = ()) -> None:
        for feed in self._observers:
            feed.add(events)
        for feed in self._sinks:
            feed.add(audit)

    def close(self) -> None:
        for feed in (*self._observers, *self._sinks):
            feed.close()
