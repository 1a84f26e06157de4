"""JSON that a model wrote, read without guessing and without losing digits."""

import json
from decimal import Decimal
from typing import Any, NoReturn

from sayso_core.values import JsonObject


def _object(pairs: list[tuple[str, Any]]) -> JsonObject:
    found = dict(pairs)
    if len(found) < len(pairs) and any(found[key] != value for key, value in pairs):
        raise ValueError("a key has two values")
    return found


def _fraction(written: str) -> float | str:
    """A number that a float would round stays text, which a Decimal argument takes exactly."""
    number = float(written)
    return number if Decimal(repr(number)) == Decimal(written) else written


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=_fraction, parse_constant=_refuse
)


def loads(text: str) -> Any:
    """Raises ValueError."""
    try:
        return _DECODER.decode(text)
    except (RecursionError, ArithmeticError):
        raise ValueError("too deep or too large") from None


def dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
