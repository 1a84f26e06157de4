"""Reading one table's rows a page at a time, with as little work for each row as can be."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from sayso_changes.capture.reading import Reader, key_chunks
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.stored import Image, Key

Images = dict[Key, Image]


class PagedTable:
    def __init__(self, reader: Reader, shape: Shape) -> None:
        self.reader, self.shape = reader, shape
        self._execute = reader.connection.execute

    def lock(self, keys: list[Key], whole: frozenset[str], where: Sequence[Any] = ()) -> Images:
        """Lock and read rows. A large value comes back as its digest, unless it is in `whole`."""
        shape, driver = self.shape, self.reader.driver
        columns = sa.text(", ".join(driver.selection(shape, whole)).replace(":", "\\:"))
        rows = self.on(self._locking(sa.select(columns)).where(*where), keys)
        images = [driver.image(shape, whole, row) for row in rows]
        return dict(zip(map(shape.key_of, images), images, strict=True))

    def lock_keys(self, keys: list[Key], where: Sequence[Any]) -> set[Key]:
        """Lock those of the rows that meet the conditions, and return their keys."""
        query = self._locking(sa.select(self.shape.listing(self.shape.key))).where(*where)
        return set(map(tuple, self.on(query, keys)))

    def on(self, statement: Any, keys: list[Key]) -> list[Sequence[Any]]:
        """Run a statement on the rows with these keys, and return what it returns."""
        found: list[Sequence[Any]] = []
        for chunk in key_chunks(self.shape, keys):
            result = self._execute(statement.where(self.reader.driver.among(self.shape, chunk)))
            found += result.all() if result.returns_rows else ()
        return found

    def _locking(self, query: sa.Select[Any]) -> sa.Select[Any]:
        shape = self.shape
        ordered = query.select_from(shape.table).order_by(*map(shape.column, shape.key))
        return ordered.with_for_update(key_share=True)
