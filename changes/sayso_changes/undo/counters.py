"""Finding the counters that gave a batch a number, as for an invoice."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import chain

from sayso_changes.capture.entries import Entry
from sayso_changes.capture.keys import foreign_keys
from sayso_changes.capture.outcome import Outcome
from sayso_changes.capture.tokens import TOKEN, normal, text_of, whole_token
from sayso_changes.comparison.marks import difference
from sayso_changes.exposure.names import HISTORY_TABLE, words
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Field

_NUMBER = re.compile(r"(^|_)(number|num|no|nr|ref|reference|code|serial)$")


def counter_step(field: Field, old: object, new: object) -> Decimal | None:
    """Return None unless a value went up by a whole number, as a counter does."""
    step = difference(field, old, new)
    return step if step and step > 0 and step == int(step) and not field.scale else None


class Counters:
    """A counter goes up by whole numbers, and its value is copied into another row."""

    def __init__(self, schema: Schema, outcome: Outcome, staying: Collection[Entry]) -> None:
        self._schema, self._outcome, self._staying = schema, outcome, staying

    def is_counter(self, source: Entry, name: str) -> bool:
        """A counter holds either the last number that was issued or the next one."""
        for old, new, step in _steps(source, name):
            for entry in chain(*(self._own.get(_number(each), ()) for each in (old, new))):
                # A row with both the amount and the total that it led to is a line of a ledger.
                is_line = step != 1 and entry in self._own.get(_number(new), ())
                if not (is_line and _has_amount(entry, step)):
                    return True
        return False

    def is_in_use(self, source: Entry, name: str) -> bool:
        """Return whether a total numbered a row that a trigger added, which an undo leaves."""
        return any(_number(v) in self._added for *move, _ in _steps(source, name) for v in move)

    @cached_property
    def _own(self) -> dict[str, set[Entry]]:
        found = defaultdict(set)
        for entry in self._outcome.entries:
            for number in () if entry.by_trigger else self._numbers(entry, entry.changed):
                found[number].add(entry)
        return found

    @cached_property
    def _added(self) -> set[str]:
        """Logs copy totals too, so here only a column that names its row counts."""
        return {
            number
            for entry in self._staying
            if not HISTORY_TABLE.search(words(entry.shape.relation.name))
            for number in self._numbers(entry, _naming_columns(entry.shape))
        }

    def _numbers(self, entry: Entry, names: Iterable[str]) -> Iterator[str]:
        """A key that the database drew, or a zero, can equal a counter only by chance."""
        after, feed = entry.after or {}, self._outcome.feed
        for name in (after.keys() & names) - foreign_keys(self._schema, entry.shape.id).keys():
            text = text_of(after[name])
            if text and not feed.was_drawn(entry.shape, name, after[name]):
                yield from {normal(token) for token in TOKEN.finditer(text)} - {"0"}


def _steps(source: Entry, name: str) -> list[tuple[object, object, Decimal]]:
    """Return a total's moves with their sizes, or none if they are not those of a counter."""
    field = source.shape.fields[name]
    pairs = ((w.old[name], w.new[name]) for w in source.writes if w.old and w.new)
    moves = [(old, new, counter_step(field, old, new)) for old, new in pairs if old != new]
    steps = [(old, new, step) for old, new, step in moves if step]
    return steps if len(steps) == len(moves) else []


def _has_amount(entry: Entry, step: Decimal) -> bool:
    names = entry.shape.fields if entry.given is None else entry.given
    return any(_number((entry.after or {})[name]) == _number(step) for name in names)


@lru_cache(maxsize=1024)
def _naming_columns(shape: Shape) -> list[str]:
    return [name for name in shape.fields if shape.key == (name,) or _NUMBER.search(words(name))]


def _number(value: object) -> str:
    token = whole_token(str(value))
    return normal(token) if token else ""
