"""The audit as a file. It is written a line at a time, so its size does not matter."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from sayso_core import exact_json
from sayso_core.access.identity import Acting
from sayso_core.oversight.audit import AuditExport, LoggedEntry
from sayso_core.review.changes import Change
from sayso_core.values import JsonObject
from sayso_runs.control import audit
from sayso_runs.reading.spreadsheets import cells_of, csv_head, csv_line
from sayso_runs.runtime import Runtime
from sayso_storage.record.changes import RECEIPT

_LINES_IN_A_CHUNK = 500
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

    def changes_in(run_id: str, receipt: JsonObject) -> Iterator[Change]:
        if "summary" in receipt:  # The changes are paged, so the entry does not hold them.
            return runtime.store.changes.each(run_id, RECEIPT, wanted.rows)
        return map(Change.model_validate, receipt.get("changes", ()))

    def items() -> Iterator[Any]:
        for entry in audit.found(runtime, acting, wanted, asked.text):
            if not by_value:
                yield entry
            elif entry.run_id:
                for change in changes_in(entry.run_id, entry.detail["receipt"]):
                    yield from _changed_values(entry, change)

    def chunks() -> Iterator[str]:
        yield format.head
        lines = map(format.line, items())
        while chunk := "".join(islice(lines, _LINES_IN_A_CHUNK)):
            yield chunk

    return chunks()


def _changed_values(entry: LoggedEntry, change: Change) -> Iterator[list[Any]]:
    detail = entry.detail
    approvers = ", ".join(detail["receipt"].get("approvers", ()))
    commit = [exact_json.plain(entry.at), entry.run_id, detail.get("requester"), approvers]
    return (
        [*commit, *cells, detail.get("intent"), detail.get("reason")] for cells in cells_of(change)
    )


def _csv_entry(entry: LoggedEntry) -> str:
    return csv_line(exact_json.plain(entry).values())


def _json_line(entry: LoggedEntry) -> str:
    """It is all ASCII, so that a terminal shows escapes and does not obey them."""
    return exact_json.dumps(entry, ensure_ascii=True).replace("\x7f", "\\u007f") + "\n"


FORMATS = {
    "csv": Format("text/csv", "csv", csv_head(LoggedEntry.model_fields), _csv_entry),
    "values": Format("text/csv", "csv", csv_head(_VALUE_COLUMNS), csv_line),
    "jsonl": Format("application/jsonl", "jsonl", "", _json_line),
}
