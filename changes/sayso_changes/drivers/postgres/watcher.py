"""Making a rehearsal give way when anything but another rehearsal waits for its locks."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import Connection

from sayso_core.errors import Contended
from sayso_storage.database import SERVER_PROCESS, Database
from sayso_storage.drivers.postgres import REHEARSAL_LOCK

log = logging.getLogger("sayso")

_POLL = 0.02  # A rehearsal that is shorter than this is never looked at.
_GRACE = 0.04  # Without this, no rehearsal on a row that the app writes often would get through.
_IDLE_POLLS = 100
_WAITING = f"""
WITH locks AS MATERIALIZED (SELECT * FROM pg_locks)
SELECT virtualtransaction, pg_blocking_pids(pid) FROM locks WHERE NOT granted
    AND pid NOT IN (
        SELECT pid FROM locks WHERE locktype = 'advisory' AND classid = {REHEARSAL_LOCK})
"""


@dataclass(eq=False)
class _Rehearsal:
    pid: int
    driver: Any
    began: float = field(default_factory=time.monotonic)
    # The rehearsal cannot end while this is held, so no signal reaches its connection's next user.
    ending: threading.Lock = field(default_factory=threading.Lock)
    ended: bool = False
    gave_way: bool = False


class _Watcher:
    """Its thread runs only while there are rehearsals, and for two seconds after."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rehearsals: set[_Rehearsal] = set()
        self._running = False

    def add(self, database: Database, rehearsal: _Rehearsal) -> None:
        with self._lock:
            self._rehearsals.add(rehearsal)
            if not self._running:
                self._running = True
                threading.Thread(
                    target=lambda: self._watch(database),
                    name="sayso-rehearsal-watcher",
                    daemon=True,
                ).start()

    def remove(self, rehearsal: _Rehearsal) -> None:
        with self._lock:
            self._rehearsals.discard(rehearsal)

    def _watch(self, database: Database) -> None:
        idle = 0
        waiting_since: dict[str, float] = {}
        while True:
            time.sleep(_POLL)
            with self._lock:
                idle = 0 if self._rehearsals else idle + 1
                if idle > _IDLE_POLLS:
                    self._running = False
                    return
                lasting = [r for r in self._rehearsals if time.monotonic() - r.began > _POLL]
            try:
                waiting, now = database.read(_WAITING) if lasting else (), time.monotonic()
                waiting_since = {id: waiting_since.get(id, now) for id, _ in waiting}
                overdue = (pids for id, pids in waiting if now - waiting_since[id] >= _GRACE)
                blockers = {pid for pids in overdue for pid in pids}
                for rehearsal in lasting:
                    if rehearsal.pid in blockers:
                        _stop(database, rehearsal)
            except Exception as error:  # The thread must outlive a lost connection.
                log.warning("Cannot see whether the app waits for a rehearsal. %r", error)


def _stop(database: Database, rehearsal: _Rehearsal) -> None:
    """Roll back from here, since the action may be busy in Python and not in a statement."""
    with rehearsal.ending:
        if rehearsal.ended:
            return
        rehearsal.gave_way, driver = True, rehearsal.driver
        while not driver.lock.acquire(timeout=0.005):
            database.read("SELECT pg_cancel_backend(:pid)", pid=rehearsal.pid)
        try:
            if not driver.closed:
                # Whatever else the action tries must not be able to write.
                driver.pgconn.exec_(b"ROLLBACK; BEGIN READ ONLY")
        finally:
            driver.lock.release()


_watchers: WeakKeyDictionary[Database, _Watcher] = WeakKeyDictionary()


@contextmanager
def giving_way(database: Database, connection: Connection) -> Iterator[None]:
    rehearsal = _Rehearsal(connection.info[SERVER_PROCESS], connection.connection.driver_connection)
    watcher = _watchers.get(database) or _watchers.setdefault(database, _Watcher())
    watcher.add(database, rehearsal)
    try:
        yield
    finally:
        watcher.remove(rehearsal)
        with rehearsal.ending:
            rehearsal.ended = True
        if rehearsal.gave_way:
            raise Contended("The rehearsal gave way to a transaction that needed its rows.")
