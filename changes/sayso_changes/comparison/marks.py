"""Marks: the parts of a rehearsed row that may be different when the batch commits."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from sayso_changes.capture.entries import Entry
from sayso_changes.capture.tokens import text_of
from sayso_changes.drivers.cells import Concealed
from sayso_changes.schema.structure import Field
from sayso_changes.tables.stored import EXACT

# "any" is a whole value, "time" moves with the clock, "fresh" is a new UUID or number inside a
# value, and "copy" repeats one of its origins.
Kind = Literal["any", "time", "fresh", "copy"]


class Origin(NamedTuple):
    """A column of a changed row or, with no entry, a fact of the connection."""

    entry: Entry | None
    name: str


@dataclass(slots=True)
class Hole:
    kind: Kind
    start: int = 0
    end: int = 0
    origins: tuple[Origin, ...] = ()
    masked: bool = True  # The review shows it as generated.
    loose: bool = False  # It may only look like a copy, so it may also stay as it is.


Holes = dict[str, list[Hole]]  # These go by column.


@dataclass(slots=True)
class Marks:
    after: Holes = field(default_factory=dict)
    before: Holes = field(default_factory=dict)  # An earlier action of the batch left these.
    totals: dict[str, Decimal] = field(default_factory=dict)  # Only the difference is bound.
    follows: dict[str, Origin] = field(default_factory=dict)  # These copy a running total.
    coarse: frozenset[str] = frozenset()  # These concealed values are bound without their numbers.


def picked_values(marks: dict[Entry, Marks]) -> dict[str, str]:
    """Return the text of each value that a rehearsal picked, with its table."""
    return {
        text if hole.kind == "any" else text[hole.start : hole.end]: entry.shape.name
        for entry, own in marks.items()
        for name, holes in own.after.items()
        for hole in holes
        if hole.kind in ("any", "fresh") and (text := text_of((entry.after or {})[name]))
    }


def difference(field: Field, old: Any, new: Any) -> Decimal | None:
    """Return None unless both are exact numbers."""
    if field.kind not in ("integer", "decimal") or Concealed in (type(old), type(new)):
        return None
    try:
        result = EXACT.subtract(Decimal(str(new)), Decimal(str(old)))
    except ArithmeticError:
        return None
    if not result.is_finite():
        return None
    if float in (type(old), type(new)):  # SQLite keeps a decimal as a float.
        result = Decimal(f"{result:.6f}").normalize()
    if field.scale and (padded := Decimal(f"{result:.{field.scale}f}")) == result:
        return padded
    return result


def sign(value: Any) -> int:
    return int(Decimal(str(value)).compare(0))
