"""What a batch does to rows. All values here are plain JSON, with hidden columns left out."""

from typing import Any, Literal

from sayso_core.values import JsonObject, Value

Op = Literal["create", "update", "delete"]

GENERATED = "<generated>"  # This stands for a value that the database or a default picks at commit.

# In stored JSON, all that lies under these fields is the app's data, whatever its keys are called.
DATA_FIELDS = frozenset(
    {
        "key", "keys", "before", "after", "values", "deltas", "records", "inverse",
        "arguments", "context", "facts", "answer",
    }
)  # fmt: skip


class Reference(Value):
    """A row that a changed row points at, so that a person can tell whose row is changing."""

    columns: tuple[str, ...]  # the changed row's foreign key
    side: Literal["before", "after", "both"] = "both"  # "both" if the change leaves it alone
    table: str
    key: JsonObject
    label: str = ""
    through: str = ""  # the table in between, if the foreign key leads to a row with no label


class Change(Value):
    """One row's change. An update holds only the columns that differ."""

    id: str
    action: str
    op: Op
    table: str
    key: JsonObject
    label: str = ""
    before: JsonObject | None = None
    after: JsonObject | None = None
    generated: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()  # These hidden columns change too. Their values are never shown.
    # Paths to values that show as [redacted] on both sides and do change: a column, then JSON keys.
    masked_changes: tuple[tuple[str, ...], ...] = ()
    cause: str | None = None  # the change whose cascade or trigger reached this row
    # Running totals, such as {"balance": "+20"}. Only the difference is approved, since other
    # traffic may move `before` and `after` while the review waits.
    deltas: dict[str, str] = {}  # noqa: RUF012
    references: tuple[Reference, ...] = ()  # only for display, and filled in as a review is built


class ChangePage(Value):
    of: Literal["review", "receipt"]
    changes: tuple[Change, ...]
    total: int
    next: str | None = None  # Pass this back as `after` to get the next page.


class Row(Value):
    """A row that an action was handed through a `Ref`."""

    action: str
    table: str
    key: JsonObject
    label: str = ""
    values: JsonObject


class Tally(Value):
    """Rows that show only as a count. Only those of an unwatched table are compared by it too."""

    action: str
    table: str
    op: Op
    count: int
    source: Literal["cascade", "unexposed", "trigger or raw SQL"]  # The last means unwatched.


class ReviewedEffect(Value):
    """A call that will be made after the commit."""

    name: str
    arguments: JsonObject


class RehearsedEffect(ReviewedEffect):
    """It is never shown, since its arguments are not redacted."""

    action: str
    path: str
    values: JsonObject  # These are the arguments before generated values were masked.


class Preview(Value):
    """The result of a rehearsal."""

    changes: tuple[Change, ...] = ()
    rows: tuple[Row, ...] = ()
    tallies: tuple[Tally, ...] = ()
    effects: tuple[RehearsedEffect, ...] = ()
    pins: Any = None  # Execution is held to these keys and fingerprints, which are never shown.
    losses: tuple[str, ...] = ()  # sentences on what an undo does not bring back
    already_so: bool = False  # Every action would set values that its rows hold.


class Applied(Value):
    """The result of an execution, with generated values filled in."""

    changes: tuple[Change, ...] = ()
    tallies: tuple[Tally, ...] = ()
    inverse: Any = None  # Undo needs this. It includes hidden columns, and is never shown.
    irreversible: str | None = None  # If it is set, it says why there is no inverse.
    already_so: bool = False
