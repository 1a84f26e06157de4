"""Turning the keys in an action's arguments into rows, within the requester's scope."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel

from sayso_changes.capture.reading import Reader
from sayso_changes.exposure.tenants import check_reach
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.rows import Rows
from sayso_changes.tables.stored import Image
from sayso_core.actions.orms import load_instance, mapped_class
from sayso_core.actions.refs import RowKey
from sayso_core.errors import Code, Misconfigured, SaysoError
from sayso_core.values import PLAIN


def replace_refs(value: Any, load: Callable[[RowKey], Any]) -> Any:
    """A copy of the arguments, so that what one pass does to them cannot reach the next."""
    if type(value) is str or type(value) in PLAIN:
        return value
    if isinstance(value, RowKey):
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


def read_ref(reader: Reader, ref: RowKey, action: str, *, lock: bool) -> list[tuple[Shape, Image]]:
    """The row in each table that the class maps. One out of scope is like one that is not there."""
    mapper: Any = sa.inspect(mapped_class(ref.model))
    rows, found = reader.rows, []
    for table in mapper.tables:
        if (id := rows.schema.find(table)) is None:
            raise Misconfigured(f"{action} takes a row of {table.fullname}, which does not exist.")
        shape = rows.shape(id)
        if table is mapper.base_mapper.local_table:  # a subclass's row belongs to its base row
            check_reach(shape, rows.ctx.tenant)
        own = [column for column in mapper.primary_key if column.table is table]
        pairs = zip(own or table.primary_key, _identity(ref), strict=True)
        where = [rows.rebased(shape, column == value) for column, value in pairs]
        try:
            whole = frozenset(shape.fields)
            seen = list(reader.matching(shape, where, whole, lock).values()) if _fits(ref) else []
        except sa.exc.DataError:
            seen = []  # a key beyond the range of its column
        if not seen or not seen[0].in_scope:
            raise _missing(ref, action)
        found.append((shape, seen[0].image))
    return found


def load_ref(rows: Rows, ref: RowKey, action: str) -> Any:
    instance = load_instance(ref.model, _identity(ref), rows.ctx)
    if instance is None:
        raise _missing(ref, action)
    return instance


def _identity(ref: RowKey) -> tuple[Any, ...]:
    mapper: Any = sa.inspect(mapped_class(ref.model))
    if len(mapper.primary_key) == 1:
        return (ref.key,)
    return tuple(ref.key[column.name] for column in mapper.primary_key)


def _fits(ref: RowKey) -> bool:
    return all(not isinstance(part, int) or abs(part) < 2**63 for part in _identity(ref))


def _missing(ref: RowKey, action: str) -> SaysoError:
    key = ", ".join(str(part)[:80] for part in _identity(ref))
    return SaysoError(Code.ROW_NOT_FOUND, f"{action}: there is no {ref.model.__name__} {key}.")
