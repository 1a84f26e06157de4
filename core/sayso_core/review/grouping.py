"""Sorting the changes of a paged review into groups of like changes.

Changes are plain JSON here, and are handled a column at a time, since there can be 100,000.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

from sayso_core.review.changes import Op
from sayso_core.values import JsonObject

_MAX_KINDS = 40  # Beyond this, changes are no longer told apart by their columns.
_MAX_VALUES = 6  # A column with more values than this does not split a group.
_MAX_SPLITS = 12
_MAX_SPLITTING_COLUMNS = 2
_NO_SIDE: JsonObject = {}

Amounts = Mapping[str, Collection[str]]  # For each table, these columns are worth adding up.


class Kind(NamedTuple):
    action: str
    op: Op
    table: str
    columns: tuple[str, ...]
    hidden: tuple[str, ...]
    follows: bool


class Column:
    """One column of some changes of one kind."""

    def __init__(self, name: str, changes: Sequence[JsonObject], is_amount: bool) -> None:
        self.name, self.is_amount = name, is_amount
        self.old = [change.get("before", _NO_SIDE).get(name) for change in changes]
        self.new = [change.get("after", _NO_SIDE).get(name) for change in changes]
        self.old_numbers = _numbers(self.old) if is_amount else []
        self.new_numbers = _numbers(self.new) if is_amount else []

    def traits(self, op: Op) -> Iterator[tuple[str, Sequence[Hashable]]]:
        """Yield the ways in which this column could split a group, the most telling first."""
        if self.is_amount and op == "update":
            yield "direction", list(map(_direction, self.old_numbers, self.new_numbers))
        elif not self.is_amount:
            old, new = _hashable(self.old), _hashable(self.new)
            yield "both", list(zip(old, new, strict=True))
            if op == "update":
                yield "new", new


class Grouping:
    """It is shown every page with `learn`, and can then `split` each."""

    def __init__(self, amounts: Amounts) -> None:
        self._amounts = amounts
        self._kinds: dict[Any, Kind] = {}
        self._values: dict[Kind, dict[tuple[str, str], set[Hashable]]] = defaultdict(dict)

    def learn(self, changes: Sequence[JsonObject]) -> None:
        for kind, places in self._by_kind(changes).items():
            for column in self._columns(kind, [changes[place] for place in places]):
                for name, traits in column.traits(kind.op):
                    seen = self._values[kind].setdefault((column.name, name), set())
                    if len(seen) <= _MAX_VALUES:
                        seen.update(traits)

    def split(
        self, changes: Sequence[JsonObject], marks: Sequence[Hashable]
    ) -> Iterator[tuple[Kind, list[int], list[Column], dict[tuple[Any, ...], list[int]]]]:
        """For each kind: its places in the page, its columns, and its rows' indexes by group.

        A group's key starts with the mark that its changes have.
        """
        for kind, places in self._by_kind(changes).items():
            columns = self._columns(kind, [changes[place] for place in places])
            chosen = self._splitting(kind)
            traits = [
                dict(column.traits(kind.op))[chosen[column.name]]
                for column in columns
                if column.name in chosen
            ]
            groups: dict[tuple[Any, ...], list[int]] = defaultdict(list)
            keys = zip([marks[place] for place in places], *traits, strict=True)
            for index, key in enumerate(keys):
                groups[key].append(index)
            yield kind, places, columns, groups

    def _splitting(self, kind: Kind) -> dict[str, str]:
        """Return the columns that split a kind, each with the trait by which it does."""
        chosen: dict[str, str] = {}
        groups = 1
        for (column, trait), seen in self._values[kind].items():
            fits = 1 < len(seen) <= _MAX_VALUES and groups * len(seen) <= _MAX_SPLITS
            if fits and column not in chosen and len(chosen) < _MAX_SPLITTING_COLUMNS:
                chosen[column] = trait
                groups *= len(seen)
        return chosen

    def _by_kind(self, changes: Sequence[JsonObject]) -> dict[Kind, list[int]]:
        found: dict[Any, list[int]] = defaultdict(list)
        for place, change in enumerate(changes):
            columns = tuple(change.get("after") or change.get("before") or ())
            about = change["action"], change["op"], change["table"]
            found[*about, columns, tuple(change.get("hidden", ())), "cause" in change].append(place)
        by_kind: dict[Kind, list[int]] = defaultdict(list)
        for fields, places in found.items():
            if fields not in self._kinds:
                kind = Kind(*fields)
                is_full = len(self._kinds) >= _MAX_KINDS
                self._kinds[fields] = kind._replace(columns=()) if is_full else kind
            by_kind[self._kinds[fields]] += places
        return by_kind

    def _columns(self, kind: Kind, changes: Sequence[JsonObject]) -> list[Column]:
        amounts = self._amounts.get(kind.table, ())
        return [Column(name, changes, name in amounts) for name in kind.columns]


def _numbers(values: Sequence[Any]) -> list[Decimal | None]:
    """A null, a masked value or SQLite's text in a column of numbers gives None."""
    return [None if value is None else _number(value) for value in values]


def _number(value: Any) -> Decimal | None:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def _direction(old: Decimal | None, new: Decimal | None) -> str:
    if old is None or new is None:
        return "emptied" if new is None else "filled"
    if new <= 0 < old:
        return "no longer positive"
    return "up" if new > old else "down"


def _hashable(values: Sequence[Any]) -> list[Hashable]:
    return [repr(value) if isinstance(value, dict | list) else value for value in values]
