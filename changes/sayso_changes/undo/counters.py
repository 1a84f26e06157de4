"""Finding the counters that gave a batch a number, as for an invoice."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from sayso_changes.capture.entries import Entry
from sayso_changes.capture.keys import foreign_keys
from sayso_changes.capture.outcome import Outcome
from sayso_changes.capture.tokens import TOKEN, normal, text_of, whole_token
from sayso_changes.comparison.marks import difference
from sayso_changes.schema.snapshot import Schema


class Counters:
    """A counter goes up in steps of one, and its value is copied into the batch's own row."""

    def __init__(self, schema: Schema, outcome: Outcome) -> None:
        self._schema, self._outcome = schema, outcome

    def among(self, entry: Entry, totals: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in totals if self._is_counter(entry, name))

    def _is_counter(self, entry: Entry, name: str) -> bool:
        pairs = ((w.old[name], w.new[name]) for w in entry.writes if w.old and w.new)
        moves = [(old, new) for old, new in pairs if old != new]
        if {difference(entry.shape.fields[name], *move) for move in moves} != {1}:
            return False
        # A counter holds either the last number that was issued or the next one.
        return any(all(map(self._is_copied, side)) for side in zip(*moves, strict=True))

    def _is_copied(self, value: object) -> bool:
        """A key that the database drew, or a zero, can equal the counter only by chance."""
        token = whole_token(str(value))
        number = normal(token) if token else "0"
        places, feed = self._own_numbers.get(number, ()), self._outcome.feed
        return number != "0" and any(
            not feed.was_drawn(entry.shape, name, (entry.after or {})[name])
            for entry, name in places
        )

    @cached_property
    def _own_numbers(self) -> dict[str, list[tuple[Entry, str]]]:
        found = defaultdict(list)
        for entry in self._outcome.entries:
            if entry.after and not entry.by_trigger:
                for name in entry.changed - foreign_keys(self._schema, entry.shape.id).keys():
                    for token in TOKEN.finditer(text_of(entry.after[name]) or ""):
                        found[normal(token)].append((entry, name))
        return found
