"""Values exactly as the database holds them, and how they are shown.

A stored value is PostgreSQL's own text for it, or what SQLite's driver returns. Either survives
being compared, hashed and written back, whatever the column's type.
"""

import math
import re
from base64 import b64encode
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from pydantic_core import to_jsonable_python
from sqlalchemy import Dialect
from sqlalchemy.types import UserDefinedType

from sayso_changes.schema.structure import Field
from sayso_changes.tables.epochs import from_number
from sayso_core import exact_json
from sayso_core.errors import SaysoError
from sayso_core.exact_json import ExactNumber
from sayso_core.limits import check_nesting

Image = dict[str, Any]  # An image holds a row's stored values, by column.
Key = tuple[Any, ...]

DEEPEST_JSON = 100
# Arithmetic in this context never rounds by itself.
EXACT = Context(prec=3000, rounding=ROUND_HALF_UP)
_ARRAY_TOKEN = re.compile(r'[{}]|"(?:[^"\\]|\\.)*"|[^{},]+', re.DOTALL)


class Stored(UserDefinedType[Any]):
    """Sends a value with no type, so that the database reads it as the column's own."""

    cache_ok = True

    def bind_processor(self, dialect: Dialect) -> Callable[[Any], Any]:
        return _for_postgres if dialect.name == "postgresql" else _for_sqlite


STORED = Stored()


def _for_postgres(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    if isinstance(value, timedelta):
        return f"{value.days} days {value.seconds}.{value.microseconds:06} seconds"
    if isinstance(value, list):
        return "{" + ",".join(map(_array_item, value)) + "}"
    return str(value.value if isinstance(value, Enum) else value)


def _array_item(item: Any) -> str:
    text = _for_postgres(item)
    if text is None or isinstance(item, list):
        return text or "NULL"
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _for_sqlite(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    return str(value) if isinstance(value, Decimal | date | time | UUID) else value


def pack(value: Any) -> Any:
    """Make a stored value plain JSON that no JSON store will round."""
    if isinstance(value, bytes):
        return {"blob": value.hex()}
    return {"real": value.hex()} if isinstance(value, float) else value


def unpack(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return bytes.fromhex(value["blob"]) if "blob" in value else float.fromhex(value["real"])


def parse(field: Field, value: Any) -> Any:
    """Return the Python value, or the stored one if Python has none, as for infinity."""
    if value is None or field.kind not in _PARSERS:
        return value
    try:
        return _PARSERS[field.kind](field, value)
    except (ValueError, TypeError, ArithmeticError, LookupError, RecursionError, SaysoError):
        return value


def show(field: Field, value: Any) -> Any:
    """Return a stored value as JSON for people."""
    value = parse(field, value)
    # The cast to text adds a mask to a single host, which `inet` itself does not show.
    if field.declared == "inet" and value:
        value = value.removesuffix("/128" if ":" in value else "/32")
    if field.kind == "other" and isinstance(value, bytes):
        return f"\\x{value.hex()}"
    if field.app_reader:
        value = field.app_reader(value)
    return jsonable(value)


def jsonable(value: Any) -> Any:
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return value if isinstance(value, ExactNumber) or math.isfinite(value) else str(value)
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | memoryview):
        return b64encode(value).decode()
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, dict):
        return {str(key): jsonable(item) for key, item in value.items()}
    return to_jsonable_python(value, fallback=str)


def _decimal(field: Field, value: Any) -> Decimal:
    number = Decimal(str(value))
    if field.scale and (field.derived or not isinstance(value, str)):
        padded = number.quantize(Decimal(1).scaleb(-field.scale), context=EXACT)
        return padded if padded == number else number
    return number


def _date(field: Field, value: Any) -> date:
    if field.epoch and not isinstance(value, str):
        moment = from_number(value, field.epoch)
        return moment if moment.time() != time() else moment.date()
    return date.fromisoformat(value)


def _datetime(field: Field, value: Any) -> datetime:
    if field.epoch and not isinstance(value, str):
        return from_number(value, field.epoch)
    moment = datetime.fromisoformat(value)
    return moment.astimezone(UTC) if field.zoned and moment.tzinfo else moment


def _array(field: Field, text: str) -> Any:
    assert field.item
    levels: list[list[Any]] = [[]]
    for token in _ARRAY_TOKEN.findall(text[text.index("{") :]):
        if token == "{":
            levels.append([])
        elif token == "}":
            finished = levels.pop()
            levels[-1].append(finished)
        elif token[0] == '"':
            levels[-1].append(parse(field.item, re.sub(r"(?s)\\(.)", r"\1", token[1:-1])))
        else:
            levels[-1].append(None if token == "NULL" else parse(field.item, token))
    return levels[0][0]


def _json(field: Field, text: Any) -> Any:
    """A document that could not be sent on as JSON is shown as its text."""
    document = exact_json.loads(text) if isinstance(text, str) else text
    check_nesting(document, DEEPEST_JSON, field.name)
    exact_json.dumps(document)  # This fails on half of a surrogate pair.
    return document


def _bytes(field: Field, value: Any) -> Any:
    return bytes.fromhex(value[2:]) if value[:2] == "\\x" else value


_BOOLEANS = {"true": True, "t": True, 1: True, "false": False, "f": False, 0: False}
_PARSERS: dict[str | None, Callable[[Field, Any], Any]] = {
    "integer": lambda _, value: int(value) if isinstance(value, str) else value,
    "number": lambda _, value: float(value),
    "decimal": _decimal,
    "boolean": lambda _, value: _BOOLEANS[value],
    "date": _date,
    "datetime": _datetime,
    "time": lambda _, value: time.fromisoformat(value),
    "uuid": lambda _, value: UUID(str(value)),
    "json": _json,
    "bytes": _bytes,
    "array": _array,
}
