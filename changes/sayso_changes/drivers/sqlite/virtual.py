"""Logging what triggers write to virtual tables, which cannot have triggers of their own.

FTS and R*Tree keep one row in an ordinary inner table for each of theirs, so that table is watched.
"""

import re
import sqlite3

from sayso_changes.drivers.sqlite.log import LOG, TableLog
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.structure import Relation, quote
from sayso_changes.tables.stored import Image

_MODULE = re.compile(r"\busing\s+\W?(fts|rtree|geopoly)", re.IGNORECASE)
_EXTERNAL_CONTENT = re.compile(r"\busing\s+\W?fts[45].*[(,]\s*content\s*=", re.I | re.DOTALL)


def is_only_an_index(table: Relation) -> bool:
    """Return whether a full-text table keeps no text of its own."""
    return table.virtual and bool(_EXTERNAL_CONTENT.search(table.text))


def can_be_logged(table: Relation) -> bool:
    return table.virtual and bool(_MODULE.search(table.text)) and not is_only_an_index(table)


class VirtualLog(TableLog):
    """An update of a virtual table is logged as a delete and an insert."""

    def __init__(self, driver: sqlite3.Connection, shape: Shape) -> None:
        self.shape = shape
        self._is_text = _MODULE.findall(shape.relation.text)[0].lower() == "fts"
        inner = f"{shape.id}_{'content' if self._is_text else 'rowid'}"
        self._table = quote(inner)
        columns = driver.execute("SELECT name FROM pragma_table_info(?)", [inner])
        names = [name for (name,) in columns]
        # Text follows the rowid, column by column. Of an R*Tree's row, only the id is here.
        self._columns = names[1 : len(shape.fields) + 1] if self._is_text else ["rowid"]

    def triggers(self, number: int) -> list[tuple[str, str]]:
        slots = "".join(f", v{place}" for place in range(len(self._columns)))

        def log(kind: str, row: str) -> str:
            values = "".join(f", {row}.{quote(name)}" for name in self._columns)
            head = f"INSERT INTO {LOG} (number, kind, place{slots})"
            return f"{head} SELECT {number}, '{kind}', {row}.rowid{values}"

        on = f"ON main.{self._table}"
        if self._is_text:
            insert = f"AFTER INSERT {on}", f"{log('new', 'NEW')};"
        else:  # An R*Tree also rewrites the inner rows of entries that only move between its nodes.
            known = f"SELECT 1 FROM main.{self._table} WHERE rowid = NEW.rowid"
            body = f"{log('new', 'NEW')} WHERE NOT EXISTS ({known});"
            insert = f"BEFORE INSERT {on}", body
        return [insert, (f"AFTER DELETE {on}", f"{log('delete', 'OLD')};")]

    def completed(self, driver: sqlite3.Connection, image: Image, rowid: int) -> Image:
        if self._is_text:
            return image
        query = f"SELECT * FROM main.{quote(self.shape.id)} WHERE rowid = ?"
        row = driver.execute(query, [rowid]).fetchone()
        return dict(zip(image, row, strict=True)) if row else image
