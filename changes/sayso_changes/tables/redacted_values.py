"""Keeping a find from telling anything about a secret that is redacted in a visible column.

The database compares what is stored. So Sayso first reads the values that may hold a secret, and
takes those that do out of the comparison.
"""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from sayso_changes.drivers.tables import Condition, Expression
from sayso_changes.schema.shapes import Shape, reference
from sayso_changes.schema.structure import Field
from sayso_changes.tables.rows import Rows
from sayso_core import exact_json
from sayso_core.text.redaction import NAMING_KEYS, SECRET_HINT, is_secret_key, redact

_TEXT = Field("", "text", "TEXT")


def can_hold_secrets(field: Field) -> bool:
    textual = field.kind in ("text", "json", "array", "other") and not field.money
    return textual and not (field.converted or field.choices)


def parsed(text: str) -> Any:
    try:
        return exact_json.loads(text)
    except ValueError:
        return text


def as_shown(field: Field, value: Any) -> Any:
    return redact({field.name: value})[field.name]


def holds_a_secret(field: Field, text: str) -> bool:
    value = parsed(text) if field.kind == "json" else text
    return bool(as_shown(field, value) != value)


def as_text(column: Expression) -> Expression:
    return sa.cast(column, sa.Text)


def is_suspect(rows: Rows, field: Field, column: Expression) -> Condition:
    """Return a quick test that every value with a secret passes."""
    if is_secret_key(field.name):
        return column.is_not(None)
    return rows.schema.driver.holds_pattern(column, SECRET_HINT)


def is_one_of(rows: Rows, column: Expression, texts: Sequence[str]) -> Condition:
    """The test is never null."""
    return rows.schema.driver.one_of(_TEXT, as_text(column), [*texts]).is_(sa.true())


def streamed(rows: Rows, query: sa.Select[Any]) -> Iterator[Any]:
    with rows.connection.execute(query.execution_options(yield_per=1000)) as result:
        for row in result:
            # PostgreSQL's own time limit starts anew with each fetch.
            if time.monotonic() > rows.deadline:
                raise TimeoutError
            yield row


def suspects(
    rows: Rows, source: sa.FromClause, field: Field, column: Expression, *where: Condition
) -> Iterator[str]:
    query = sa.select(as_text(column)).select_from(source)
    found = streamed(rows, query.where(*where, is_suspect(rows, field, column)))
    return (text for (text,) in found)


def is_setting(shape: Shape, field: Field) -> bool:
    """Return whether another column says what this one holds, as in a table of settings."""
    return field.name == "value" and can_hold_secrets(field) and bool(_naming_fields(shape))


def secret_settings(rows: Rows, shape: Shape, source: sa.Subquery) -> list[Condition]:
    """Return tests for the rows whose `value` is redacted because of their name."""
    tests, value = [], reference(source.name, "value")
    for field in _naming_fields(shape):
        column = reference(source.name, field.name)
        query = sa.select(as_text(column), as_text(value)).select_from(source)
        names = {
            name
            for name, text in streamed(rows, query.where(is_suspect(rows, field, column)))
            if redact({"name": name, "value": text})["value"] != redact(text)
        }
        tests += [is_one_of(rows, column, [*names])] if names else []
    return tests


def _naming_fields(shape: Shape) -> list[Field]:
    fields = (shape.visible[name] for name in NAMING_KEYS if name in shape.visible)
    return [field for field in fields if field.kind == "text"]
