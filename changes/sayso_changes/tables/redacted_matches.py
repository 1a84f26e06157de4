"""Keeping a condition from spelling out a secret that is redacted inside a visible column.

The database matches what is stored. So the values that it matches are tried again as they would
be shown, and those that matched only in a secret are left out.
"""

import re
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from sayso_changes.drivers.sqlite import documents
from sayso_changes.drivers.sqlite.functions import text_resembles
from sayso_changes.drivers.tables import EXTENTS, Condition, Expression
from sayso_changes.schema.structure import Field
from sayso_changes.tables.comparisons import compare
from sayso_changes.tables.redacted_values import (
    as_shown,
    can_hold_secrets,
    is_one_of,
    parsed,
    suspects,
)
from sayso_changes.tables.rows import Rows
from sayso_core import exact_json
from sayso_core.text.folding import fold
from sayso_core.text.redaction import REDACTED, SECRET_HINT, holds_a_mask
from sayso_core.values import JsonObject

_UNMATCHABLE = "\uffff"
_RANGES = ("lt", "le", "gt", "ge")


def can_reach_a_secret(field: Field, condition: JsonObject) -> bool:
    """Return whether the outcome of a comparison can depend on a redacted part of a value."""
    op, value, path = condition["op"], condition.get("value"), condition.get("path")
    if op in ("is_null", "not_null") or not can_hold_secrets(field):
        return False
    if path and "value" in path:  # The key beside it may name a secret.
        return True
    if op in _RANGES:
        return isinstance(value, str) or not path
    if op == "starts_with" or (op == "contains" and not field.item):
        return True
    # A whole value equals a secret only if it looks like one. Validation refuses the plain cases.
    return bool(path or op == "matches") and bool(re.search(SECRET_HINT, fold(str(value))))


def compare_as_shown(
    rows: Rows, source: sa.FromClause, field: Field, column: Expression, condition: JsonObject
) -> Condition:
    """Return a test of a column of `source`, which no redacted part of a value can meet."""
    if condition["op"] == "ne":
        equal = compare_as_shown(rows, source, field, column, condition | {"op": "eq"})
        return sa.or_(column.is_(None), ~equal)
    op, value, path = condition["op"], condition["value"], condition.get("path", ())
    met = compare(rows.schema.driver, field, column, op, value, path)
    matched = suspects(rows, source, field, column, met)
    secret = {text for text in matched if not _matches_as_shown(field, text, op, value, path)}
    return sa.and_(met, ~is_one_of(rows, column, [*secret])) if secret else met


def _matches_as_shown(field: Field, text: str, op: str, value: Any, path: Sequence[Any]) -> bool:
    real = parsed(text) if field.kind == "json" or path else text
    if (shown := as_shown(field, real)) == real:
        return True
    if path:
        document = exact_json.dumps(_unmatchable(shown, in_part=op in EXTENTS))
        return documents.holds(document, exact_json.dumps([path, op, value]), text_resembles)
    if op in _RANGES:
        # Unless the value repeats all that stands before the mask, that part has decided.
        return not _letters(str(value)).startswith(_letters(shown.partition(REDACTED)[0]))
    shown = _unmatchable(shown, in_part=True)
    spellings = [shown] if real is text else [exact_json.dumps(shown), exact_json.spaced(shown)]
    return any(text_resembles(each, value, EXTENTS[op]) for each in spellings)


def _letters(text: str) -> str:
    """A collation may pass over case, accents and punctuation."""
    return "".join(filter(str.isalpha, fold(text)))


def _unmatchable(shown: Any, *, in_part: bool) -> Any:
    """The mask's own letters must not match. Unless `in_part`, nor must the text around it."""
    if isinstance(shown, dict):
        return {key: _unmatchable(item, in_part=in_part) for key, item in shown.items()}
    if isinstance(shown, list):
        return [_unmatchable(item, in_part=in_part) for item in shown]
    if not holds_a_mask(shown):
        return shown
    return shown.replace(REDACTED, _UNMATCHABLE) if in_part else None
