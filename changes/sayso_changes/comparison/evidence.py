"""What there is to go by in telling a picked value from a chosen one."""

import re
from typing import Any

from sayso_changes.capture.entries import Entry
from sayso_changes.capture.keys import foreign_keys
from sayso_changes.capture.outcome import Outcome
from sayso_changes.capture.tokens import TOKEN, normal, text_of
from sayso_changes.drivers.cells import same
from sayso_changes.schema.snapshot import Schema
from sayso_core.lazy import lazy


class Evidence:
    def __init__(
        self,
        schema: Schema,
        outcome: Outcome,
        stated: str,
        *,
        keys_repeat: bool,
        repeat: Outcome | None = None,
    ) -> None:
        """`stated` holds the arguments as text. `repeat` is a second rehearsal, if one was run."""
        self.schema, self.outcome, self._stated = schema, outcome, stated
        self.keys_repeat = keys_repeat
        self.in_doubt = False  # A second rehearsal would tell more.
        self._twins = _twins(outcome, repeat) if repeat else None
        self._aligned: tuple[Any, dict[int, re.Match[str]]] = None, {}

    def has_default(self, entry: Entry, name: str) -> bool:
        """Return whether a function gives the column its value when a statement does not."""
        shape = entry.shape
        if (shape.id, name) in self.outcome.defaulted:
            return True
        if entry.before:
            column = shape.columns.get(name) if shape.exposure else None
            return column is not None and column.onupdate is not None
        return shape.fields[name].default == "generated" and not shape.fields[name].computed

    def foreign_keys(self, entry: Entry) -> dict[str, tuple[str, str]]:
        return foreign_keys(self.schema, entry.shape.id)

    def twin_value(self, entry: Entry, name: str) -> Any:
        """Return the column's value in the second rehearsal.

        Until there is one, it is as in the first.
        """
        if self._twins is None:
            self.in_doubt = True
        twin = self._twins.get(entry, entry) if self._twins else entry
        return (twin.after or entry.after or {})[name]

    def moves(self, entry: Entry, name: str) -> bool:
        return not same(self.twin_value(entry, name), (entry.after or {})[name])

    def twin_token(self, entry: Entry, name: str, token: re.Match[str]) -> re.Match[str] | None:
        text = text_of(self.twin_value(entry, name)) or ""
        if text == token.string:
            return token
        if self._aligned[0] != (entry, name):
            pairs = zip(TOKEN.finditer(token.string), TOKEN.finditer(text), strict=False)
            self._aligned = (entry, name), {own.start(): twin for own, twin in pairs}
        return self._aligned[1].get(token.start())

    @lazy
    def known(self) -> set[str]:
        """The tokens that the batch was given or found in place, which it cannot have picked."""
        texts = [self._stated]
        for entry in self.outcome.entries:
            found = entry.row.original if entry.row else entry.before
            texts += filter(None, map(text_of, (found or {}).values()))
        texts += (str(value) for _, _, image in self.outcome.refs for value in image.values())
        return {
            normal(token)
            for text in texts
            if len(text) >= 8
            for token in TOKEN.finditer(text)
            if len(token[0]) >= 8
        }

    def is_stated(self, value: Any) -> bool:
        return str(value) in self._stated


def _twins(outcome: Outcome, repeat: Outcome) -> dict[Entry, Entry]:
    """Return each entry of a rehearsal, with the one that stands in its place in the second."""

    def places(entries: list[Entry]) -> dict[tuple[Any, ...], list[Entry]]:
        found: dict[tuple[Any, ...], list[Entry]] = {}
        for entry in entries:
            name = repr(entry.row.name) if entry.row else None
            found.setdefault((entry.action, entry.shape.id, entry.op, name), []).append(entry)
        return found

    theirs = places(repeat.entries)
    return {
        entry: twin
        for place, own in places(outcome.entries).items()
        for entry, twin in zip(own, theirs.get(place, ()), strict=False)
    }
