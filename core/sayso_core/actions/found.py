"""What a read returns, with an account of what it leaves out."""

import re
from dataclasses import dataclass
from typing import Any

from sayso_core.actions.calls import Call
from sayso_core.values import Value

_SHORTENED = re.compile(r"\[shortened from [\d,]+ (characters|bytes)\]")


@dataclass(frozen=True, kw_only=True)
class Found:
    """One page of a find's records."""

    records: list[Any]
    offset: int = 0  # This many records come before these.
    more: bool = False
    total: int | None = None  # This is given with `more`, unless counting took too long.
    shortened: tuple[str, ...] = ()  # Some value was cut in each of these columns.


class RecordSource(Value):
    """The table whose rows a result's records are, and the columns that name one."""

    table: str
    key: tuple[str, ...]


class Omitted(Value):
    """What a result's records do not say themselves: where they are from, and what is left out."""

    source: RecordSource | None = None
    more: bool = False  # This is true when rows were left out.
    total: int | None = None  # With `more`, how many there are in all, if they could be counted.
    rest: tuple[Call, ...] = ()  # Submitting these actions gives the next rows.
    shortened: tuple[str, ...] = ()  # In these columns, some long value was cut.

    def out_of(self, count: int) -> str:
        """Return the words for this many records, such as "50 of 300 records"."""
        if not self.more:
            return f"{count:,} record{'s' * (count != 1)}"
        return f"{count:,} of {'many more' if self.total is None else f'{self.total:,}'} records"


def shortened(start: str, length: int, unit: str) -> str:
    """Return what stands in for a long value. The mark is ASCII, which every database can store."""
    return f"{start}{'... ' if start else ''}[shortened from {length:,} {unit}]"


def holds_a_shortened_value(value: Any) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(map(holds_a_shortened_value, value))
    return isinstance(value, str) and _SHORTENED.search(value) is not None
