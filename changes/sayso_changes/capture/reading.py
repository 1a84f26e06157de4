"""Reading the rows that a batch is about to change: by key, in scope, and under a weak lock."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa

from sayso_changes.capture.statements import Statement, mark, numbered
from sayso_changes.drivers.capture import CaptureDriver
from sayso_changes.drivers.cells import Digest
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.bad_text import inexact
from sayso_changes.tables.filters import PlainComparison
from sayso_changes.tables.rows import Rows, chunks, only_hidden
from sayso_changes.tables.stored import Image, Key
from sayso_core.errors import Code, SaysoError

_Item = TypeVar("_Item")
NOTHING_WHOLE: frozenset[str] = frozenset()
_FEW_ROWS = 8  # A query for up to this many keys is built once.


class Seen(NamedTuple):
    image: Image
    in_scope: bool


def key_chunks(shape: Shape, items: Collection[_Item]) -> Iterator[list[_Item]]:
    """As many rows as one statement should name. A key of several columns makes longer SQL."""
    return chunks(items, 2000) if len(shape.key) == 1 else chunks(items)


def lacks(image: Image, whole: Collection[str]) -> bool:
    return any(type(image[name]) is Digest for name in whole)


class Reader:
    """A large value comes back as its digest, unless its column is named in `whole`."""

    def __init__(self, rows: Rows, driver: CaptureDriver) -> None:
        self.rows, self.driver = rows, driver
        self.connection, self.schema, self.ctx = rows.connection, rows.schema, rows.ctx

    def keys(self, shape: Shape, where: Sequence[Any], most: int) -> list[Key]:
        """Search without locks, since a search can take long."""
        query = sa.select(shape.listing(shape.key)).select_from(shape.table)
        keys = [tuple(row) for row in self.connection.execute(query.where(*where).limit(most))]
        if len(set(keys)) < len(keys) or any(_is_unusable(shape, key) for key in keys):
            raise _indistinct(shape)
        return keys

    def count(self, shape: Shape, where: Sequence[Any]) -> int:
        query = sa.select(sa.func.count()).select_from(shape.table).where(*where)
        return self.connection.execute(query).scalar_one()

    def by_key(
        self,
        shape: Shape,
        keys: Collection[Key],
        *,
        whole: frozenset[str] = NOTHING_WHOLE,
        lock: bool = True,
        where: Sequence[Any] = (),
    ) -> dict[Key, Seen]:
        if lock and len(keys) > 1:  # Every batch locks rows in the same order.
            keys = shape.in_key_order(keys)
        found: dict[Key, Seen] = {}
        for chunk in key_chunks(shape, keys):
            if where or len(chunk) > _FEW_ROWS or self.rows.scope(shape):
                found |= self.matching(shape, [shape.among(shape.key, chunk), *where], whole, lock)
            else:
                query = _few_rows_query(self.driver, shape, whole, lock, len(chunk))
                parts = [part for key in chunk for part in key]
                found |= self._seen(shape, whole, query.run(self.connection, numbered(parts)))
        return {key: found[key] for key in keys if key in found} | found

    def matching(
        self, shape: Shape, where: Sequence[Any], whole: frozenset[str], lock: bool
    ) -> dict[Key, Seen]:
        """`where` must narrow the table down by its key."""
        query = _query(self.driver, shape, whole, lock).where(*where)
        if scope := self.rows.scope(shape):
            query = query.add_columns(sa.case((scope[0], 1), else_=0))
        return self._seen(shape, whole, self.connection.execute(query).all(), scoped=bool(scope))

    def meeting(
        self, shape: Shape, where: Sequence[tuple[PlainComparison, Any]], whole: frozenset[str]
    ) -> dict[Key, Seen]:
        """Lock rows as `matching` does, in a table with no scope. Each test has its value."""
        tests, values = zip(*where, strict=True)
        query = _plain_query(self.driver, shape, whole, tests)
        return self._seen(shape, whole, query.run(self.connection, numbered(values)))

    def _seen(
        self, shape: Shape, whole: frozenset[str], rows: Iterable[Any], *, scoped: bool = False
    ) -> dict[Key, Seen]:
        found: dict[Key, Seen] = {}
        for row in rows:
            image = self.image(shape, whole, row)
            if (key := shape.key_of(image)) in found or _is_unusable(shape, key):
                raise _indistinct(shape)
            found[key] = Seen(image, not scoped or bool(row[-1]))
        return found

    def image(self, shape: Shape, whole: frozenset[str], row: Sequence[Any]) -> Image:
        image = self.driver.image(shape, whole, row)
        self.keep_secret(shape, image)
        return image

    def keep_secret(self, shape: Shape, image: Image) -> None:
        """Note a row's hidden values, so that they can be kept out of logs and errors."""
        if shape.hidden:
            kinds = ("text", "uuid", "other", None)
            texts = (image[name] for name in shape.hidden if shape.fields[name].kind in kinds)
            self.ctx.secrets |= only_hidden(texts, map(image.get, shape.visible), self.ctx)


def _is_unusable(shape: Shape, key: Key) -> bool:
    return None in key or inexact(shape, key)


def _indistinct(shape: Shape) -> SaysoError:
    return SaysoError(
        Code.REFUSED,
        f"Some of these rows of {shape.name} have an unreadable, null or repeated key, "
        "so they cannot be told apart. Give each its own key.",
    )


@lru_cache(maxsize=1024)
def _query(driver: CaptureDriver, shape: Shape, whole: frozenset[str], lock: bool) -> Any:
    columns = sa.text(", ".join(driver.selection(shape, whole)).replace(":", "\\:"))
    query = sa.select(columns).select_from(shape.table)
    if not (lock and shape.relation.lockable):
        return query
    # This is FOR NO KEY UPDATE, which lets the app go on adding rows that refer to these.
    return query.order_by(*map(shape.column, shape.key)).with_for_update(key_share=True)


@lru_cache(maxsize=1024)
def _few_rows_query(
    driver: CaptureDriver, shape: Shape, whole: frozenset[str], lock: bool, count: int
) -> Statement:
    """Building a statement costs more than running it, and most batches are about a few rows."""
    size = len(shape.key)
    marks = [mark(place) for place in range(count * size)]
    keys = [tuple(marks[start : start + size]) for start in range(0, len(marks), size)]
    query = _query(driver, shape, whole, lock).where(shape.among(shape.key, keys))
    return Statement(query, shape.driver.dialect)


@lru_cache(maxsize=1024)
def _plain_query(
    driver: CaptureDriver, shape: Shape, whole: frozenset[str], tests: tuple[PlainComparison, ...]
) -> Statement:
    where = [test.against(shape, mark(place, test.type)) for place, test in enumerate(tests)]
    return Statement(_query(driver, shape, whole, True).where(*where), shape.driver.dialect)
