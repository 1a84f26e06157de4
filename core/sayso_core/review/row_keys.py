"""Naming one row: its key as people type it, and the id by which the record finds its changes."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

from sayso_core import exact_json
from sayso_core.errors import Code, SaysoError
from sayso_core.values import JsonObject

_UUID = re.compile(
    r"\{?([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})\}?"
)


def row_id(key: JsonObject) -> str:
    """Hash a key, so that the record can find a row's history after the key itself is erased.

    Column names are left out, so the history survives the renaming of a single key column.
    """
    parts = [_text(key[name]) for name in sorted(key)]
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:32]


def row_name(table: str, key: JsonObject) -> str:
    """Return a short name for a row, which holds none of its values."""
    return row_id({"key": row_id(key), "table": table})[:16]


def is_opaque(value: Any) -> bool:
    """Return whether a key's value only numbers its row, and so says nothing about a person."""
    return isinstance(value, int) or bool(_UUID.fullmatch(str(value).lower()))


def parse_key(table: str, columns: Sequence[str], typed: str) -> JsonObject:
    """Read `5`, `1,2`, `playlist_id=1,track_id=2` or a JSON object as a key of these columns."""
    typed = typed.strip()
    spellings = {name.casefold(): name for name in columns}
    named = _named_parts(typed, len(columns))
    if named and {name.casefold() for name in named} == spellings.keys():
        return {spellings[name.casefold()]: value for name, value in named.items()}
    parts = _split(typed, len(columns))
    if not typed or len(parts) != len(columns) or (named and typed.startswith("{")):
        example = ",".join(f"{name}=..." for name in columns)
        raise SaysoError(Code.INVALID_REQUEST, f"Write the key of a row of {table} as {example}")
    return dict(zip(columns, parts, strict=True))


def shown_key(key: JsonObject) -> str:
    """Write a key the way that `parse_key` reads it."""
    if len(key) == 1:
        return str(*key.values())
    return ",".join(f"{name}={value}" for name, value in key.items())


def _named_parts(typed: str, count: int) -> JsonObject | None:
    if typed.startswith("{"):
        try:
            return dict(exact_json.loads(typed))
        except ValueError:
            return None
    pairs = [part.partition("=") for part in _split(typed, count)]
    if not all(sign for _, sign, _ in pairs):
        return None
    return {name.strip(): value.strip() for name, _, value in pairs}


def _split(typed: str, count: int) -> list[str]:
    return [typed] if count == 1 else [part.strip() for part in typed.split(",")]


def _text(value: Any) -> str:
    if type(value) is int:
        return str(value)
    text = value.strip() if isinstance(value, str) else exact_json.dumps(value)
    uuid = _UUID.fullmatch(text.lower())
    return "".join(uuid.groups()) if uuid else text
