"""What a database's catalog says about its tables."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from sayso_core.actions.tables import ColumnType

Reaction = Literal["cascade", "set", "refuse"]  # "set" is SET NULL or SET DEFAULT


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True, slots=True)
class Field:
    """A column."""

    name: str
    kind: ColumnType | None  # None for a type that Sayso does not know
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
    app_type: Any = None  # the app's SQLAlchemy type, where it decides how values are stored
    app_reader: Callable[[Any], Any] | None = None  # what that type does to a value it reads

    @property
    def computed(self) -> bool:
        return bool(self.formula)

    @property
    def untyped(self) -> bool:
        return self.kind == "text" and self.declared in ("", "ANY")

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
    text: str = ""  # this and the next are SQLite's CREATE statements
    trigger_text: str = ""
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


@dataclass(frozen=True, slots=True)
class Outline:
    """All that is read about tables that nobody has asked for: names, keys between them."""

    relations: dict[str, Relation]
    links: list[Link]
    defers: bool  # some constraint or trigger can wait until commit
    counts_writes: bool = True
