"""The audit as a file, a page at a time."""

import csv
import io
import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sayso_core.oversight.audit import LoggedEntry
from sayso_core.text.inert import as_cell


class Format(NamedTuple):
    media_type: str
    head: str
    write: Callable[[Sequence[LoggedEntry]], str]


def _as_csv(entries: Sequence[LoggedEntry]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_cells, entries))
    return text.getvalue()


def _cells(entry: LoggedEntry) -> list[str]:
    values = entry.model_dump(mode="json") | {"run_id": entry.run_id or ""}
    return [
        as_cell(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for value in values.values()
    ]


def _as_json_lines(entries: Sequence[LoggedEntry]) -> str:
    """All in ASCII, so that a terminal shows escapes and does not obey them."""
    return "".join(json.dumps(entry.model_dump(mode="json")) + "\n" for entry in entries)


FORMATS = {
    # Without the byte order mark, Excel does not read UTF-8.
    "csv": Format("text/csv", "\ufeff" + ",".join(LoggedEntry.model_fields) + "\r\n", _as_csv),
    "jsonl": Format("application/jsonl", "", _as_json_lines),
}
