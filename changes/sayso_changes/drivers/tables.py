"""What table actions need from a database: its catalog, and the SQL that is not portable."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import time
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from sayso_changes.schema.structure import Columns, Field, Outline, Relation
from sayso_changes.tables.spans import Span
from sayso_core.actions.tables import Period
from sayso_core.text.folding import Extent

Expression = sa.ColumnElement[Any]
Condition = sa.ColumnElement[bool]
Path = Sequence[str | int]  # A path is the keys and list positions that lead into a JSON document.

# How much of a text each operator that ignores case and accents must match.
EXTENTS: dict[str, Extent] = {"matches": "whole", "starts_with": "start", "contains": "anywhere"}


class TableDriver(ABC):
    row_identity: tuple[str, ...]  # These system columns tell apart the rows of any table.
    json_kinds: tuple[str, ...]  # A `path` can look into these kinds of column.
    enforces_types: bool  # If not, a column can hold any value, even text that is not valid.
    last_moment_of_day: time  # It has the precision with which moments are compared.

    def __init__(self, connection: sa.Connection) -> None:
        self.dialect = connection.dialect

    # The catalog.

    @abstractmethod
    def outline(self, connection: sa.Connection) -> Outline: ...

    @abstractmethod
    def columns(
        self, connection: sa.Connection, relations: Sequence[Relation]
    ) -> dict[str, Columns]:
        """Return the columns of these relations, by id."""

    @abstractmethod
    def change_check(
        self, outline: Outline, columns: Mapping[str, Columns]
    ) -> Callable[[sa.Connection], bool]:
        """Make a test that is true once the outline or any of these columns is outdated."""

    # Reading.

    @abstractmethod
    def read_only(self, connection: sa.Connection) -> AbstractContextManager[None]:
        """Have the database refuse writes for the length of a block."""

    @abstractmethod
    def time_limit(self, connection: sa.Connection, seconds: float) -> AbstractContextManager[None]:
        """Raise TimeoutError from a block whose query runs too long. The transaction survives."""

    def lenient_text(self, connection: sa.Connection) -> AbstractContextManager[None]:
        """Read each byte that is not valid text as U+FFFD for the length of a block."""
        return nullcontext()

    @abstractmethod
    def stored(self, column: str) -> str:
        """SQL for a column's stored value, as `tables.stored` defines it."""

    @abstractmethod
    def sortable(self, field: Field, column: Expression) -> Expression:
        """Return the column in a form that can be sorted and grouped."""

    @abstractmethod
    def period(self, field: Field, column: Expression, period: Period) -> Expression:
        """Return a date or moment as the text 2025, 2025-03 or 2025-03-31, in UTC."""

    @abstractmethod
    def measure(self, op: str, field: Field, column: Expression) -> Expression:
        """Return the aggregate sum, avg, min or max. For integers and decimals it is exact."""

    # Conditions.

    @abstractmethod
    def comparable(self, field: Field, side: Expression) -> Expression:
        """Return one side of a comparison between a column and a value."""

    @abstractmethod
    def resembles(self, column: Expression, text: str, extent: Extent) -> Condition:
        """Return whether the column holds this text, whatever its letter case and accents."""

    @abstractmethod
    def holds_pattern(self, column: Expression, pattern: str) -> Condition:
        """Return whether the column's text, in lower case, holds a regular expression."""

    @abstractmethod
    def json_holds(self, column: Expression, path: Path, op: str, value: Any) -> Condition:
        """Return whether the part of a document at this path meets a condition.

        It is never null.
        """

    @abstractmethod
    def is_among(
        self, own: Sequence[Expression], theirs: Sequence[Expression], rows: sa.Select[Any]
    ) -> Condition:
        """Return whether one of `rows` has the same values in `theirs` as `own` has.

        It is never null.
        """

    def one_of(self, field: Field, column: Expression, stored: list[Any]) -> Condition:
        """Return whether the column holds one of these stored values."""
        return column.in_(stored)

    # Adjustments.

    @abstractmethod
    def arithmetic(self, op: str, field: Field, column: Expression, number: Decimal) -> Expression:
        """Add or multiply, and round a half away from zero to what the column holds."""

    @abstractmethod
    def shifted(self, field: Field, column: Expression, span: Span) -> Expression:
        """Return a date or moment, moved by a span."""

    @abstractmethod
    def json_edited(self, op: str, column: Expression, path: Path, value: Any) -> Expression:
        """Return a document after a `set`, `remove` or `append` at a path."""
