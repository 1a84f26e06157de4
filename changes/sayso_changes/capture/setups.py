"""Choosing the database's driver for each snapshot of the schema, and adding missing triggers."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from sayso_changes.capture.passes import MissedWrites, Setup
from sayso_changes.capture.sessions import BatchSessions
from sayso_changes.drivers.capture import CaptureDriver, Unprepared
from sayso_changes.drivers.postgres.capture import PostgresCapture
from sayso_changes.drivers.sqlite.capture import SqliteCapture
from sayso_changes.schema.names import table_ids
from sayso_changes.schema.snapshot import Schema
from sayso_changes.transactions import Transactions
from sayso_core.errors import Misconfigured

log = logging.getLogger("sayso")

DRIVERS: dict[str, type[CaptureDriver]] = {"postgresql": PostgresCapture, "sqlite": SqliteCapture}


class Setups:
    def __init__(
        self,
        transactions: Transactions,
        sessions: BatchSessions,
        schema: Schema,
        add_triggers: Callable[[list[str]], object] | None,
    ) -> None:
        self._transactions, self._sessions = transactions, sessions
        self._add_triggers, unwatched = add_triggers, transactions.options.unwatched
        self._unwatched = {
            schema.lineage(id)[-1] for id in table_ids(schema, unwatched, "`unwatched`")
        }
        self._lock = threading.Lock()
        self._wanted: set[str] = set()
        self._hopeless: set[str] = set()  # Adding a trigger to these did not work, or not help.
        with transactions.inspecting() as connection:
            self._latest = self._new(connection, schema)

    def for_schema(self, connection: Connection, schema: Schema) -> Setup:
        if (setup := self._latest).schema is not schema:
            self._latest = setup = self._new(connection, schema)
        return setup

    def _new(self, connection: Connection, schema: Schema) -> Setup:
        driver = DRIVERS[connection.dialect.name](connection, schema)
        return Setup(self._transactions, schema, driver, self._sessions, self._unwatched)

    @contextmanager
    def adding_triggers(self) -> Iterator[None]:
        """Enclose a pass that has not yet touched the app's tables."""
        if self._wanted:
            self._add_wanted()
        try:
            yield
        except MissedWrites as error:
            if not self._add_triggers or self._hopeless.intersection(error.tables):
                self._hopeless.difference_update(error.tables)  # A later run may try again.
                raise
            self._wanted.update(error.tables)
            # The next attempt adds them, once this one has let go of its locks.
            raise Unprepared(f"{', '.join(error.tables)} needs a capture trigger.") from None

    def _add_wanted(self) -> None:
        assert self._add_triggers
        with self._lock:
            if not (tables := sorted(self._wanted)):
                return
            try:
                added = self._add_triggers(tables)
            except Misconfigured as error:
                log.warning("%s", error.message)
                added = None
            self._hopeless.update(() if added else tables)
            self._wanted.difference_update(tables)
