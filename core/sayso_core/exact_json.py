"""Reading and writing JSON so that every number keeps the digits that it was written with.

pydantic, orjson and the standard library all pass a fraction through a float, which turns 10.00
into 10.0 and 1.000000000000000001 into 1.0. Any JSON that can hold a row's values or an action's
arguments goes through this module instead.
"""

import json
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Any, NoReturn, Self

import orjson
from pydantic_core import SchemaSerializer, core_schema, to_json

_MARK = secrets.token_hex(16)
_MARKED = re.compile(rf'"{_MARK}([^"]+)"')
_FRACTION = re.compile(r"[:,\[]\s*+(-?\d++(?:(?:\.\d++)?[eE][-+]?\d++|\.\d++))(?=\s*[,\]}])")


def _serialized(number: "ExactNumber", info: core_schema.SerializationInfo[Any]) -> Any:
    return _MARK + number.text if info.context == _MARK else float(number)


class ExactNumber(float):
    """A JSON number that a float would round or respell. `str` gives its digits."""

    __slots__ = ("text",)
    text: str

    # pydantic cannot write raw JSON. It writes a marked string, which `written` then unquotes.
    __pydantic_serializer__ = SchemaSerializer(
        core_schema.float_schema(
            serialization=core_schema.plain_serializer_function_ser_schema(
                _serialized, info_arg=True, when_used="json"
            )
        )
    )

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.text,)

    def __repr__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        if isinstance(other, bool) or not isinstance(other, int | float | Decimal):
            return NotImplemented
        return Decimal(self.text) == Decimal(str(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = float.__hash__

    @property
    def fits_float(self) -> bool:
        """Whether a float has the same value, and differs only in spelling."""
        return self == float(self)


def number(text: str) -> int | float:
    """Return the Python value of a JSON number."""
    if text.removeprefix("-").isdecimal():
        return int(text)
    nearest = float(text)
    return nearest if to_json(nearest).decode() == text else ExactNumber(text)


def with_numbers(value: Any) -> Any:
    """Turn each Decimal in a value into a JSON number, since pydantic would write it as text."""
    try:
        return _with_numbers(value)
    except RecursionError:
        return value  # The limit on nesting refuses it later, and says why.


def _with_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_numbers(item) for item in value]
    return number(str(value)) if isinstance(value, Decimal) and value.is_finite() else value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs) and any(found[key] != value for key, value in pairs):
        raise ValueError("a key has two values")
    return found


def _fraction(text: str) -> int | float:
    Decimal(text)  # This raises for an exponent so large that the number cannot be compared.
    return number(text)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=_fraction, parse_constant=_refuse
)
_OWN_DECODER = json.JSONDecoder(parse_float=number)


def loads(text: str | bytes) -> Any:
    """Raises ValueError for text that is not JSON, or that gives one key two values."""
    try:
        return _DECODER.decode(text if isinstance(text, str) else text.decode())
    except (RecursionError, ArithmeticError):
        raise ValueError("too deep or too large") from None


def needs_care(text: str) -> bool:
    """Return whether pydantic's parser might change a number here.

    Text in a string can mislead it.
    """
    return any(type(number(found)) is ExactNumber for found in _FRACTION.findall(text))


def loads_own(text: str) -> Any:
    """Read JSON that Sayso wrote, which needs none of the checks of `loads`."""
    return _OWN_DECODER.decode(text)


def dump_each(values: Iterable[Any]) -> Iterator[str]:
    """This is `dumps` for many small values."""
    for value in values:
        text = to_json(value, context=_MARK).decode()
        yield _MARKED.sub(r"\1", text) if _MARK in text else text


def written(write: Callable[..., str | bytes], /, *values: Any, **options: Any) -> str:
    """Call one of pydantic's JSON writers, and give each exact number its own digits."""
    output = write(*values, **options | {"context": _MARK})
    text = output if isinstance(output, str) else output.decode()
    return _MARKED.sub(r"\1", text) if _MARK in text else text


def dumps(value: Any, **options: Any) -> str:
    """Compact JSON for plain data and pydantic models. The options are those of `to_json`."""
    return written(to_json, value, **options)


def plain(value: Any, **options: Any) -> Any:
    """Return what `model_dump(mode="json")` gives, with exact numbers."""
    return loads_own(dumps(value, **options))


def canonical(text: str) -> bytes:
    """Return the JSON as it is hashed: compact, sorted, and with one spelling for each float."""
    document = json.loads(text, parse_float=_canonical_fraction, parse_int=orjson.Fragment)
    return orjson.dumps(document, option=orjson.OPT_SORT_KEYS)


def _canonical_fraction(text: str) -> float | orjson.Fragment:
    return float(text) if ExactNumber(text).fits_float else orjson.Fragment(text)


def spaced(value: Any, **options: Any) -> str:
    """JSON for people to read, laid out by `json.dumps` with these options."""
    return _MARKED.sub(r"\1", json.dumps(_marked(value), **{"ensure_ascii": False, **options}))


def _marked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _marked(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_marked(item) for item in value]
    return _MARK + value.text if isinstance(value, ExactNumber) else value
