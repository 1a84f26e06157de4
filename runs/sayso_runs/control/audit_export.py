"""The audit as a file. It is written a line at a time, so its size does not matter."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from sayso_core import exact_json
from sayso_core.access.identity import Acting
from sayso_core.oversight.audit import AuditExport, LoggedEntry
from sayso_core.review.changes import Change
from sayso_core.review.row_keys import shown_key
from sayso_core.text.inert import as_cell
from sayso_runs.control import audit
from sayso_runs.runtime import Runtime
from sayso_storage.record.changes import RECEIPT

_LINES_IN_A_CHUNK = 500
_LONGEST_CELL = 32_000  # A spreadsheet holds 32,767 characters in one.
_HIDDEN = "[hidden]"
_VALUE_COLUMNS = (
    "at", "run_id", "requester", "approvers", "op", "table", "key", "label", "column",
    "before", "after", "intent", "reason",
)  # fmt: skip


class Format(NamedTuple):
    media_type: str
    extension: str
    head: str
    line: Callable[[Any], str]


def export(runtime: Runtime, acting: Acting, asked: AuditExport) -> Iterator[str]:
    """Return the file in chunks. A refusal is raised here, before the first of them."""
    if by_value := asked.format == "values":
        asked = asked.model_copy(update={"commits": True})
    wanted, format = audit.entry_filter(runtime, acting, asked), FORMATS[asked.format]

    def items() -> Iterator[Any]:
        for entry in audit.found(runtime, acting, wanted, asked.text):
            if not by_value:
                yield entry
            elif entry.run_id:
                for change in runtime.store.changes.each(entry.run_id, RECEIPT, wanted.rows):
                    yield from _changed_values(entry, change)

    def chunks() -> Iterator[str]:
        yield format.head
        lines = map(format.line, items())
        while chunk := "".join(islice(lines, _LINES_IN_A_CHUNK)):
            yield chunk

    return chunks()


def _changed_values(entry: LoggedEntry, change: Change) -> Iterator[list[Any]]:
    detail, before, after = entry.detail, change.before or {}, change.after or {}
    approvers = ", ".join(detail["receipt"].get("approvers", ()))
    commit = [exact_json.plain(entry.at), entry.run_id, detail.get("requester"), approvers]
    row = [change.op, change.table, shown_key(change.key), change.label]
    values = [(name, before.get(name), after.get(name)) for name in {**before, **after}]
    values += [(name, _HIDDEN, _HIDDEN) for name in change.hidden]
    for column, old, new in values:
        # A value that is too long for one cell goes on in the next line.
        old, new = as_cell(_text(old)), as_cell(_text(new))
        for start in range(0, max(len(old), len(new), 1), _LONGEST_CELL):
            parts = (text[start : start + _LONGEST_CELL] for text in (old, new))
            yield [*commit, *row, column, *parts, detail.get("intent"), detail.get("reason")]


def _text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else exact_json.spaced(value)


def _csv_line(values: Iterable[Any]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerow(as_cell(_text(value)) for value in values)
    return text.getvalue()


def _csv_entry(entry: LoggedEntry) -> str:
    return _csv_line(exact_json.plain(entry).values())


def _json_line(entry: LoggedEntry) -> str:
    """It is all ASCII, so that a terminal shows escapes and does not obey them."""
    return exact_json.dumps(entry, ensure_ascii=True).replace("\x7f", "\\u007f") + "\n"


def _csv_head(names: Iterable[str]) -> str:
    """Without the byte order mark, Excel does not read UTF-8."""
    return f"\ufeff{','.join(names)}\r\n"


FORMATS = {
    "csv": Format("text/csv", "csv", _csv_head(LoggedEntry.model_fields), _csv_entry),
    "values": Format("text/csv", "csv", _csv_head(_VALUE_COLUMNS), _csv_line),
    "jsonl": Format("application/jsonl", "jsonl", "", _json_line),
}
