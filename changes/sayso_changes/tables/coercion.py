"""Checking a given value against its column's type. Errors never repeat the value."""

import json
import math
import re
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import BindParameter, Uuid, literal

from sayso_changes.schema.structure import Field
from sayso_changes.tables.dates import read_moment, read_time
from sayso_changes.tables.epochs import to_number
from sayso_changes.tables.stored import DEEPEST_JSON, EXACT, STORED
from sayso_core import exact_json
from sayso_core.actions.options import replacing
from sayso_core.errors import Ask, SaysoError
from sayso_core.limits import check_nesting
from sayso_core.values import did_you_mean

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", re.ASCII)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_SPAN = r"([-+]?\d+(\.\d+)? ?(year|mon(th)?|week|day|h(our)?|min(ute)?|sec(ond)?|[mdsw])s? ?)"
_INTERVAL = re.compile(
    rf"{_SPAN}{{1,7}}|{_SPAN}{{0,4}}[-+]?\d+:\d\d(:\d\d(\.\d+)?)?|p(?=.*\d)[\d.ymwdths]+",
    re.IGNORECASE,
)
# Python has no value for these, so they are passed on in the database's own spelling.
_UNBOUNDED = {
    **dict.fromkeys(("number", "decimal"), r"[-+]?inf(inity)?|nan"),
    **dict.fromkeys(("date", "datetime"), r"[-+]?infinity|\d{4}-[-\d :.+]+ bc|\d{5,}-[-\d :.+]+"),
    "time": r"24:00:00[-+\d:]*",
    "interval": r"[-+]?infinity",
}
_BLOB = re.compile(r"\\x([0-9a-f]{2})*")
_TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0"), False),
}


def for_comparing(field: Field, value: Any) -> Any:
    """Raises ValueError or Ask. A bare date stays one, so that it can stand for its whole day."""
    assert field.kind
    if field.epoch == "unknown" and value is not None:
        raise ValueError("holds dates as numbers, and their unit is not one that Sayso knows")
    text = value.strip() if field.unbounded and isinstance(value, str) else None
    if text and re.fullmatch(_UNBOUNDED[field.kind], text.lower()):
        return text
    return None if value is None else _READERS[field.kind](field, value)


def for_writing(field: Field, value: Any) -> Any:
    """Return the value that the column will hold."""
    if value is None and not field.nullable:
        raise ValueError("cannot be null")
    return _fit(field, for_comparing(field, value))


def bind(field: Field, value: Any) -> BindParameter[Any]:
    return literal(*parameter(field, value))


def parameter(field: Field, value: Any) -> tuple[Any, Any]:
    """Return a checked value as it is sent, and the SQLAlchemy type that sends it."""
    if isinstance(field.app_type, Uuid) and not field.app_type.as_uuid and value is not None:
        value = str(value)
    if field.app_type is not None and (value is not None or field.app_reader):
        return value, field.app_type
    return _encode(field, value), STORED


def _encode(field: Field, value: Any) -> Any:
    if value is None:
        return None
    if field.item:
        nested = field.item.kind != "json"
        return [_encode(field if nested and isinstance(v, list) else field.item, v) for v in value]
    if field.epoch and isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time(), UTC)
        return to_number(moment, field.epoch)
    if field.iso_ending is not None and isinstance(value, datetime):
        precision = "milliseconds" if field.iso_ending.startswith(".000") else "auto"
        return value.isoformat("T", precision) + field.iso_ending.removeprefix(".000")
    return exact_json.spaced(value) if field.kind == "json" else value


def _fit(field: Field, value: Any) -> Any:
    if value is None or (field.unbounded and isinstance(value, str)):
        return value
    if field.item:
        return [_fit(field if isinstance(v, list) else field.item, v) for v in value]
    if field.kind == "datetime" and not isinstance(value, datetime):
        return midnight(field, value)
    if field.kind == "text" and field.size and len(str(value)) > field.size:
        raise ValueError(f"is longer than {field.size} characters")
    if field.kind == "decimal" and field.size and field.scale is not None:
        value = value.quantize(Decimal(1).scaleb(-field.scale), context=EXACT)
        if value and value.adjusted() >= field.size - field.scale:
            raise ValueError(f"has more than {field.size - field.scale} digits before the point")
    return value


def midnight(field: Field, day: date) -> datetime:
    return datetime.combine(day, time(), UTC if field.zoned else None)


def _decimal(field: Field, value: Any) -> Decimal:
    text = str(value).strip() if isinstance(value, str | int | float | Decimal) else ""
    if _GROUPED.fullmatch(text):
        if field.kind != "integer" and text.count(",") == 1 and "." not in text:
            whole, part = text.replace(",", ""), text.replace(",", ".")
            raise Ask(
                f"For {field.name}, does {text} mean {whole} or {part}?",
                [replacing(text, whole), replacing(text, part)],
            )
        text = text.replace(",", "")
    if len(text) > 1000 or not _NUMBER.fullmatch(text):
        raise ValueError("must be a number like 12" + ("" if field.kind == "integer" else ".5"))
    return Decimal(text)


