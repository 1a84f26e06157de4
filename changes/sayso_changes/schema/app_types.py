"""What the app's SQLAlchemy model says of a column, beyond what the catalog does."""

from dataclasses import replace
from functools import partial
from typing import Any

import sqlalchemy as sa

from sayso_changes.drivers.tables import TableDriver
from sayso_changes.schema.structure import Field
from sayso_core.actions.tables import ColumnType

_APP_KINDS: dict[type, ColumnType] = {
    sa.Enum: "enum", sa.Uuid: "uuid", sa.Boolean: "boolean", sa.JSON: "json",
    sa.DateTime: "datetime", sa.Date: "date", sa.Time: "time",
}  # fmt: skip


def as_declared(field: Field, column: sa.Column[Any], driver: TableDriver) -> Field:
    """Add what only the app's model knows."""
    if column.default is not None:
        field = replace(field, default="constant" if column.default.is_scalar else "generated")
    declared = inner = column.type
    dialect = driver.dialect
    if driver.enforces_types and (field.kind == "other" or isinstance(declared, sa.Interval)):
        return field  # The database's own text form needs no help from the app.
    if isinstance(declared, sa.PickleType | sa.Interval):
        return replace(field, kind=None)
    if isinstance(declared, sa.TypeDecorator):
        inner = declared.load_dialect_impl(dialect)
        reads = type(declared).process_result_value is not sa.TypeDecorator.process_result_value
        reader = partial(declared.process_result_value, dialect=dialect) if reads else None
        field = replace(field, app_type=declared, app_reader=reader, epoch=None)
    kind = next((kind for base, kind in _APP_KINDS.items() if isinstance(inner, base)), None)
    if isinstance(inner, sa.Enum):
        return replace(field, kind="enum", choices=tuple(inner.enums))
    if kind == "json" and not field.converted:
        return replace(field, kind=kind)  # SQLAlchemy's own JSON type would round numbers.
    if kind and not driver.enforces_types and not field.epoch:
        zoned = kind == "datetime" and field.app_type is not None
        return replace(field, kind=kind, app_type=declared, zoned=zoned)
    return field
