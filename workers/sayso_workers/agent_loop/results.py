"""A look-up's result as a model is told it: within a size, and saying what it leaves out."""

from itertools import accumulate
from typing import Any

from sayso_core import exact_json
from sayso_core.actions.found import Found, holds_a_shortened_value, shortened
from sayso_core.recollection import clipped
from sayso_core.values import JsonObject

_KEPT = 200  # In a record that is too large by itself, each long value keeps this many characters.


def bounded(result: Any, limit: int) -> str:
    """A list loses whole items from its end, and the model is told how many."""
    if isinstance(result, Found):
        return _page(result, limit)
    if isinstance(result, list) and 0 < (fit := _fitting(result, limit)) < len(result):
        return exact_json.dumps({"first": result[:fit], "left_out": len(result) - fit})
    return clipped(exact_json.dumps(result), limit)


def _page(found: Found, limit: int) -> str:
    records = found.records[: _fitting(found.records, limit)]
    if found.records and not records:
        records = [_with_short_values(found.records[0])]
    if not found.more and len(records) == len(found.records):
        return exact_json.dumps(records)
    total = found.total if found.more else found.offset + len(found.records)
    next_offset = found.offset + len(records)
    counts = {} if total is None else {"left_out": total - next_offset, "total": total}
    return exact_json.dumps({"first": records, "more": True, **counts, "next_offset": next_offset})


def _fitting(items: list[Any], limit: int) -> int:
    sizes = accumulate(len(exact_json.dumps(item).encode()) + 1 for item in items)
    return sum(size <= limit for size in sizes)


def _with_short_values(record: JsonObject) -> JsonObject:
    """The values are cut with a find's own mark, so that none can be written back as if whole."""
    short = {}
    for name, value in record.items():
        text = value if isinstance(value, str) else exact_json.dumps(value)
        keeps = len(text) <= _KEPT or holds_a_shortened_value(value)
        short[name] = value if keeps else shortened(text[:_KEPT], len(text), "characters")
    return short
