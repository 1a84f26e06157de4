"""Capture, as PostgreSQL does it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from psycopg.pq import TransactionStatus

from sayso_changes.drivers.capture import CaptureDriver, Feed, Write
from sayso_changes.drivers.postgres import watcher
from sayso_changes.drivers.postgres.counts import Relations
from sayso_changes.drivers.postgres.feed import PostgresFeed
from sayso_changes.drivers.postgres.records import read_cell
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import quote
from sayso_changes.tables.stored import STORED, Image, Key
from sayso_storage.database import Database

_FACTS = """
SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'sayso_capture'),
       EXISTS (SELECT FROM pg_trigger WHERE tgdeferrable AND NOT tgisinternal),
       ARRAY(SELECT oid FROM pg_class WHERE relrowsecurity),
       ARRAY(SELECT tgrelid FROM pg_trigger WHERE tgtype & 1 = 0),
       ARRAY(SELECT coalesce(adrelid, conrelid)
             FROM pg_depend d
             JOIN pg_proc p ON refclassid = 'pg_proc'::regclass AND refobjid = p.oid
             JOIN pg_language l ON l.oid = prolang
             LEFT JOIN pg_attrdef a ON classid = 'pg_attrdef'::regclass AND objid = a.oid
             LEFT JOIN pg_constraint c ON classid = 'pg_constraint'::regclass AND objid = c.oid
             WHERE provolatile = 'v' AND lanname NOT IN ('c', 'internal'))
"""
# An identity column owns its sequence, and a default names one.
_SEQUENCES = """
SELECT attrelid, attname::text, sequence FROM (
    SELECT refobjid AS attrelid, refobjsubid AS attnum, objid AS sequence FROM pg_depend
    WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND deptype = 'i'
  UNION ALL
    SELECT adrelid, adnum, refobjid FROM pg_attrdef a JOIN pg_depend
        ON classid = 'pg_attrdef'::regclass AND objid = a.oid AND refclassid = 'pg_class'::regclass
) uses JOIN pg_sequence ON seqrelid = sequence JOIN pg_attribute USING (attrelid, attnum)
"""
_PLAIN_KEYS = ("integer", "text", "uuid")
_NO_ROOM = "SY001"
_CAN_BE_LARGE = ("text", "json", "bytes", "array", "other", None)
# A value that takes more bytes than this in its row is nearly always stored out of line.
_STORED_BYTES = 2000


class PostgresCapture(CaptureDriver):
    keys_repeat = False
    overriding = "OVERRIDING SYSTEM VALUE"

    def __init__(self, connection: sa.Connection, schema: Schema) -> None:
        self._relations, ids = Relations(schema), schema.ids
        self._installed, self.deferred_triggers, *groups = connection.exec_driver_sql(_FACTS).one()
        self.row_security, self.statement_triggers, self.writing_code = (
            {id for oid in oids if oid in ids for id in schema.lineage(ids[oid])} for oids in groups
        )
        uses = connection.exec_driver_sql(_SEQUENCES)
        self._sequences = {(ids[oid], name): drawn for oid, name, drawn in uses if oid in ids}

    def feed(self, connection: sa.Connection) -> Feed:
        return PostgresFeed(connection, self._relations, self._installed, self._sequences)

    def selection(self, shape: Shape, whole: Collection[str]) -> list[str]:
        digested = _digested(shape, frozenset(whole))
        return [_cell(shape, n) if n in digested else shape.stored(n) for n in shape.fields]

    def image(self, shape: Shape, whole: Collection[str], row: Sequence[Any]) -> Image:
        image = dict(zip(shape.fields, row, strict=False))
        for name in _digested(shape, frozenset(whole)):
            image[name] = read_cell(image[name])
        return image

    def check_deferred(self, connection: sa.Connection, writes: Iterable[Write]) -> None:
        connection.exec_driver_sql("SET CONSTRAINTS ALL IMMEDIATE")

    def is_alive(self, connection: sa.Connection) -> bool:
        driver: Any = connection.connection.driver_connection
        return bool(driver.pgconn.transaction_status != TransactionStatus.INERROR)

    @contextmanager
    def rolled_back(self, connection: sa.Connection) -> Iterator[None]:
        with connection.begin_nested() as savepoint:
            yield
            savepoint.rollback()

    def among(self, shape: Shape, keys: list[Key]) -> sa.ColumnElement[bool]:
        """One array is far quicker to send than a parameter for each key."""
        if len(shape.key) > 1 or shape.fields[shape.key[0]].kind not in _PLAIN_KEYS:
            return super().among(shape, keys)
        escaped = (key.replace("\\", "\\\\").replace('"', '\\"') for (key,) in keys)
        array = '{"' + '","'.join(escaped) + '"}'
        return shape.column(shape.key[0]) == sa.any_(sa.bindparam(None, array, type_=STORED))

    def stopped_by_feed(self, error: sa.exc.DBAPIError) -> bool:
        return getattr(error.orig, "sqlstate", None) == _NO_ROOM

    def giving_way(
        self, database: Database, connection: sa.Connection
    ) -> AbstractContextManager[None]:
        return watcher.giving_way(database, connection)


@lru_cache(maxsize=4096)
def _digested(shape: Shape, whole: frozenset[str]) -> frozenset[str]:
    return frozenset(
        name
        for name, field in shape.fields.items()
        if field.kind in _CAN_BE_LARGE and not (field.size or field.computed or field.app_reader)
        if name not in whole and name not in (*shape.key, *shape.label)
    )


def _cell(shape: Shape, name: str) -> str:
    """Return the same form as a cell of the capture trigger."""
    column, text = f"{quote(shape.relation.name)}.{quote(name)}", shape.stored(name)
    return (
        f"CASE WHEN pg_column_size({column}) > {_STORED_BYTES} "
        f"THEN '#' || encode(sha256(textsend({text})), 'hex') ELSE '=' || {text} END"
    )
