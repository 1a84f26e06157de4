"""What a batch does to rows. All values here are plain JSON, with hidden columns left out."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, WrapValidator

from sayso_core import exact_json
from sayso_core.review.paged import MAX_INLINE, Paged, Pages, in_pages, items_of, lines_of, page_of
from sayso_core.values import JsonObject, Value

Op = Literal["create", "update", "delete"]

GENERATED = "<generated>"  # This stands for a value that the database or a default picks at commit.

# In stored JSON, all that lies under these fields is the app's data, whatever its keys are called.
DATA_FIELDS = frozenset(
    {
        "key", "keys", "before", "after", "values", "deltas", "follows", "records", "inverse",
        "arguments", "context", "facts", "answer",
    }
)  # fmt: skip


class Reference(Value):
    """A row that a changed row points at, so that a person can tell whose row is changing."""

    columns: tuple[str, ...]  # These columns are the changed row's foreign key.
    side: Literal["before", "after", "both"] = "both"  # "both" if the change leaves it alone
    table: str
    key: JsonObject
    label: str = ""
    through: str = ""  # If the foreign key leads to a row with no label, this is that row's table.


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
    # This is the id of the change whose cascade or trigger reached this row.
    cause: str | None = None
    # Running totals, such as {"balance": "+20"}. Only the difference is approved, since other
    # traffic may move `before` and `after` while the review waits.
    deltas: dict[str, str] = Field(default_factory=dict)
    # A history's copies of running totals, such as {"new": "account.balance"}. Each moves with its
    # total, so `after` holds what it would be if nothing else moved that.
    follows: dict[str, str] = Field(default_factory=dict)
    # These are only for display, and are filled in as a review is built.
    references: tuple[Reference, ...] = ()


def _unread(changes: Any, validate: Callable[[Any], Any]) -> Any:
    """Trying paged changes as a tuple would read them all."""
    return changes if isinstance(changes, Paged) else validate(changes)


# A long list of changes is `Paged`, and its JSON is only its length.
if TYPE_CHECKING:
    Changes = Sequence[Change]
else:
    Changes = Annotated[tuple[Change, ...] | Paged, WrapValidator(_unread)]


def change_id(position: int, actions: Container[str]) -> str:
    """A choice names actions and changes alike, so a change never has an action's id."""
    id = f"c{position}"
    while id in actions:
        id = f"c{id}"
    return id


def page_of_changes(changes: Iterable[Change]) -> str:
    return page_of(change.model_dump_json(exclude_defaults=True) for change in changes)


def paged_changes(count: int, pages: Iterable[str]) -> Paged[Change]:
    def read() -> Iterator[Change]:
        return (Change.model_validate(item) for page in pages for item in items_of(page))

    return Paged(count, read, pages)


def in_pages_if_long(changes: Iterable[Change], count: int) -> Sequence[Change]:
    if count <= MAX_INLINE:
        return tuple(changes)
    return paged_changes(count, Pages(map(page_of_changes, in_pages(changes))))


def changes_by(action: str, changes: Sequence[Change]) -> Sequence[Change]:
    """Return one action's changes, which are never all in memory if there are many."""
    if not isinstance(changes, Paged):
        return [change for change in changes if change.action == action]
    start = f'"action":{exact_json.dumps(action)},'  # In a line, this comes right after the id.
    lines = (line for page in changes.pages for line in lines_of(page))
    count = sum(line.startswith(start, line.index(",") + 1) for line in lines)
    return Paged(count, lambda: (change for change in changes if change.action == action))


class ChangePage(Value):
    of: Literal["review", "receipt"]
    changes: tuple[Change, ...]
    groups: tuple[str, ...] = ()  # If the changes are paged, this is the group of each.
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


class Locks(Value):
    """What a large commit holds until it ends. The app's reads do not wait for it."""

    rows: int
    tables: tuple[str, ...]
    whole_database: bool = False  # Every other write waits too, as it does on SQLite.
    seconds: int  # This is estimated from how long the rehearsal took.


class Preview(Value):
    """The result of a rehearsal."""

    changes: Changes = ()
    rows: tuple[Row, ...] = ()
    tallies: tuple[Tally, ...] = ()
    effects: tuple[RehearsedEffect, ...] = ()
    pins: Any = None  # Execution is held to these keys and fingerprints, which are never shown.
    # Each is a sentence on something that a write or an undo leaves undone.
    losses: tuple[str, ...] = ()
    already_so: bool = False  # Every action would set values that its rows hold.
    locks: Locks | None = None  # Only a paged preview has this.


class Applied(Value):
    """The result of an execution, with generated values filled in."""

    changes: Changes = ()
    tallies: tuple[Tally, ...] = ()
    inverse: Any = None  # Undo needs this. It includes hidden columns, and is never shown.
    irreversible: str | None = None  # If it is set, it says why there is no inverse.
    already_so: bool = False
