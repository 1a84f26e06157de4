"""Reading the rows that a batch is about to change: by key, in scope, and under a weak lock."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, count
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa

from sayso_changes.capture.statements import Statement, mark, numbered
from sayso_changes.drivers.capture import CaptureDriver
from sayso_changes.drivers.cells import Digest
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.bad_text import inexact
from sayso_changes.tables.plain_filters import EVERY_ROW, Comparison, PlainFilter, plain_scope
from sayso_changes.tables.rows import Rows, chunks, only_hidden
from sayso_changes.tables.stored import Image, Key
from sayso_core.errors import Code, SaysoError

_Item = TypeVar("_Item")
Where = PlainFilter | Sequence[Any]  # A sequence holds SQLAlchemy's conditions.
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

    def keys(self, shape: Shape, where: Where, most: int) -> list[Key]:
        """Search without locks, since a search can take long."""
        if isinstance(where, PlainFilter):
            query = _plain_keys_query(shape, where.comparisons, most)
            rows = query.run(self.connection, numbered(where.values))
        else:
            rows = self.connection.execute(_keys_query(shape, where, most)).all()
        keys = [tuple(row) for row in rows]
        if len(set(keys)) < len(keys) or any(_is_unusable(shape, key) for key in keys):
            raise _indistinct(shape)
        return keys

    def count(self, shape: Shape, where: Where) -> int:
        query = sa.select(sa.func.count()).select_from(shape.table).where(*_built(shape, where))
        return self.connection.execute(query).scalar_one()

    def by_key(
        self,
        shape: Shape,
        keys: Collection[Key],
        *,
        whole: frozenset[str] = NOTHING_WHOLE,
        lock: bool = True,
        where: Where = EVERY_ROW,
    ) -> dict[Key, Seen]:
        if lock and len(keys) > 1:  # Every batch locks rows in the same order.
            keys = shape.in_key_order(keys)
        found: dict[Key, Seen] = {}
        for chunk in key_chunks(shape, keys):
            found |= self.matching(shape, where, whole, lock, chunk)
        return {key: found[key] for key in keys if key in found} | found

    def matching(
        self,
        shape: Shape,
        where: Where,
        whole: frozenset[str],
        lock: bool,
        keys: Sequence[Key] = (),
    ) -> dict[Key, Seen]:
        """Without `keys`, `where` must narrow the table down by its key."""
        is_few = len(keys) <= _FEW_ROWS
        if is_few and isinstance(where, PlainFilter) and (plain := plain_scope(self.rows, shape)):
            statement = _plain_query(
                self.driver, shape, whole, lock, len(keys), where.comparisons, plain.comparisons
            )
            values = numbered(chain(*keys, where.values, plain.values))
            rows, scoped = statement.run(self.connection, values), bool(plain.values)
        else:
            scope = self.rows.scope(shape)
            query = _query(self.driver, shape, whole, lock)
            query = _narrowed(query, shape, keys, _built(shape, where), scope)
            rows, scoped = self.connection.execute(query).all(), bool(scope)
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


def _narrowed(
    query: Any, shape: Shape, keys: Sequence[Key], where: Sequence[Any], scope: Sequence[Any]
) -> Any:
    """If there is a scope, a last column says whether the row is in it."""
    query = query.where(shape.among(shape.key, keys), *where) if keys else query.where(*where)
    return query.add_columns(sa.case((scope[0], _number(1)), else_=_number(0))) if scope else query


def _keys_query(shape: Shape, where: Sequence[Any], most: int) -> Any:
    query = sa.select(shape.listing(shape.key)).select_from(shape.table).where(*where)
    return query.limit(_number(most)).offset(_number(0))  # SQLite's compiler would bind an offset.


@lru_cache(maxsize=1024)
def _plain_query(
    driver: CaptureDriver,
    shape: Shape,
    whole: frozenset[str],
    lock: bool,
    key_count: int,
    where: tuple[Comparison, ...],
    scope: tuple[Comparison, ...],
) -> Statement:
    """Building a statement costs more than running it, and most batches are about a few rows."""
    places = count()
    keys = [tuple(mark(next(places)) for _ in shape.key) for _ in range(key_count)]
    conditions, in_scope = marked(shape, where, places), marked(shape, scope, places)
    query = _narrowed(_query(driver, shape, whole, lock), shape, keys, conditions, in_scope)
    return Statement(query, shape.driver.dialect)


@lru_cache(maxsize=1024)
def _plain_keys_query(shape: Shape, where: tuple[Comparison, ...], most: int) -> Statement:
    return Statement(_keys_query(shape, marked(shape, where, count()), most), shape.driver.dialect)


def marked(shape: Shape, where: Iterable[Comparison], places: Iterator[int]) -> list[Any]:
    """Return the comparisons as conditions, with a placeholder for each value."""
    return [each.against(shape, mark(next(places), each.type)) for each in where]


def _built(shape: Shape, where: Where) -> Sequence[Any]:
    return where.conditions(shape) if isinstance(where, PlainFilter) else where


def _number(value: int) -> sa.ColumnElement[int]:
    return sa.literal_column(str(int(value)))
