"""Writing changes as CSV whose cells stay text in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Any

from sayso_core import exact_json
from sayso_core.review.changes import Change
from sayso_core.review.row_keys import shown_key
from sayso_core.text.inert import as_cell

_LONGEST_CELL = 32_000  # A spreadsheet holds 32,767 characters in one.
_HIDDEN = "[hidden]"


def cells_of(change: Change) -> Iterator[list[Any]]:
    """Yield a line for each value that changes."""
    before, after = change.before or {}, change.after or {}
    row = [change.op, change.table, shown_key(change.key), change.label]
    values = [(name, before.get(name), after.get(name)) for name in {**before, **after}]
    values += [(name, _HIDDEN, _HIDDEN) for name in change.hidden]
    for column, old, new in values or [("", None, None)]:
        # A value that is too long for one cell goes on in the next line.
        old, new = as_cell(as_text(old)), as_cell(as_text(new))
        for start in range(0, max(len(old), len(new), 1), _LONGEST_CELL):
            yield [*row, column, *(text[start : start + _LONGEST_CELL] for text in (old, new))]


def as_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else exact_json.spaced(value)


def csv_line(values: Iterable[Any]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerow(as_cell(as_text(value)) for value in values)
    return text.getvalue()


def csv_head(names: Iterable[str]) -> str:
    """Without the byte order mark, Excel does not read UTF-8."""
    return f"\ufeff{','.join(names)}\r\n"


CHANGES_HEAD = csv_head(("change", "op", "table", "key", "label", "column", "before", "after"))


def changes_as_csv(changes: Iterable[Change]) -> str:
    return "".join(csv_line([each.id, *cells]) for each in changes for cells in cells_of(each))
