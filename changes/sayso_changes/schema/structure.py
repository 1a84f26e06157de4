"""What a database's catalog says about its tables."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import TypeDecorator

from sayso_core.actions.tables import ColumnType

Reaction = Literal["cascade", "set", "refuse"]  # "set" is SET NULL or SET DEFAULT.
Epoch = Literal["seconds", "milliseconds", "microseconds", "nanoseconds", "julian days", "unknown"]


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True, slots=True)
class Field:
    """A column."""

    name: str
    # It is None if only the app's code can read the values, as with a pickle.
    kind: ColumnType | None
    declared: str = ""
    nullable: bool = True
    default: Literal["constant", "generated"] | None = None
    constant: str = ""  # This is the column's default as SQL, if that is a constant.
    formula: str = ""  # A computed column has its formula here, in lower case.
    identity: bool = False  # The column is GENERATED ALWAYS AS IDENTITY.
    choices: tuple[str, ...] = ()
    # This counts a text's characters, an integer's bits or a decimal's digits.
    size: int | None = None
    scale: int | None = None
    zoned: bool = False
    item: "Field | None" = None  # An array describes its elements here.
    base: str = ""  # This is PostgreSQL's name for the type under any domain.
    ordered: bool = True  # The type can be sorted and tested for equality.
    unbounded: bool = False  # The type can hold values such as infinity, NaN or a year BC.
    epoch: Epoch | None = None  # Moments that are stored as numbers have this unit.
    # Moments that are stored as text with a T in it end like this, such as ".000Z".
    iso_ending: str | None = None
    derived: bool = False  # The field is a measure's result, which no table stores.
    app_type: Any = None  # The app's SQLAlchemy type is here if it decides how values are stored.
    # The app's type does this to each value that it reads.
    app_reader: Callable[[Any], Any] | None = None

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

    id: str  # This is the name, with the schema in front unless the search path finds it.
    schema: str | None
    name: str
    oid: int = 0
    view: bool = False
    virtual: bool = False  # A virtual table of SQLite counts as a view too.
    lockable: bool = True
    parent: str | None = None  # A partition or an inheriting table has a parent.
    inherited: bool = False  # Other tables inherit from it, so its key need not be unique.
    triggered: bool = False
    fills_columns: bool = False  # A trigger can give values to a row before it is inserted.
    text: str = ""  # On SQLite this is the CREATE statement.
    own: bool = False  # The table is one of Sayso's.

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
    collations: tuple[str, ...] = ()  # SQLite matches children by these collations of the parent.


@dataclass(frozen=True, slots=True)
class Columns:
    fields: list[Field] = field(default_factory=list)
    key: list[str] = field(default_factory=list)
    problem: str = ""  # This says why the relation cannot be read, if it cannot.
    stamp: Any = None  # The driver notices by this that the fields are outdated.


@dataclass(frozen=True, slots=True)
class Outline:
    """What is read about every table, exposed or not: its name and its foreign keys."""

    relations: dict[str, Relation]
    links: list[Link]
    defers: bool  # Some constraint or trigger can wait until commit.
    counts_writes: bool = True
    stamp: Any = None  # The driver notices by this that the outline is outdated.
