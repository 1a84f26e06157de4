"""Holding every row that an action changes to a `max_rows`."""

from collections import Counter

from sayso_changes.capture.entries import Entry
from sayso_changes.schema.shapes import UNEXPOSED, Shape
from sayso_core.actions.tables import MAX_ROWS
from sayso_core.errors import Code, SaysoError

UNLIMITED = 2**59
_LOG_ROWS = 10  # A trigger may write this many rows of an unexposed table for each of the action's.


def room_for(own_rows: int, largest_limit: int) -> int:
    """Return how many writes the database lets happen before it stops the action by itself.

    This is well above what the limits allow, since one row can be written several times.
    """
    return 5 * UNEXPOSED.max_rows + 2 * _LOG_ROWS * own_rows + 2 * largest_limit


def check_limits(action: str, entries: list[Entry]) -> None:
    """A cascade counts toward the table that it starts from, and a trigger's row toward its own."""
    if all(len(entries) <= entry.shape.options.max_rows for entry in entries):
        return
    own = Counter(entry.root.shape for entry in entries if not entry.by_trigger)
    for shape, count in own.items():
        if count > shape.options.max_rows:
            cascades = any(e.source == "cascade" and e.root.shape is shape for e in entries)
            raise too_many(action, shape, f"{count} rows" + ", cascades included" * cascades)
    total = own.total()
    for shape, count in Counter(entry.shape for entry in entries if entry.by_trigger).items():
        limit = max(shape.options.max_rows, total if shape.exposure else _LOG_ROWS * total)
        # An update of a virtual table is reported as a delete and an insert.
        if count > limit * (2 if shape.relation.virtual else 1):
            raise too_many(action, shape, f"{count} rows through triggers", limit)


def too_many(action: str, shape: Shape, rows: str, limit: int | None = None) -> SaysoError:
    limit = limit or shape.options.max_rows
    remedy = "Narrow the request, or raise max_rows."
    if limit >= MAX_ROWS:
        remedy = "max_rows goes no higher, so split the request."
    return SaysoError(
        Code.TOO_MANY_ROWS,
        f"{action} would change {rows}, and the limit for {shape.name} is {limit}. {remedy}",
    )


def out_of_room(action: str) -> SaysoError:
    return SaysoError(
        Code.TOO_MANY_ROWS,
        f"{action} would change thousands of rows more than max_rows allows, its cascades and "
        "triggers included, so it was stopped. Narrow the request, or raise max_rows.",
    )
