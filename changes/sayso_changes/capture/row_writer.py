"""Sayso's own INSERT, UPDATE and DELETE statements, which table actions and undo share."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from sayso_changes.capture.reading import Reader, key_chunks
from sayso_changes.capture.recorder import Recorder
from sayso_changes.capture.statements import Statement, mark, numbered
from sayso_changes.drivers.capture import CaptureDriver, Write
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.structure import quote
from sayso_changes.tables.stored import STORED, Image
from sayso_core.review.changes import Op

Sent = Mapping[str, tuple[Any, Any]]  # Each column has its value, and the type that sends it.

# Up to this many rows are written one by one, so that what triggers write has an exact cause.
_ONE_BY_ONE = 100


class RowWriter:
    """Each method returns the writes that the database made, which can be fewer than asked."""

    def __init__(self, reader: Reader, recorder: Recorder) -> None:
        self._reader, self._recorder = reader, recorder
        self._driver, self._connection = reader.driver, reader.connection
        self._execute = reader.connection.execute

    def insert(self, shape: Shape, sent: Sent) -> list[Write]:
        statement = _statement(self._driver, shape, shape.table, "create", _types(sent))
        rows = _compiled(shape, statement).run(self._connection, _parameters(sent))
        return self._inserted(shape, sent, rows)

    def restore(self, shape: Shape, image: Image) -> list[Write]:
        """Insert stored values as they are, past the app's types and generated keys."""
        sent = {n: (v, STORED) for n, v in image.items() if not shape.fields[n].computed}
        statement = _restoring(self._driver, shape, tuple(sent))
        return self._inserted(shape, sent, self._execute(statement, _parameters(sent)).all())

    def put_back(
        self, shape: Shape, names: Sequence[str], images: list[Image], *, exist: bool
    ) -> None:
        """Give many rows their stored values at once. These writes are not recorded."""
        fields = shape.fields
        names = [n for n in names if not (fields[n].computed or (exist and fields[n].identity))]
        values = [numbered([image[name] for name in names]) for image in images]
        statement = _restoring(self._driver, shape, tuple(names), returning=False)
        if exist:
            table = shape.plain_table
            marks = {n: mark(at) for at, n in enumerate(names)}
            statement = self._driver.guarded(shape, sa.update(table)).values(marks)
            statement = statement.where(shape.one_row)
            for own, image in zip(values, images, strict=True):
                own |= shape.key_parameters(shape.key_of(image))
        self._execute(statement, values)

    def _inserted(self, shape: Shape, sent: Sent, rows: Sequence[Any]) -> list[Write]:
        images = [self._reader.image(shape, frozenset(shape.fields), row) for row in rows]
        return self._record([Write(shape, None, new, given=frozenset(sent)) for new in images])

    def update(
        self,
        shape: Shape,
        olds: list[Image],
        sent: Sent,
        expressions: Mapping[str, Any] | None = None,
        *,
        as_stored: bool = False,
    ) -> list[Write]:
        """`as_stored` goes past the app's types and its `onupdate` values."""
        table, given = shape.plain_table if as_stored else shape.table, frozenset(sent)
        whole = given.union(expressions or ())
        statement = _statement(self._driver, shape, table, "update", _types(sent), whole)
        if expressions:
            statement = statement.values({shape.columns[n]: e for n, e in expressions.items()})
        writes, values = [], _parameters(sent)
        for group in self._groups(shape, olds, alone=not given.isdisjoint(shape.key)):
            keys = [shape.key_of(old) for old in group]
            where, key = shape.having(keys)
            if key and not expressions:
                query = _compiled(shape, _on_one_row(shape, statement))
                rows = query.run(self._connection, values | key)
            else:
                rows = self._execute(statement.where(where), values | key).all()
            news = [self._reader.image(shape, whole, row) for row in rows]
            by_key = dict(zip(keys, group, strict=True))
            pairs = [
                (by_key.get(shape.key_of(new)) if group[1:] else group[0], new) for new in news
            ]
            writes += self._record([Write(shape, a, b, given=whole) for a, b in pairs if a])
            self._reader.ctx.report(len(writes), len(olds))
        return writes

    def delete(self, shape: Shape, olds: list[Image]) -> list[Write]:
        statement = _statement(self._driver, shape, shape.plain_table, "delete", ())
        writes = []
        for group in self._groups(shape, olds, alone=False):
            keys = [shape.key_of(old) for old in group]
            where, key = shape.having(keys)
            aimed = _on_one_row(shape, statement) if key else statement.where(where)
            result, kept = self._execute(aimed, key), {}
            # A rule can count rows that it did not delete.
            if result.rowcount != len(group) or shape.id in self._reader.schema.triggered:
                kept = self._reader.by_key(shape, keys, lock=False)
            gone = [old for old in group if shape.key_of(old) not in kept]
            writes += self._record([Write(shape, old, None, given=frozenset()) for old in gone])
            self._reader.ctx.report(len(writes), len(olds))
        return writes

    def _groups(self, shape: Shape, olds: list[Image], *, alone: bool) -> list[list[Image]]:
        if len(olds) == 1:
            return [olds]
        schema = self._reader.schema
        fires = self._recorder.feed and not schema.triggered.isdisjoint(schema.reach(shape.id))
        # A statement's trigger may check its rows together.
        if fires and len(olds) <= _ONE_BY_ONE and shape.id not in self._driver.statement_triggers:
            alone = True
        return [[old] for old in olds] if alone else list(key_chunks(shape, olds))

    def _record(self, writes: list[Write]) -> list[Write]:
        self._recorder.after_statement(writes)
        return writes


def _types(sent: Sent) -> tuple[tuple[str, Any], ...]:
    return tuple([(name, type) for name, (_, type) in sent.items()])


def _parameters(sent: Sent) -> dict[str, Any]:
    return numbered([value for value, _ in sent.values()])


@lru_cache(maxsize=1024)
def _statement(
    driver: CaptureDriver,
    shape: Shape,
    table: sa.Table,
    op: Op,
    types: tuple[tuple[str, Any], ...],
    whole: frozenset[str] | None = None,
) -> Any:
    if op == "delete":
        return sa.delete(table)
    columns = shape.columns if table is shape.table else table.c
    marks = {columns[name]: mark(place, type) for place, (name, type) in enumerate(types)}
    statement = driver.guarded(shape, sa.insert(table) if op == "create" else sa.update(table))
    returned = driver.selection(shape, frozenset(shape.fields) if whole is None else whole)
    return statement.values(marks).returning(*map(sa.literal_column, returned))


@lru_cache(maxsize=1024)
def _on_one_row(shape: Shape, statement: Any) -> Any:
    return statement.where(shape.one_row)


@lru_cache(maxsize=1024)
def _compiled(shape: Shape, statement: Any) -> Statement:
    return Statement(statement, shape.driver.dialect)


@lru_cache(maxsize=1024)
def _restoring(
    driver: CaptureDriver, shape: Shape, names: tuple[str, ...], returning: bool = True
) -> Any:
    """This is text, since SQLAlchemy cannot say OVERRIDING SYSTEM VALUE."""
    head = f"INSERT INTO {shape.relation.sql} ({', '.join(map(quote, names))}) {driver.overriding}"
    marks = ", ".join(f":sayso_{place}" for place in range(len(names)))
    tail = f"RETURNING {', '.join(driver.selection(shape, frozenset(shape.fields)))}" * returning
    head, tail = (part.replace(":", "\\:") for part in (head, tail))
    return sa.text(f"{head} VALUES ({marks}) {tail}").bindparams(*map(mark, range(len(names))))
