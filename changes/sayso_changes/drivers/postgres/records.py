"""Reading the rows that the capture trigger has recorded."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from sayso_changes.drivers.cells import Concealed, Digest
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.stored import Image

_CELL = re.compile(r'"((?:[^"]++|"")*+)"[,)]|([^,"]*)(?:,|\)\Z)')
# The trigger prints a value as its type does. For these types, a cast to text differs from that.
_AS_CAST: dict[str, Callable[[str], str]] = {
    "bool": lambda text: "true" if text == "t" else "false",
    "bpchar": lambda text: text.rstrip(" "),
    "inet": lambda text: text if "/" in text else text + ("/128" if ":" in text else "/32"),
}


def read_row(shape: Shape, record: str | None, cells: Sequence[str | None] | None) -> Image | None:
    if record is None and cells is None:
        return None
    values = list(map(read_cell, cells or ())) if record is None else _split(record)
    image = dict(zip(shape.fields, values, strict=True))
    for name, base in _respelled(shape):
        if type(image[name]) is str:
            image[name] = _AS_CAST[base](image[name])
    return image


def read_cell(cell: str | None) -> Any:
    if cell is None:
        return None
    if cell[0] == "=":
        return cell[1:]
    return Digest(cell[1:]) if cell[0] == "#" else Concealed(cell[1:25], cell[25:])


def _split(record: str) -> list[Any]:
    """In a record's text, nothing stands for null, and a quoted value doubles its escapes."""
    if '"' not in record:
        return [part or None for part in record[1:-1].split(",")]
    return [
        match[2] or None if match[1] is None else match[1].replace('""', '"').replace("\\\\", "\\")
        for match in _CELL.finditer(record, 1)
    ]


@lru_cache(maxsize=1024)
def _respelled(shape: Shape) -> list[tuple[str, str]]:
    return [(name, field.base) for name, field in shape.fields.items() if field.base in _AS_CAST]
