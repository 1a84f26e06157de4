"""Shortening the long values in a find's records, without fetching them whole."""

from collections.abc import Sequence
from typing import Any

from sayso_changes.drivers.tables import TableDriver
from sayso_changes.tables.stored import show
from sayso_changes.tables.terms import Query, Term
from sayso_core.actions.found import shortened
from sayso_core.values import JsonObject

LONGEST = 10_000  # A value of up to this many characters is shown whole.
_KEPT = 1000  # A longer text keeps this many characters.
_ROOM_FOR_NAMED = 16_000_000  # The values of columns that a find names share this many characters.
_CAN_BE_LONG = ("text", "json", "array", "bytes", "other")


class LongValues:
    def __init__(self, driver: TableDriver, query: Query, limit: int) -> None:
        self._driver = driver
        self._fields = {term.name: term.result for term in query.shown}
        self._long = {name for name, field in self._fields.items() if field.kind in _CAN_BE_LONG}
        room = _ROOM_FOR_NAMED // (limit * len(self._long)) if query.chosen and self._long else 0
        self._longest = max(LONGEST, room)
        self.shortened: dict[str, None] = {}  # The keys are the columns' names, in order.

    def fetching(self, term: Term, column: str) -> str:
        """SQL for a column's stored value and, if it can be long, for its length too."""
        field, stored = self._fields[term.name], self._driver.stored(column)
        if term.name not in self._long:
            return stored
        length = f"length({column if field.kind == 'bytes' else stored})"
        if field.app_reader:  # The app's type needs the whole value, as when it decrypts.
            return f"{stored}, {length}"
        start = f"substr({stored}, 1, {_KEPT})"
        return f"CASE WHEN {length} > {self._longest} THEN {start} ELSE {stored} END, {length}"

    def record(self, row: Sequence[Any]) -> JsonObject:
        record, values = {}, iter(row)
        for name, field in self._fields.items():
            value = next(values)
            length = next(values) if name in self._long else None
            if length is None or length <= self._longest:
                record[name] = show(field, value)
                continue
            self.shortened[name] = None
            # Part of a document cannot be parsed, so the secrets in it could not be redacted.
            start = str(show(field, value))[:_KEPT] if field.kind == "text" else ""
            record[name] = shortened(
                start, length, "bytes" if field.kind == "bytes" else "characters"
            )
        return record
