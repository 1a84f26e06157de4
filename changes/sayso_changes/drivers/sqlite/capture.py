"""Capture, as SQLite does it."""

import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from sayso_changes.drivers.capture import CaptureDriver, Feed, Write
from sayso_changes.drivers.cells import LARGE, digest_of
from sayso_changes.drivers.sqlite.feed import SqliteFeed
from sayso_changes.drivers.sqlite.log import NO_ROOM, TableLog
from sayso_changes.drivers.sqlite.virtual import VirtualLog
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Link
from sayso_changes.tables.stored import Image, Key
from sayso_core.errors import Code, Contended, SaysoError

_ON_CONFLICT = re.compile(r"\bon\s+conflict\b", re.IGNORECASE)


class SqliteCapture(CaptureDriver):
    keys_repeat = True
    one_writer = True

    def __init__(self, connection: sa.Connection, schema: Schema) -> None:
        self._schema = schema
        self._logs: dict[str, TableLog] = {}
        self._habits: dict[str, set[str]] = {}

    def feed(self, connection: sa.Connection) -> Feed:
        def log_of(id: str) -> TableLog:
            if id not in self._logs:
                driver: Any = connection.connection.driver_connection
                kind = VirtualLog if self._schema.relations[id].virtual else TableLog
                self._logs[id] = kind(driver, self._schema.shape(connection, id))
            return self._logs[id]

        return SqliteFeed(connection, self._schema, log_of, self._habits)

    def selection(self, shape: Shape, whole: Collection[str]) -> list[str]:
        return list(map(shape.stored, shape.fields))

    def image(self, shape: Shape, whole: Collection[str], row: Sequence[Any]) -> Image:
        image = dict(zip(shape.fields, row, strict=False))
        for name, value in image.items():
            if isinstance(value, str | bytes) and len(value) > LARGE:
                field = shape.fields[name]
                if not (name in whole or name in shape.key or field.computed or field.app_reader):
                    image[name] = digest_of(value)
        return image

    def check_deferred(self, connection: sa.Connection, writes: Iterable[Write]) -> None:
        # SQLite can only check whole tables, so the values that the batch touched are looked up.
        suspects: set[tuple[Link, Key]] = set()
        for write in writes:
            for link in self._schema.outgoing.get(write.shape.id, ()):
                suspects |= _touched(link, link.columns, write.new, write.old)
            for link in self._schema.incoming.get(write.shape.id, ()):
                suspects |= _touched(link, link.referred, write.old, write.new)

        def exists(table: str, names: tuple[str, ...], values: Key) -> bool:
            shape = self._schema.shape(connection, table)
            query = sa.select(1).select_from(shape.table).where(shape.among(names, [values]))
            return connection.execute(query.limit(1)).first() is not None

        for link, values in suspects:
            if not exists(link.parent, link.referred, values) and exists(
                link.child, link.columns, values
            ):
                raise SaysoError(
                    Code.CONSTRAINT_VIOLATED,
                    f"The change violates the foreign key from {link.child} "
                    f"({', '.join(link.columns)}) to {link.parent}.",
                )

    def is_alive(self, connection: sa.Connection) -> bool:
        driver: Any = connection.connection.driver_connection
        return bool(driver.in_transaction)

    @contextmanager
    def rolled_back(self, connection: sa.Connection) -> Iterator[None]:
        """A savepoint would keep the lock on the file, so the whole transaction is ended."""
        driver: Any = connection.connection.driver_connection
        driver.rollback()
        try:
            driver.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            raise Contended("The database is locked by another transaction.") from None
        try:
            yield
        finally:
            driver.rollback()
            driver.execute("BEGIN")

    def stopped_by_feed(self, error: sa.exc.DBAPIError) -> bool:
        return str(error.orig) == NO_ROOM

    def guarded(self, shape: Shape, statement: Any) -> Any:
        # With ON CONFLICT REPLACE, a table action would delete a row that nobody asked about.
        risky = _ON_CONFLICT.search(shape.relation.text)
        return statement.prefix_with("OR ABORT") if risky else statement


def _touched(
    link: Link, names: tuple[str, ...], image: Image | None, other: Image | None
) -> set[tuple[Link, Key]]:
    if not (link.deferred and image) or (other and all(other[n] == image[n] for n in names)):
        return set()
    values = tuple(image[name] for name in names)
    return set() if None in values else {(link, values)}