def _integer(field: Field, value: Any) -> int:
    number = value if type(value) is int else _decimal(field, value)
    if number != int(number):
        raise ValueError("must be a whole number")
    bound = 2 ** ((field.size or 64) - 1)
    if not -bound <= number < bound:
        raise ValueError(f"must be between {-bound} and {bound - 1}")
    return int(number)


def _number(field: Field, value: Any) -> float:
    if not math.isfinite(number := float(_decimal(field, value))):
        raise ValueError("is too large")
    return number


def _text(field: Field, value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("must be text")
    if _UNSTORABLE.search(text := str(value)):
        raise ValueError("holds a NUL character or half of a surrogate pair")
    # SQLite keeps whatever it is given in a column with no type, and 5 is not "5" there.
    untyped = field.untyped and not isinstance(value, str) and abs(value) < 2**63
    return value if untyped else text


def _other(field: Field, value: Any) -> Any:
    """The database itself checks a value that is given in its type's own text form."""
    if isinstance(value, list | dict):
        raise ValueError(f"must be text, in the form that the type {field.declared} has")
    text = _text(field, value)
    # SQLite can hold bytes in any column. They are shown in this form, and must go back as bytes.
    return bytes.fromhex(text[2:]) if _BLOB.fullmatch(text) else text


def _string(value: Any, what: str) -> str:
    if isinstance(value, date | time | UUID):
        return str(value)
    if not isinstance(value, str):
        raise ValueError(f"must be {what}")
    return value.strip()


def _boolean(field: Field, value: Any) -> bool:
    if (truth := _TRUTH.get(str(value).strip().lower())) is None:
        raise ValueError("must be true or false")
    return truth


def _date(field: Field, value: Any) -> date:
    moment = read_moment(_string(value, "a date like 2025-03-31"), field.name)
    if not isinstance(moment, datetime):
        return moment
    if moment.time() != time():
        raise ValueError("holds a date, with no time of day")
    return moment.date()


def _datetime(field: Field, value: Any) -> date:
    moment = read_moment(_string(value, "a date and time like 2025-03-31 14:30"), field.name)
    if not isinstance(moment, datetime):
        return moment
    try:
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except OverflowError:
        raise ValueError("is outside the calendar") from None
    return moment.replace(tzinfo=UTC if field.zoned else None)


def _time(field: Field, value: Any) -> time:
    clock = read_time(_string(value, "a time like 14:30"))
    if clock.tzinfo and not field.zoned:
        raise ValueError("holds a time with no zone")
    return clock


def _interval(field: Field, value: Any) -> str | timedelta:
    text = _string(value, 'a span like "3 days"')
    if len(text) > 100 or not _INTERVAL.fullmatch(text):
        raise ValueError('must be a span like "3 days", "01:30:00" or "P1M"')
    text = text.upper() if text[0] == "p" else text
    return text if field.app_type is None else TypeAdapter(timedelta).validate_python(text)


def _uuid(field: Field, value: Any) -> UUID:
    with suppress(ValueError):
        return UUID(_string(value, "a UUID"))
    raise ValueError("must be a UUID")


def _enum(field: Field, value: Any) -> str:
    if (text := str(value)) in field.choices:
        return text
    close = [choice for choice in field.choices if _loosely(choice) == _loosely(text)]
    if len(close) != 1:
        listed = ", ".join(field.choices[:30])
        raise ValueError(f"must be one of {listed}.{did_you_mean(text, field.choices)}".rstrip("."))
    return close[0]


def _loosely(text: str) -> str:
    return re.sub(r"[\s_-]+", " ", text).strip().casefold()


def _decoded(value: Any) -> Any:
    """An object or a list may be given as JSON text. Other text stands for itself."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            value = exact_json.loads(value)
        except json.JSONDecodeError:
            return value
        except ValueError as error:
            raise ValueError(f"is JSON that cannot be used: {error}") from None
    try:
        check_nesting(value, DEEPEST_JSON, "It")
    except SaysoError:
        raise ValueError(f"is nested more than {DEEPEST_JSON} levels deep") from None
    return value


def json_value(value: Any) -> Any:
    """A value that can be written as JSON, or ValueError."""
    try:
        exact_json.spaced(value, allow_nan=False).encode()
    except (ValueError, TypeError):
        raise ValueError("must be JSON") from None
    return value


def _json(field: Field, value: Any) -> Any:
    return json_value(_decoded(value))


def _array(field: Field, value: Any) -> list[Any]:
    assert field.item
    if not isinstance(value := _decoded(value), list):
        raise ValueError("must be a list")
    nested = field.item.kind != "json"
    return [
        for_comparing(field if nested and isinstance(v, list) else field.item, v) for v in value
    ]


def _bytes(field: Field, value: Any) -> bytes:
    with suppress(ValueError):
        text = _string(value, "base64")
        return bytes.fromhex(text[2:]) if text[:2] == "\\x" else b64decode(text, validate=True)
    raise ValueError("must be base64, or hexadecimal after \\x")


_READERS: dict[str, Callable[[Field, Any], Any]] = {
    "integer": _integer, "number": _number, "decimal": _decimal, "text": _text,
    "boolean": _boolean, "date": _date, "datetime": _datetime, "time": _time,
    "interval": _interval, "uuid": _uuid, "enum": _enum, "json": _json, "array": _array,
    "bytes": _bytes, "other": _other,
}  # fmt: skip
