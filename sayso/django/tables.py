"""Describing a Django model's table to SQLAlchemy, in whose terms Sayso works."""

from collections.abc import Callable
from functools import cache
from typing import Any

import sqlalchemy as sa
from django.apps import apps
from django.db import connections, models, router
from sqlalchemy.orm import registry

# The database's catalog gives a column's type. These say what a key is in Python, and what
# SQLite's catalog cannot tell.
_TYPES: dict[type, Any] = {
    models.UUIDField: sa.Uuid(),
    models.JSONField: sa.JSON(none_as_null=True),
    models.BooleanField: sa.Boolean(),
    models.IntegerField: sa.BigInteger(),
    models.CharField: sa.String(),
    models.TextField: sa.String(),
}


_registry = registry()


def mapped(model: Any) -> Any:
    """Return a class that SQLAlchemy maps to the model's table. It never has instances."""
    return _mapped(model._meta.concrete_model, model.__name__)


@cache
def _mapped(model: Any, name: str) -> Any:
    meta, table = model._meta, table_of(model)
    options: dict[str, Any] = {}
    parent = next((p for p, link in meta.parents.items() if link is meta.pk), None)
    if parent:
        parent_key = table_of(parent).c[meta.pk.target_field.column]
        options = {
            "inherits": mapped(parent),
            "inherit_condition": table.c[meta.pk.column] == parent_key,
            "inherit_foreign_keys": [table.c[meta.pk.column]],
        }
    bases = (mapped(parent),) if parent else ()
    described = type(name, bases, {"__module__": f"{model.__module__}.{model.__name__}"})
    properties = {field.name: table.c[field.column] for field in meta.local_concrete_fields}
    _registry.map_imperatively(described, table, properties=properties, **options)
    return described


@cache
def table_of(model: Any) -> sa.Table:
    meta = model._meta
    # Django's way to name a schema is db_table = '"schema"."table"'.
    schema, _, name = meta.db_table.strip('"').rpartition('"."')
    key = [field.column for field in getattr(meta.pk, "fields", [meta.pk])]
    columns = map(_column, meta.local_concrete_fields)
    return sa.Table(
        name, sa.MetaData(), *columns, sa.PrimaryKeyConstraint(*key), schema=schema or None
    )


@cache
def columns_with_callable_defaults(db_table: str) -> list[sa.Column[Any]]:
    """A new row may get another value in these each time, as from `default=token_hex`."""
    return [
        table_of(model).c[field.column]
        for model in apps.get_models()
        if model._meta.db_table == db_table and not model._meta.proxy
        for field in model._meta.local_concrete_fields
        if field.has_default() and callable(field.default) and not field.is_relation
    ]


def _column(field: Any) -> sa.Column[Any]:
    """Django fills in defaults in Python, so the database knows none of them."""
    typed = field
    while typed.is_relation:
        typed = typed.target_field
    column_type = next((each for base, each in _TYPES.items() if isinstance(typed, base)), None)

    def stored(make: Callable[[], Any]) -> Callable[[], Any]:
        if isinstance(column_type, sa.Uuid | sa.JSON):
            return make
        database = router.db_for_write(field.model)
        return lambda: field.get_db_prep_save(make(), connections[database])

    options: dict[str, Any] = {}
    if getattr(field, "auto_now", False) or getattr(field, "auto_now_add", False):
        options["default"] = stored(lambda: field.pre_save(field.model(), add=True))
        options["onupdate"] = options["default"] if field.auto_now else None
    elif field.has_default():
        default = stored(field.get_default)
        options["default"] = default if callable(field.default) else default()
    elif field.blank and not field.null and field.empty_strings_allowed:
        options["default"] = stored(field.get_default)()
    if field.has_db_default():
        options["server_default"] = sa.FetchedValue()
    counts_up = isinstance(field, models.AutoField)
    return sa.Column(field.column, column_type, autoincrement=counts_up, **options)
