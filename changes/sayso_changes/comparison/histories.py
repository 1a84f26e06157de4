"""Telling a row that records what became of a running total from one that makes use of it."""

from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from typing import Any

from sayso_changes.capture.entries import Entry, values_of
from sayso_changes.capture.keys import foreign_keys
from sayso_changes.capture.tokens import TOKEN, normal, text_of
from sayso_changes.comparison.marks import difference
from sayso_changes.exposure.names import HISTORY_TABLE, words
from sayso_changes.schema.snapshot import Schema


def is_history(schema: Schema, entry: Entry, source: Entry, totals: Iterable[str]) -> bool:
    """Return whether `entry` is a history, audit or ledger row of the row that holds `totals`.

    A payout can hold the row's key and its total too, so those two alone are not enough.
    """
    if not (entry.appended and source.before and source.after):
        return False
    texts = _content(schema, entry, source)
    held, key = _tokens(texts), values_of(source.after, source.shape.key)

    def holds(*values: Any) -> bool:
        wanted = _texts(values)
        worded = (text for text in wanted if not TOKEN.search(text))
        return _tokens(wanted) <= held and all(any(w in text for text in texts) for w in worded)

    moves = [
        (write.old[name], write.new[name], str(moved))
        for name in totals
        for write in source.writes
        if write.old and write.new
        if (moved := difference(source.shape.fields[name], write.old[name], write.new[name]))
    ]
    # A zero stands in many rows by chance, so it counts only beside the key.
    if any(holds(old, new) and _tokens(_texts([old, new]))["0"] == 0 for old, new, _ in moves):
        return True
    if not holds(*key):
        return False
    if HISTORY_TABLE.search(words(entry.shape.relation.name)):
        return True
    if any(holds(*key, *two) for move in moves for two in combinations(move, 2)):
        return True
    # A copy of the whole row has the row's columns, or is one document.
    names = source.shape.fields.keys()
    wholes = (_tokens(_texts(image.values())) for image in (source.before, source.after))
    in_one_value = any(whole <= _tokens([text]) for whole in wholes for text in texts)
    return in_one_value or names - {*source.shape.key} <= entry.shape.fields.keys()


def _content(schema: Schema, entry: Entry, source: Entry) -> list[str]:
    """The row's own number, and its references to other tables, say nothing about the source."""
    shape, references = entry.shape, foreign_keys(schema, entry.shape.id)
    others = {name for name, (parent, _) in references.items() if parent != source.shape.id}
    others.difference_update(foreign_keys(schema, source.shape.id).keys() & {*source.shape.key})
    others.update(name for name in shape.key if shape.fields[name].default)
    return _texts(value for name, value in entry.first.items() if name not in others)


def _texts(values: Iterable[Any]) -> list[str]:
    return list(filter(None, map(text_of, values)))


def _tokens(texts: Iterable[str]) -> Counter[str]:
    return Counter(normal(token) for text in texts for token in TOKEN.finditer(text))
