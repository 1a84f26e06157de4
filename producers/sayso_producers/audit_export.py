"""The audit as a file, a page at a time."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence

from sayso_core.audit import Entry
from sayso_core.inert import as_cell

Pages = Iterable[Sequence[Entry]]


def as_csv(pages: Pages) -> Iterator[str]:
    # Without the byte order mark, Excel does not read UTF-8.
    yield "\ufeff" + ",".join(Entry.model_fields) + "\r\n"
    for page in pages:
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_cells, page))
        yield text.getvalue()


def _cells(entry: Entry) -> list[str]:
    values = entry.model_dump(mode="json") | {"run_id": entry.run_id or ""}
    return [
        as_cell(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for value in values.values()
    ]


def as_json_lines(pages: Pages) -> Iterator[str]:
    """All in ASCII, so that a terminal shows escapes and does not obey them."""
    for page in pages:
        yield "".join(json.dumps(entry.model_dump(mode="json")) + "\n" for entry in page)
