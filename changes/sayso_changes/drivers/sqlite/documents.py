"""Testing and editing parts of JSON documents, with the meaning that PostgreSQL gives them.

SQLite's own JSON functions round numbers, compare objects by their spelling, and cannot name a
key that holds a quotation mark.
"""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

from sayso_changes.drivers.tables import EXTENTS, Path
from sayso_core import exact_json
from sayso_core.text.folding import Extent

_POSITION = re.compile(r"-?[0-9]+")
_read_once = lru_cache(maxsize=256)(exact_json.loads)


def holds(stored: str, question: str, resembles: Callable[[str, str, Extent], bool]) -> bool:
    """`question` is the JSON of a path, an operator and a value."""
    path, op, value = _read_once(question)
    try:
        part = _at(exact_json.loads(stored), path)
    except ValueError:
        return False
    if op == "not_null" or part is None:
        return part is not None
    if op in ("eq", "in"):
        return _typed(part) in _typed(value if op == "in" else [value])
    if op == "contains" and isinstance(part, list):
        return _typed(value) in _typed(part)
    if isinstance(part, str) and isinstance(value, str):
        if op in EXTENTS:
            return resembles(part, value, EXTENTS[op])
        return bool(getattr(operator, op)(part, value))
    numbers = _typed([part, value])
    comparable = op not in EXTENTS and all(isinstance(each, Decimal) for each in numbers)
    return comparable and bool(getattr(operator, op)(*numbers))


def edited(stored: Any, edit: str) -> str | None:
    """`edit` is the JSON of a path, an operation and a value."""
    path, op, value = _read_once(edit)
    document = None if stored is None else exact_json.loads(str(stored))
    if op == "remove":
        parent = _at(document, path[:-1])
        if (place := _place(parent, path[-1])) is None:
            return None if stored is None else str(stored)
        del parent[place]
        return exact_json.dumps(document)
    if op == "append":
        items = _at(document, path)
        value = [*items, value] if isinstance(items, list) else [value]
    return exact_json.dumps(_with(document, path, value))


def _with(document: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    new = _with(_at(document, path[:1]), path[1:], value)
    if not isinstance(document, list):
        return {**(document if isinstance(document, dict) else {}), str(path[0]): new}
    if (place := _place(document, path[0])) is None:
        return [new, *document] if int(path[0]) < 0 else [*document, new]
    document[int(place)] = new
    return document


def _at(document: Any, path: Path) -> Any:
    for step in path:
        if (place := _place(document, step)) is None:
            return None
        document = document[place]
    return document


def _place(container: Any, step: str | int) -> str | int | None:
    """Return the key or index that a step names, if the container has it."""
    if isinstance(container, dict):
        return str(step) if str(step) in container else None
    if isinstance(container, list) and _POSITION.fullmatch(str(step)):
        return int(step) if -len(container) <= int(step) < len(container) else None
    return None


def _typed(value: Any) -> Any:
    """Return a value that compares as JSON does: 10 equals 10.00, and true does not equal 1."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, bool):
        return (value,)
    return Decimal(str(value)) if isinstance(value, int | float) else value
