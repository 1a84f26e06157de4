"""What a paged review, receipt or plan shows in place of its changes."""

from typing import Any

from sayso_core.review.changes import Change, Locks, Op
from sayso_core.values import Value


class Spread(Value):
    """A column's values across a group. The figures are exact, so they are given as text."""

    varies: bool = False
    value: Any = None  # Every row has this value, unless it varies.
    total: str | None = None
    least: str | None = None
    most: str | None = None


class ColumnSummary(Value):
    column: str
    old: Spread | None = None
    new: Spread | None = None
    difference: Spread | None = None


class Group(Value):
    """Changes that are alike. `only` and `without` take its id."""

    id: str
    action: str
    op: Op
    table: str
    count: int
    columns: tuple[ColumnSummary, ...] = ()
    hidden: tuple[str, ...] = ()  # These hidden columns change too.
    follows: bool = False  # Cascades or triggers make these changes, so they cannot be chosen.
    moved: bool = False  # These rows are new or different since the last review.
    left_out: bool = False  # The last approval left these rows out.


class Highlight(Value):
    """A row that is shown for a reason."""

    why: str
    change: Change
    group: str | None = None  # A review gives this, so that the row can be left out.
    earlier: Change | None = None  # This is how the last review had it, if that was different.


class Summary(Value):
    groups: tuple[Group, ...]  # Each change is in exactly one group.
    moved: tuple[Highlight, ...] = ()  # These are the first rows of the groups that moved.
    dropped: int = 0  # The last review had this many changes that this one lacks.
    outliers: tuple[Highlight, ...] = ()
    sample: tuple[Change, ...] = ()
    locks: Locks | None = None
    rows_digest: str  # This is the SHA-256 of every change, in order.


def group_id(number: int) -> str:
    """An action's id cannot be mistaken for this, since a choice reads actions first."""
    return f"g{number}"


def group_number(id: str) -> int:
    return int(id[1:])
