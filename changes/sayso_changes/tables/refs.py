"""Turning the keys in an action's arguments into rows, within the requester's scope."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel

from sayso_changes.capture.reading import NOTHING_WHOLE, Reader, Where
from sayso_changes.exposure.tenants import check_reach
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.coercion import bind
from sayso_changes.tables.plain_filters import Comparison, PlainFilter
from sayso_changes.tables.rows import Rows
from sayso_changes.tables.stored import STORED, Image
from sayso_core.actions.orms import load_instance, mapped_class
from sayso_core.actions.refs import RowKey
from sayso_core.errors import Code, Misconfigured, SaysoError
from sayso_core.values import PLAIN


@dataclasses.dataclass(frozen=True, slots=True)
class TableKey:
    """A row of an exposed table that has no class, as declared SQL takes it."""

    table: str
    column: str
    key: Any


AnyKey = RowKey | TableKey


def replace_refs(value: Any, load: Callable[[Any], Any]) -> Any:
    """Return a copy of the arguments, so that what one pass does to them cannot reach the next."""
    if type(value) is str or type(value) in PLAIN:
        return value
    if isinstance(value, AnyKey):
        return load(value)
    if isinstance(value, dict):
        return {replace_refs(k, load): replace_refs(v, load) for k, v in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        items = [replace_refs(item, load) for item in value]
        return getattr(value, "_make", type(value))(items)
    if isinstance(value, BaseModel):
        # model_copy(update=...) would mark every field as set.
        value = value.model_copy()
        vars(value).update(replace_refs(vars(value), load))
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = copy.copy(value)
        for field in dataclasses.fields(value):
            object.__setattr__(value, field.name, replace_refs(getattr(value, field.name), load))
    return value


def read_ref(reader: Reader, ref: AnyKey, action: str, *, lock: bool) -> list[tuple[Shape, Image]]:
    """Return the row in each table that the class maps.

    One out of scope is like one that is not there.
    """
    if isinstance(ref, TableKey):
        shape, picking = _picking(reader.rows, ref)
        seen = list(reader.matching(shape, picking, NOTHING_WHOLE, lock).values())
        if not seen:
            raise _missing(ref, action)
        return [(shape, seen[0].image)]
    mapper: Any = sa.inspect(mapped_class(ref.model))
    rows, found = reader.rows, []
    for table in mapper.tables:
        if (id := rows.schema.find(table)) is None:
            raise Misconfigured(f"{action} takes a row of {table.fullname}, which does not exist.")
        shape = rows.shape(id)
        if table is mapper.base_mapper.local_table:  # A subclass's row belongs to its base row.
            check_reach(shape, rows.ctx.tenant)
        own = [column for column in mapper.primary_key if column.table is table]
        pairs = zip(own or table.primary_key, _identity(ref), strict=True)
        where = _by_key(rows, shape, list(pairs))
        try:
            whole = frozenset(shape.fields)
            seen = list(reader.matching(shape, where, whole, lock).values()) if _fits(ref) else []
        except sa.exc.DataError:
            seen = []  # The key is beyond the range of its column.
        if not seen or not seen[0].in_scope:
            raise _missing(ref, action)
        found.append((shape, seen[0].image))
    return found


def _by_key(rows: Rows, shape: Shape, key: list[tuple[sa.Column[Any], Any]]) -> Where:
    """A whole number needs none of its model's conversions, so its query is built only once."""
    (column, value), *rest = key
    field = shape.fields.get(column.name)
    is_number = isinstance(column.type, sa.Integer) and type(value) is int
    if field and field.kind == "integer" and is_number and not rest:
        return PlainFilter((Comparison(field.name, "eq", STORED),), (value,))
    return [rows.rebased(shape, column == value) for column, value in key]


def load_ref(rows: Rows, ref: AnyKey, action: str) -> Any:
    """Return an instance of the class, or for a TableKey the key as it is stored."""
    if isinstance(ref, TableKey):
        shape, where = _picking(rows, ref)
        query = sa.select(shape.listing([ref.column])).select_from(shape.table).where(*where)
        if (key := rows.connection.execute(query).scalar()) is None:
            raise _missing(ref, action)
        return key
    instance = load_instance(ref.model, _identity(ref), rows.ctx)
    if instance is None:
        raise _missing(ref, action)
    return instance


def _picking(rows: Rows, ref: TableKey) -> tuple[Shape, list[Any]]:
    if (shape := rows.schema.named.get(ref.table)) is None:
        raise rows.schema.broken[ref.table]
    is_the_row = shape.column(ref.column) == bind(shape.fields[ref.column], ref.key)
    return shape, [is_the_row, *rows.scope(shape)]


def _identity(ref: RowKey) -> tuple[Any, ...]:
    mapper: Any = sa.inspect(mapped_class(ref.model))
    if len(mapper.primary_key) == 1:
        return (ref.key,)
    return tuple(ref.key[column.name] for column in mapper.primary_key)


def _fits(ref: RowKey) -> bool:
    return all(not isinstance(part, int) or abs(part) < 2**63 for part in _identity(ref))


def _missing(ref: AnyKey, action: str) -> SaysoError:
    if isinstance(ref, TableKey):
        name, key = ref.table, str(ref.key)[:80]
    else:
        name, key = ref.model.__name__, ", ".join(str(part)[:80] for part in _identity(ref))
    return SaysoError(Code.ROW_NOT_FOUND, f"{action}: there is no {name} {key}.")
