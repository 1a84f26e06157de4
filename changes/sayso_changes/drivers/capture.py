"""What capture needs from a database. A new database implements these two classes."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any

import sqlalchemy as sa

from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.tables.stored import Image, Key
from sayso_core.errors import Contended
from sayso_core.review.changes import Op
from sayso_storage.database import Database

Counts = Counter[tuple[str, Op]]  # Rows are counted by table id and operation.
LARGE_OBJECTS = "pg_largeobject"


class Unprepared(Contended):
    """The pass lacks something that the next attempt will have, such as a trigger."""


class Writer(IntEnum):
    """Who wrote a row, as far as the database can tell. Foreign keys settle the rest."""

    STATEMENT = auto()
    STATEMENT_OR_CASCADE = auto()
    CASCADE_OR_TRIGGER = auto()


@dataclass(slots=True, eq=False)
class Write:
    """One write to one row. Its versions link it to the row's other writes, in any order."""

    shape: Shape
    old: Image | None
    new: Image | None
    writer: Writer = Writer.STATEMENT
    old_version: Hashable = None
    new_version: Hashable = None
    origin: "Write | None" = None  # This is the action's own write that set it off.
    given: frozenset[str] | None = None  # One of Sayso's own statements set these columns.

    @property
    def op(self) -> Op:
        return "create" if self.old is None else "delete" if self.new is None else "update"


@dataclass(frozen=True)
class Surroundings:
    """What a value that is picked anew may have been picked from."""

    began: float  # The transaction's clock, in seconds since 1970.
    now: float
    utc_offset: int = 0
    facts: Mapping[str, str | None] = field(default_factory=dict)
    # This is the highest number that code, and not a column's default, may have drawn.
    drawn_up_to: float = 0


class Feed(ABC):
    """The rows that one pass over a batch changes. `start` comes before each action."""

    @abstractmethod
    def start(self, room: int, tables: Collection[str] | None = None, action: str = "") -> None:
        """Report writes from here on, up to `room` of them. `tables` are all that can be hit.

        `action` names an action that may be run again. A feed may then watch only the tables that
        it wrote to before, and have `finish` raise Unprepared if it writes to another.
        """

    @abstractmethod
    def take(self, *, finishing: bool = False) -> list[Write]:
        """Return the writes since the last call, without those that were rolled back.

        `finishing` says that `finish` comes next, so the two can share a round trip.
        """

    def can_carry_on(self) -> bool:
        """Return whether one `finish` may cover this action and the next.

        Ask after the last `take`.
        """
        return False

    @abstractmethod
    def finish(self, known: Iterable[Write], *, strict: bool = True, last: bool = False) -> Counts:
        """Count what was written besides `known`. If `strict`, refuse what no review can show.

        `last` says that nothing more is written without a `start`.
        """

    @abstractmethod
    def surroundings(self, inserted: Collection[str] = ()) -> Surroundings:
        """`inserted` names the tables whose defaults account for draws from their sequences."""

    @abstractmethod
    def was_drawn(self, shape: Shape, column: str, value: Any) -> bool:
        """Return whether a new row's number came from its column's sequence.

        Ask after `surroundings`.
        """

    @abstractmethod
    def close(self) -> None:
        """Leave nothing on the connection."""


class CaptureDriver(ABC):
    """It is made for one snapshot of the schema, and shared by threads."""

    keys_repeat: bool  # A pass that is rolled back draws the same keys again.
    overriding = ""  # This lets an INSERT give a value to a column that is always generated.
    writing_code: Collection[str] = ()  # Their defaults or constraints call code that may write.
    row_security: Collection[str] = ()
    statement_triggers: Collection[str] = ()
    deferred_triggers = False
    one_writer = False  # A transaction that writes holds up all other writes.

    @abstractmethod
    def __init__(self, connection: sa.Connection, schema: Schema) -> None: ...

    @abstractmethod
    def feed(self, connection: sa.Connection) -> Feed: ...

    @abstractmethod
    def selection(self, shape: Shape, whole: Collection[str]) -> list[str]:
        """SQL for each column of a row. Those not in `whole` may come back as digests."""

    @abstractmethod
    def image(self, shape: Shape, whole: Collection[str], row: Sequence[Any]) -> Image:
        """Read what `selection` returned."""

    @abstractmethod
    def check_deferred(self, connection: sa.Connection, writes: Iterable[Write]) -> None:
        """Fire the constraints that would wait for a commit, which a rehearsal never reaches."""

    @abstractmethod
    def is_alive(self, connection: sa.Connection) -> bool:
        """Return whether the transaction can go on, which it cannot after some SQL errors."""

    @abstractmethod
    def rolled_back(self, connection: sa.Connection) -> AbstractContextManager[None]:
        """Undo a block's writes and let go of its locks. The transaction has no other writes."""

    def among(self, shape: Shape, keys: list[Key]) -> sa.ColumnElement[bool]:
        """Return a condition on the primary key, for up to a few thousand rows."""
        return shape.among(shape.key, keys)

    def stopped_by_feed(self, error: sa.exc.DBAPIError) -> bool:
        """Return whether this error is the database saying that the room is used up."""
        return False

    def guarded(self, shape: Shape, statement: Any) -> Any:
        """Return an INSERT or UPDATE that fails on a conflict, whatever its table says."""
        return statement

    def giving_way(
        self, database: Database, connection: sa.Connection
    ) -> AbstractContextManager[None]:
        """Enclose a rehearsal. It raises Contended if it had to stop because others waited."""
        return nullcontext()
