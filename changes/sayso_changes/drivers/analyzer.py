"""What declared SQL needs from a database: an account of a statement, without running it."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import sqlalchemy as sa

from sayso_changes.declared.statements import Statement
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Field


class Rejected(Exception):
    """The database cannot compile the statement. `near` is the word that it stopped at."""

    def __init__(self, reason: str, near: str = "") -> None:
        super().__init__(reason)
        self.near = near


@dataclass
class Analysis:
    # Each parameter maps to the type that it must be cast to, if any.
    casts: Mapping[str, str | None]
    # By table, the columns that it reads. That includes what its views read.
    reads: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    writes: bool = False
    defines: bool = False  # It makes a table, as SELECT INTO does.
    # These functions and system tables can reach any data, unseen.
    opaque: list[str] = field(default_factory=list)


class Analyzer(ABC):
    quoting: str  # This pattern matches comments, quoted names and text, for `Statement.all_in`.
    has_time_zones: bool

    def __init__(self, connection: sa.Connection, schema: Schema) -> None:
        self.connection, self.schema = connection, schema

    @abstractmethod
    def analyze(self, statement: Statement, parameters: Mapping[str, Field]) -> Analysis:
        """Raises Rejected."""

    @abstractmethod
    def outputs(self, query: Statement, casts: Mapping[str, str | None]) -> list[Field]:
        """Return the columns of a query that `analyze` has accepted."""

    def views_version(self) -> object:
        """Return a value that changes when a view is replaced, if the schema would not notice."""
        return None

    @abstractmethod
    def null(self, column: Field) -> str:
        """SQL for a null of the column's type."""


def cast(mark: str, type: str | None) -> str:
    return f"CAST({mark} AS {type})" if type else f"({mark})"
