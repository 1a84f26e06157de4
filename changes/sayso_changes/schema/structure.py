"""What a database's catalog says about its tables."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import TypeDecorator

from sayso_core.actions.tables import ColumnType

Reaction = Literal["cascade", "set", "refuse"]  # "set" is SET NULL or SET DEFAULT
Epoch = Literal["seconds", "milliseconds", "microseconds", "nanoseconds", "julian days", "unknown"]


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True, slots=True)
class Field:
    """A column."""

    name: str
    kind: ColumnType | None  # None if only the app's code can read its values, as with a pickle
    declared: str = ""
    nullable: bool = True
    default: Literal["constant", "generated"] | None = None
    constant: str = ""  # a constant default, as SQL
    formula: str = ""  # of a computed column, in lower case
    identity: bool = False  # GENERATED ALWAYS AS IDENTITY
    choices: tuple[str, ...] = ()
    size: int | None = None  # characters of a text, bits of an integer, digits of a decimal
    scale: int | None = None
    zoned: bool = False
    item: "Field | None" = None  # of an array
    base: str = ""  # PostgreSQL's name for the type under any domain
    ordered: bool = True  # whether its type can be sorted and tested for equality
    unbounded: bool = False  # whether it can hold values such as infinity, NaN or a year BC
    epoch: Epoch | None = None  # the unit, if its moments are stored as numbers
    iso_ending: str | None = None  # such as ".000Z", if its moments are text with a T in it
    derived: bool = False  # whether it is a measure's result, which no table stores
    app_type: Any = None  # the app's SQLAlchemy type, where it decides how values are stored
    app_reader: Callable[[Any], Any] | None = None  # what that type does to a value it reads

    @property
    def computed(self) -> bool:
        return bool(self.formula)

    @property
    def untyped(self) -> bool:
        return self.kind == "text" and self.declared in ("", "ANY")

    @property
    def money(self) -> bool:
        """Such a column is shown in its own text form, but is a number in sums and adjustments."""
        return self.base == "money"

    @property
    def numeric(self) -> bool:
        return self.money or self.kind in ("integer", "number", "decimal")

    @property
    def places(self) -> int | None:
        """How many digits it keeps after the point, if that is fixed."""
        return 0 if self.kind == "integer" else self.scale

    @property
    def converted(self) -> bool:
        """Whether the app's code changes its values on their way to or from the database."""
        return isinstance(self.app_type, TypeDecorator)

    @property
    def temporal(self) -> bool:
        return self.kind in ("datetime", "date", "time")


@dataclass(frozen=True, slots=True)
class Relation:
    """A table or view."""

    id: str  # its name, with the schema in front unless the search path finds it
    schema: str | None
    name: str
    oid: int = 0
    view: bool = False
    lockable: bool = True
    parent: str | None = None  # of a partition or an inheriting table
    inherited: bool = False  # other tables inherit from it, so its key need not be unique
    triggered: bool = False
    fills_columns: bool = False  # a trigger can give values to a row before it is inserted
    text: str = ""  # SQLite's CREATE statement
    own: bool = False  # one of Sayso's

    @property
    def sql(self) -> str:
        return ".".join(quote(part) for part in (self.schema, self.name) if part)


@dataclass(frozen=True, slots=True)
class Link:
    """A foreign key."""

    child: str
    columns: tuple[str, ...]
    parent: str
    referred: tuple[str, ...]
    on_delete: Reaction = "refuse"
    on_update: Reaction = "refuse"
    deferred: bool = False
    collations: tuple[str, ...] = ()  # the parent's, by which SQLite matches children


@dataclass(frozen=True, slots=True)
class Columns:
    fields: list[Field] = field(default_factory=list)
    key: list[str] = field(default_factory=list)
    problem: str = ""  # why there are no fields, if the relation cannot be read
    stamp: Any = None  # what the driver needs to notice that these are outdated


@dataclass(frozen=True, slots=True)
class Outline:
    """What is read about every table, exposed or not: its name and its foreign keys."""

    relations: dict[str, Relation]
    links: list[Link]
    defers: bool  # some constraint or trigger can wait until commit
    counts_writes: bool = True
    stamp: Any = None  # what the driver needs to notice that this is outdated
