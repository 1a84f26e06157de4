"""Turning the long lists of a preview or a commit into pages, and back."""

from collections.abc import Iterable
from typing import Any

import orjson

from sayso_core.review.changes import Applied, Preview, in_pages_if_long
from sayso_core.review.paged import MAX_INLINE, Pages, in_pages
from sayso_core.values import JsonObject

_PIECE = 1024 * 1024  # Pins are stored in pieces of this many characters.


def folded_preview(preview: Preview) -> Preview:
    pins = preview.pins
    held = sum(len(table["rows"]) for table in pins["rows"].values())
    if max(held, len(pins["changes"])) <= MAX_INLINE:
        return preview
    text = orjson.dumps(pins).decode()
    pieces = (text[start : start + _PIECE] for start in range(0, len(text), _PIECE))
    tables = dict.fromkeys(row.table for rows in (preview.changes, preview.tallies) for row in rows)
    first = orjson.dumps({"rows": max(held, len(pins["changes"])), "tables": list(tables)}).decode()
    changes = in_pages_if_long(preview.changes, len(preview.changes))
    paged = {"changes": changes, "pins": Pages([first, *pieces])}
    return preview.model_copy(update=paged)


def unfolded_preview(preview: Preview) -> Preview:
    if not isinstance(preview.pins, Pages):
        return preview
    _, *pieces = preview.pins
    return preview.model_copy(update={"pins": orjson.loads("".join(pieces))})


def folded_commit(applied: Applied) -> Applied:
    inverse = applied.inverse
    if inverse and len(inverse["steps"]) + sum(map(len, inverse["staying"].values())) > MAX_INLINE:
        pages = [inverse | {"steps": []}, *({"steps": s} for s in in_pages(inverse["steps"]))]
        inverse = Pages(orjson.dumps(page).decode() for page in pages)
        return applied.model_copy(update={"inverse": inverse})
    return applied


def unfolded_inverse(inverse: Any) -> Any:
    if not isinstance(inverse, Pages):
        return inverse
    steps = [step for page in inverse for step in orjson.loads(page)["steps"]]
    return heading(inverse) | {"steps": steps}


def heading(pages: Iterable[str]) -> JsonObject:
    """The first page of pins or of an inverse says what the others hold."""
    found: JsonObject = orjson.loads(next(iter(pages)))
    return found
