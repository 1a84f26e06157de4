"""Keeping a search from spelling out a secret that is redacted inside a visible column.

The database matches what is stored. So the values that it matches are tried again as they would
be shown, and those that matched only in a secret are left out.
"""

from collections.abc import Iterable
from typing import Any

from sayso_changes.drivers.sqlite import documents
from sayso_changes.drivers.sqlite.functions import text_resembles
from sayso_changes.drivers.tables import EXTENTS
from sayso_changes.schema.structure import Field
from sayso_core import exact_json
from sayso_core.text.redaction import REDACTED, holds_a_mask, redact
from sayso_core.values import JsonObject

MAX_TRIED = 1000  # A search that matches more values than this is no guess at one secret.
_UNMATCHABLE = "\uffff"


def looks_inside(field: Field, condition: JsonObject) -> bool:
    """Return whether a comparison tests a part of a value."""
    if field.converted or field.kind not in ("text", "json"):
        return False
    if "path" in condition:
        return condition["op"] not in ("is_null", "not_null")
    return condition["op"] in ("contains", "starts_with")


def matched_in_secrets(field: Field, condition: JsonObject, matched: Iterable[str]) -> list[str]:
    """Return those of the matched texts that would not match as they are shown."""
    return [text for text in matched if not _matches_as_shown(field, condition, text)]


def _matches_as_shown(field: Field, condition: JsonObject, text: str) -> bool:
    op, value = condition["op"], condition["value"]
    real = _document(text) if field.kind == "json" or "path" in condition else text
    if (shown := redact(real)) == real:
        return True
    if "path" in condition:
        document = exact_json.dumps(_unmatchable(shown, in_part=op in EXTENTS))
        question = exact_json.dumps([condition["path"], op, value])
        return documents.holds(document, question, text_resembles)
    shown = _unmatchable(shown, in_part=True)
    spellings = [shown] if real is text else [exact_json.dumps(shown), exact_json.spaced(shown)]
    return any(text_resembles(each, value, EXTENTS[op]) for each in spellings)


def _document(text: str) -> Any:
    try:
        return exact_json.loads(text)
    except ValueError:
        return text


def _unmatchable(shown: Any, *, in_part: bool) -> Any:
    """The mask's own letters must not match. Unless `in_part`, nor must the text around it."""
    if isinstance(shown, dict):
        return {key: _unmatchable(item, in_part=in_part) for key, item in shown.items()}
    if isinstance(shown, list):
        return [_unmatchable(item, in_part=in_part) for item in shown]
    if not holds_a_mask(shown):
        return shown
    return shown.replace(REDACTED, _UNMATCHABLE) if in_part else None
