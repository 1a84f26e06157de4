"""The temporary table and triggers that log a batch's writes on SQLite."""

import re
import sqlite3
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.structure import quote
from sayso_changes.tables.stored import Image

LOG = "sayso_capture_log"
NO_ROOM = "sayso_capture_room"

_UNIQUE_COLUMNS = """
SELECT i.name, c.name, c.coll FROM pragma_index_list(?) i, pragma_index_xinfo(i.name) c
WHERE i."unique" AND c.key ORDER BY i.name, c.seqno
"""
_INDEX = "SELECT sql FROM sqlite_master WHERE type = 'index' AND name = ?"
_SQL_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^]]*]|--[^\n]*|/\*.*?\*/|\w+|.""", re.DOTALL)
_WITHOUT_ROWID = re.compile(r"\bwithout\s+rowid\b[^)]*$", re.IGNORECASE)


class TableLog:
    """The triggers of one table."""

    def __init__(self, driver: sqlite3.Connection, shape: Shape) -> None:
        self.shape, self._table = shape, quote(shape.id)
        taken = {name.lower() for name in shape.fields}
        free = [name for name in ("_rowid_", "rowid", "oid") if name not in taken]
        self._rowid = None if _WITHOUT_ROWID.search(shape.relation.text) else free[0]
        self._conflicts = [f"{self._rowid} = NEW.{self._rowid}"] if self._rowid else []
        indexed = driver.execute(_UNIQUE_COLUMNS, (shape.id,)).fetchall()
        for index, group in groupby(indexed, lambda row: row[0]):
            # An index on expressions is narrowed down by its plain columns, if it has any.
            equal = [f"{quote(n)} = NEW.{quote(n)} COLLATE {quote(c)}" for _, n, c in group if n]
            self._conflicts.append(" AND ".join(equal) or self._same_expressions(driver, index))

    def _same_expressions(self, driver: sqlite3.Connection, index: str) -> str:
        """A condition that an index's expressions give the same for a row as for the new one."""
        terms = _indexed_terms(driver.execute(_INDEX, (index,)).fetchone()[0])
        new = ", ".join(f"NEW.{quote(name)} AS {quote(name)}" for name in self.shape.fields)
        return f"({terms}) = (SELECT {terms} FROM (SELECT {new}))"

    def triggers(self, number: int) -> list[tuple[str, str]]:
        """When each trigger fires, and its body."""
        slots = "".join(f", v{place}" for place in range(len(self.shape.fields)))

        def log(kind: str, row: str) -> str:
            place = f"{row}.{self._rowid}" if self._rowid else "NULL"
            values = "".join(f", {row}.{quote(name)}" for name in self.shape.fields)
            head = f"INSERT INTO {LOG} (number, kind, place{slots})"
            return f"{head} SELECT {number}, '{kind}', {place}{values}"

        def in_the_way(also: str = "") -> str:
            """REPLACE deletes the rows that are in its way without firing a trigger."""
            select = f"{log('in the way', self._table)} FROM main.{self._table}"
            return "".join(f"{select} WHERE {conflict} {also};" for conflict in self._conflicts)

        another = f"AND {self._rowid} <> OLD.{self._rowid}" if self._rowid else ""
        # Before an insert, the rowid is -1 unless the statement gave one.
        chosen = (
            f"INSERT INTO {LOG} (number, kind, place) SELECT {number}, 'chosen', NEW.{self._rowid} "
            f"WHERE NEW.{self._rowid} <> -1;"
        )
        limit = (
            f"SELECT RAISE(ABORT, '{NO_ROOM}') FROM {NO_ROOM} "
            f"WHERE (SELECT max(rowid) FROM {LOG}) > room * 8;"  # An update logs several lines.
        )
        bodies = {
            "BEFORE INSERT": in_the_way() + (chosen if self._rowid else ""),
            "BEFORE UPDATE": in_the_way(another),
            "AFTER INSERT": f"{log('new', 'NEW')}; {limit}",
            "AFTER UPDATE": f"{log('old', 'OLD')}; {log('new', 'NEW')}; {limit}",
            "AFTER DELETE": f"{log('delete', 'OLD')}; {limit}",
        }
        return [(f"{when} ON main.{self._table}", body) for when, body in bodies.items() if body]

    def completed(self, driver: sqlite3.Connection, image: Image, rowid: int) -> Image:
        """Return a new row with the values that its trigger could not log."""
        return image

    def has(self, driver: sqlite3.Connection, place: Any) -> bool:
        """Return whether a row has this rowid or, in a table without rowids, this key."""
        names = [self._rowid] if self._rowid else list(map(quote, self.shape.key))
        where = " AND ".join(f"{name} = ?" for name in names)
        query = f"SELECT 1 FROM main.{self._table} WHERE {where}"
        return driver.execute(query, (place,) if self._rowid else place).fetchone() is not None


def create_log(driver: sqlite3.Connection, logs: Sequence[TableLog]) -> None:
    width = max((len(log.shape.fields) for log in logs), default=0)
    slots = "".join(f", v{place}" for place in range(width))
    driver.execute(f"CREATE TEMP TABLE {LOG} (number, kind, place{slots})")
    driver.execute(f"CREATE TEMP TABLE {NO_ROOM} AS SELECT NULL AS room")
    for number, log in enumerate(logs):
        for place, (when, body) in enumerate(log.triggers(number)):
            name = f"sayso_capture_{number}_{place}"
            driver.execute(f"CREATE TEMP TRIGGER {name} {when} BEGIN {body} END")


def _indexed_terms(create_index: str) -> str:
    """The list in the statement's first brackets, without its ASC and DESC."""
    tokens, depth = _SQL_TOKEN.findall(create_index), 1
    terms = []
    for token in tokens[tokens.index("(") + 1 :]:
        depth += (token == "(") - (token == ")")
        if depth == 0:
            break
        if token.lower() not in ("asc", "desc"):
            terms.append(token)
    return "".join(terms)
