"""What the journal keeps about a row."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.structure import Link
from sayso_changes.tables.stored import Image, Key
from sayso_core.review.changes import Op

# What a statement assigns to a column, when that is not a plain value.
EXPRESSION, AUTOMATIC = object(), object()


@dataclass(eq=False, slots=True)
class Entry:
    shape: Shape
    key: Key  # the row's present key
    before: Image | None
    after: Image | None
    was_in_scope: bool = True
    assigned: dict[str, Any] = field(default_factory=dict)
    cause: "Entry | None" = None
    follows: bool = False  # it changed only through ON UPDATE CASCADE
    counted: bool = False  # shown as a count, because its table is not exposed
    unread: bool = False  # `after` is out of date
    model: Any = None  # the app's Table, which may know foreign keys that the database does not

    @property
    def op(self) -> Op:
        return "create" if self.before is None else "delete" if self.after is None else "update"


@dataclass(slots=True)
class Reached:
    """A row that one statement is about to write, itself or through a foreign key."""

    entry: Entry
    image: Image
    deleted: bool
    columns: Iterable[str] = ()
    link: Link | None = None
    parent: "Reached | None" = None
    moved: Image = field(default_factory=dict)  # new values of columns that others refer to
