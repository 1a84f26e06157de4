"""Django's models as Refs, as exposed tables, and as what a look-up returns."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

import sqlalchemy as sa
from django.core.exceptions import EmptyResultSet
from django.db.models import Manager, Model, Q, QuerySet
from django.db.models.base import ModelBase
from django.db.models.query import RawQuerySet
from django.utils.encoding import is_protected_type

from sayso.django.framework import current_alias
from sayso.django.tables import mapped, table_of
from sayso_core.actions import orms
from sayso_core.actions.context import Context
from sayso_core.errors import Misconfigured

_SPECIAL = re.compile(r"%s|%%|:")


def register() -> None:
    orms.mapped_class.register(ModelBase, mapped)
    orms.load_instance.register(ModelBase, _load)
    orms.scope_for.register(ModelBase, _scope)
    orms.unwrapped.register(Model, _by_column)
    orms.unwrapped.register(QuerySet, list)
    orms.unwrapped.register(RawQuerySet, list)
    orms.unwrapped.register(Manager, lambda manager: list(manager.all()))


def _alias_for(model: Any) -> str:
    if (alias := current_alias()) is None:
        raise Misconfigured(
            f"{model.__name__} is a Django model. Call sayso.django.install(app) before the app "
            "starts, so that Django's ORM works in the batch's transaction."
        )
    return alias


def _load(model: Any, identity: tuple[Any, ...], ctx: Context) -> Any:
    """A row that the default manager hides is not found, as in Django's own admin."""
    key = identity if len(identity) > 1 else identity[0]
    return model._default_manager.using(_alias_for(model)).filter(pk=key).first()


def _scope(model: Any, rows: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(rows)
    def scope(*arguments: Any) -> Any:
        found = rows(*arguments)
        if isinstance(found, Q):
            found = model._base_manager.filter(found)
        return _is_among(model, found) if isinstance(found, QuerySet) else found

    return scope


def _is_among(model: Any, rows: Any) -> Any:
    """Return the condition that a row's key is one of those that Django's query selects."""
    if rows.model._meta.concrete_model is not model._meta.concrete_model:
        raise Misconfigured(f"`rows` of {model.__name__} selects {rows.model.__name__} instead.")
    try:
        sql, values = rows.values("pk").query.get_compiler(_alias_for(model)).as_sql()
    except EmptyResultSet:
        return sa.false()
    parameters: list[sa.BindParameter[Any]] = []

    def translate(special: re.Match[str]) -> str:
        if special[0] != "%s":
            return "%" if special[0] == "%%" else "\\:"
        name, value = f"django_{len(parameters)}", values[len(parameters)]
        parameters.append(sa.bindparam(name, value, sa.types.NULLTYPE, unique=True))
        return f":{name}"

    selected = sa.text(f"({_SPECIAL.sub(translate, sql)})").bindparams(*parameters)
    return sa.tuple_(*table_of(model._meta.concrete_model).primary_key).bool_op("IN")(selected)


def _by_column(instance: Any) -> dict[str, Any]:
    """Values are those of Django's own serializers. A field that was deferred is left out."""
    deferred, row = instance.get_deferred_fields(), {}
    for field in instance._meta.concrete_fields:
        if field.attname not in deferred:
            value = field.value_from_object(instance)
            row[field.column] = (
                value if is_protected_type(value) else field.value_to_string(instance)
            )
    return row
