"""Testing and editing parts of JSON documents in PostgreSQL."""

import operator
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

from sayso_changes.drivers.tables import EXTENTS, Condition, Expression, Path
from sayso_changes.tables.stored import STORED
from sayso_core import exact_json
from sayso_core.text.folding import Extent

Resembles = Callable[[Expression, str, Extent], Condition]


def jsonb(column: Expression) -> Expression:
    return sa.cast(column, JSONB)


def holds(column: Expression, path: Path, op: str, value: Any, resembles: Resembles) -> Condition:
    part = _at(jsonb(column), path)
    kind, text = sa.func.jsonb_typeof(part), part.op("#>>")(_steps([]))
    met: Condition
    if op == "not_null":
        met = kind != "null"
    elif op == "in":
        met = part.in_([_document(item) for item in value])
    elif op == "eq":
        met = part == _document(value)
    elif op in EXTENTS:
        is_text = isinstance(value, str)
        met = (kind == "string") & resembles(text, value, EXTENTS[op]) if is_text else sa.false()
        if op == "contains":
            met |= (kind == "array") & part.bool_op("@>")(_document([value]))
    elif isinstance(value, str):
        in_order = sa.cast(text, sa.Text).collate("C")
        met = (kind == "string") & getattr(operator, op)(in_order, sa.literal(value, STORED))
    else:
        met = (kind == "number") & getattr(operator, op)(part, _document(value))
    return met.is_(sa.true())


def edited(op: str, column: Expression, path: Path, value: Any) -> Expression:
    if op == "remove":
        return jsonb(column).op("#-")(_steps(path))
    # The document is named once, since it is used at each level and may itself be an edit.
    named = sa.select(jsonb(column).label("document")).offset(sa.literal_column("0")).subquery()
    document, new = named.c.document, _document(value)
    if op == "append":
        new = _container(_at(document, path), "[]", "array").op("||")(_document([value]))
    # jsonb_set creates only the last step of a path, so each level is set in turn.
    for depth in reversed(range(len(path))):
        parent = _container(_at(document, path[:depth]), "{}", "object", "array")
        new = sa.func.jsonb_set(parent, _steps([path[depth]]), new)
    return sa.select(new).select_from(named).scalar_subquery()


def _container(part: Expression, empty: str, *kinds: str) -> Expression:
    fits = sa.func.jsonb_typeof(part).in_(kinds)
    return sa.case((fits, part), else_=jsonb(sa.literal(empty, STORED)))


def _at(document: Expression, path: Path) -> Expression:
    return document.op("#>", return_type=STORED)(_steps(path))


def _steps(path: Path) -> Expression:
    return sa.cast(sa.literal([str(step) for step in path], STORED), sa.ARRAY(sa.Text))


def _document(value: Any) -> Expression:
    return jsonb(sa.literal(exact_json.dumps(value), STORED))
