"""SQL functions that SQLite lacks. They exist only on Sayso's own connections."""

import re
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from sayso_changes.drivers.sqlite import documents
from sayso_changes.schema.structure import Epoch
from sayso_changes.tables.epochs import from_number, to_number
from sayso_changes.tables.spans import Span
from sayso_changes.tables.stored import EXACT
from sayso_core.text.folding import Extent, character_class, pattern_for

_AVERAGE_PLACES = 16
_REST_PLACES = 9  # Beyond these, a sum of floats holds only noise.


def install(connection: sa.Connection) -> None:
    """Define the functions on this connection, and on each that its pool hands out later."""
    pool = connection.engine.pool
    if not sa.event.contains(pool, "checkout", _define):
        sa.event.listen(pool, "checkout", _define)
    _define(connection.connection.driver_connection, connection, None)


def _define(driver: Any, owner: Any, _: Any) -> None:
    if not owner.info.get("sayso_functions"):
        owner.info["sayso_functions"] = True
        for name, function in _FUNCTIONS.items():
            driver.create_function(name, -1, function, deterministic=True)


@lru_cache(maxsize=256)
def _pattern(text: str, extent: Extent) -> re.Pattern[str]:
    return re.compile(pattern_for(text, extent, character_class))


def text_resembles(held: str, text: str, extent: Extent) -> bool:
    return _pattern(text, extent).search(held) is not None


def _resembles(stored: bytes | None, encoding: str, text: str, extent: Extent) -> bool:
    return stored is not None and text_resembles(stored.decode(encoding, "replace"), text, extent)


def _holds_pattern(stored: bytes | None, encoding: str, pattern: str) -> bool:
    return bool(stored and re.search(pattern, stored.decode(encoding, "replace").lower()))


def _json_holds(stored: bytes | None, encoding: str, question: str) -> bool:
    text = (stored or b"").decode(encoding, "replace")
    return documents.holds(text, question, text_resembles)


def _quotient(cents: float | None, places: int, rest: float, count: int) -> str | None:
    """Return the exact text of a sum, divided by a count."""
    if cents is None:
        return None
    total = Decimal(repr(cents)).scaleb(-places, EXACT)
    if rest := round(rest, _REST_PLACES):
        total = EXACT.add(total, Decimal(repr(rest)))
    if count != 1:
        total = _rounded(EXACT.divide(total, count), _AVERAGE_PLACES).normalize(EXACT)
    return format(total, "f")


def _rounded(number: Decimal, places: int) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-places), context=EXACT)


def _arithmetic(op: str, stored: Any, operand: str, places: int | None) -> float | None:
    if stored is None:
        return None
    result: Decimal = getattr(EXACT, op)(Decimal(str(stored)), Decimal(operand))
    if places is not None:
        result = _rounded(result, places)
    return int(result) if places == 0 else float(result)


def _shifted(stored: Any, epoch: Epoch | None, months: int, days: int, seconds: int) -> Any:
    """Return a moved moment, in the form in which it was stored."""
    span = Span(months, days, seconds)
    if stored is None:
        return None
    if not isinstance(stored, str):
        return to_number(span.after(from_number(stored, epoch)), epoch)
    moved = span.after(datetime.fromisoformat(stored))
    day, separator, clock, rest = stored[:10], stored[10:11], stored[11:19], stored[19:]
    if day == stored and not seconds:
        return moved.date().isoformat()
    if clock.count(":") == 2:  # The fraction and the zone keep their spelling.
        return moved.isoformat(separator)[:19] + rest
    return moved.isoformat(separator or " ")


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sayso_resembles": _resembles,
    "sayso_holds_pattern": _holds_pattern,
    "sayso_json_holds": _json_holds,
    "sayso_json_edited": documents.edited,
    "sayso_quotient": _quotient,
    "sayso_arithmetic": _arithmetic,
    "sayso_shifted": _shifted,
}
