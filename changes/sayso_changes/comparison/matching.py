"""Whether the values that a commit wrote are those that its pins allow."""

import re
from collections.abc import Collection
from decimal import Decimal
from typing import Any

from sayso_changes.capture.clock import Clock
from sayso_changes.capture.entries import Entry
from sayso_changes.capture.outcome import Outcome
from sayso_changes.capture.tokens import TOKEN, in_utc, normal, text_of, whole_token
from sayso_changes.comparison.fingerprints import Fingerprints
from sayso_changes.comparison.marks import difference, sign
from sayso_changes.comparison.origins import spellings, values_at
from sayso_changes.comparison.pins import BETWEEN_HOLES, ChangePin, Pins
from sayso_changes.drivers.cells import Concealed
from sayso_changes.schema.structure import Field
from sayso_core.lazy import lazy


class Matcher:
    def __init__(
        self, pins: Pins, outcome: Outcome, fingerprints: Fingerprints, left_out: Collection[str]
    ) -> None:
        """`left_out` holds the ids of the changes that were not approved."""
        self._pins, self._outcome, self._fingerprints = pins, outcome, fingerprints
        self._left_out = left_out
        self.paired: dict[str, Entry] = {}  # This is the commit's entry for each pinned change.
        self.picked: dict[str, str] = {}  # Each value that was picked anew, with its table.
        self._copies: dict[tuple[Entry | None, str], tuple[set[str], list[str]]] = {}

    def differing(self, pinned: ChangePin, entry: Entry) -> list[str]:
        """Return the columns in which an entry departs from a pinned change."""
        columns = pinned["columns"].items()
        found = [name for name, (old, new) in columns if not self._holds(entry, name, old, new)]
        if entry.after:
            unpinned = [name for name in entry.changed if name not in pinned["columns"]]
            found += [name for name in unpinned if not self.may_change_unseen(entry, name)]
        return found

    def _holds(self, entry: Entry, name: str, old: str | None, new: Any) -> bool:
        if (field := entry.shape.fields.get(name)) is None:
            return False
        if old and old != self._fingerprints.stored(field, entry.first[name]):
            return False
        return new is None or self._allows(new, entry, field)

    def may_change_unseen(self, entry: Entry, name: str) -> bool:
        """A stamp can have equalled the value that it replaced, so that no change was shown."""
        if not (entry.before and entry.after):
            return False
        if name in entry.shape.generated or (name in entry.shape.ignored and entry.by_trigger):
            return True
        old, new = (text_of(image[name]) or "" for image in (entry.before, entry.after))
        # The old stamp was made at the rehearsal's time, or by an earlier action of this commit.
        return any(
            clock.shows(whole_token(old)) and self._time_follows(old, whole_token(new), clock)
            for clock in filter(None, (self._then, self._outcome.clock))
        )

    @lazy
    def _then(self) -> Clock | None:
        return Clock(**self._pins["clock"]) if "clock" in self._pins else None

    def _allows(self, pinned: Any, entry: Entry, field: Field) -> bool:
        assert entry.after
        value = entry.after[field.name]
        if isinstance(pinned, str):
            if pinned == self._fingerprints.written(field, value):
                return True
            # A worker on a Unix socket has no address or port to record.
            absent = self._pins.get("absent_facts", ())
            empty = (self._fingerprints.written(field, each) for each in (None, ""))
            return pinned in empty and any(
                value in spellings(fact, self._outcome.surroundings.facts) for fact in absent
            )
        match pinned:
            case ["total", shown_sign, shares]:
                approved = [
                    Decimal(n) for cause, n in shares.items() if cause not in self._left_out
                ]
                moved = difference(field, entry.first[field.name], value)
                return moved == sum(approved) and sign(value) == shown_sign
            case ["coarse", fingerprint]:
                coarse = value.coarse if type(value) is Concealed else ""
                return bool(fingerprint == self._fingerprints.text(coarse))
            case ["pattern", fingerprint, holes]:
                return self._fits(entry, value, fingerprint, holes)
        if text := text_of(value):
            self.picked[text] = entry.shape.name
        return bool(pinned == ["any"])

    def _fits(self, entry: Entry, value: Any, fingerprint: str, holes: list[Any]) -> bool:
        text = in_utc(text_of(value) or "")
        between, start = [], 0
        for gap, kind, origins, detail in holes:
            between.append(text[start : start + gap])
            if (end := self._end_of_hole(text, start + gap, kind, origins, detail)) is None:
                return False
            if kind == "fresh":
                self.picked[text[start + gap : end]] = entry.shape.name
            start = end
        between.append(text[start:])
        return fingerprint == self._fingerprints.text(BETWEEN_HOLES.join(between))

    def _end_of_hole(
        self, text: str, start: int, kind: str, origins: list[Any], detail: Any
    ) -> int | None:
        token = TOKEN.match(text, start)
        if token and (
            kind == "fresh" or (kind == "time" and self._time_follows(detail, token, self._then))
        ):
            return token.end()
        for id, name in origins:
            if id is None or id in self.paired:
                end = self._end_of_copy(text, start, self.paired[id] if id else None, name)
                if end is not None:
                    return end
        if kind == "copy" and detail:
            length, fingerprint = detail
            if fingerprint == self._fingerprints.text(text[start : start + length]):
                return int(start + length)
        return None

    def _end_of_copy(self, text: str, start: int, entry: Entry | None, name: str) -> int | None:
        tokens, texts = self._copies_of(entry, name)
        quote = int(text.startswith('"', start))  # In JSON, a time may stand where null stood.
        if (token := TOKEN.match(text, start + quote)) and normal(token) in tokens:
            return token.end() + quote
        if copy := next((each for each in texts if text.startswith(each, start)), None):
            return start + len(copy)
        lacks_fact = entry is None and not (text or tokens or texts)
        return start if lacks_fact else None

    def _copies_of(self, entry: Entry | None, name: str) -> tuple[set[str], list[str]]:
        """Return what a copy of this origin can be now: as a token, and as other text."""
        if (entry, name) not in self._copies:
            values = (
                values_at(entry, name)
                if entry
                else spellings(name, self._outcome.surroundings.facts)
            )
            texts = {text: whole_token(text) for text in filter(None, map(text_of, values))}
            others = (in_utc(text) for text, token in texts.items() if not token)
            self._copies[entry, name] = (
                {normal(token) for token in texts.values() if token},
                sorted(others, key=len, reverse=True),
            )
        return self._copies[entry, name]

    def _time_follows(
        self, rehearsed: str, token: re.Match[str] | None, earlier: Clock | None
    ) -> bool:
        clock, old = self._outcome.clock, TOKEN.match(rehearsed)
        then, now = earlier and old and earlier.read(old), token and clock.read(token)
        return bool(earlier and then and now and clock.continues(earlier, then, now))
