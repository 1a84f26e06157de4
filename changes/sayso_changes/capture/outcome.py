"""What one pass over a batch did."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Final

from sayso_changes.capture.clock import Clock
from sayso_changes.capture.entries import Entry, RowName, TrackedRow
from sayso_changes.capture.tokens import text_of, whole_token
from sayso_changes.drivers.capture import Feed, Surroundings
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.stored import Image, Key, pack
from sayso_core.lazy import lazy
from sayso_core.review.changes import Tally

BY_COUNT: Final = "trigger or raw SQL"  # This is the source of a tally of an unwatched table.


class Outcome:
    def __init__(self, feed: Feed) -> None:
        self.feed, self.began = feed, time.time()
        self.entries: list[Entry] = []
        self.steps: list[list[Entry]] = []  # These are the same entries, action by action.
        self.rows: list[TrackedRow] = []
        self.refs: list[tuple[str, Shape, Image]] = []  # Actions were handed these rows.
        self.targets: dict[str, list[TrackedRow]] = {}  # Table actions selected these rows.
        self.filtered: dict[str, set[str]] = defaultdict(set)  # Their filters read these columns.
        # By action and column, this names the new row whose key a table action was given.
        self.references: dict[str, dict[str, RowName]] = defaultdict(dict)
        self.defaulted: set[tuple[str, str]] = set()  # A Python function filled these columns.
        self.unwatched: list[Tally] = []
        self.losses: list[str] = []  # Each says what a write or an undo leaves undone.
        self.already_so: set[str] = set()  # These actions found their values in place.
        self.overwritten: list[tuple[str, str]] = []  # Each is an action, and what it spoiled.
        self.in_scope: dict[str, set[Key]] = defaultdict(set)  # These rows have been checked.
        self._clock_so_far: Clock | None = None
        self.dirty = False  # Something besides a table action's own rows may have been written.
        self._present: dict[tuple[str, Key], TrackedRow] = {}
        self._originals: dict[tuple[str, str], TrackedRow] = {}
        self._numbers: Counter[tuple[str, str]] = Counter()
        self.created: dict[str, TrackedRow] = {}

    @lazy
    def surroundings(self) -> Surroundings:
        """This costs a query, so ask only if need be, and once the pass has ended."""
        inserted = {entry.shape.id for entry in self.entries if entry.before is None}
        return self.feed.surroundings(inserted)

    @lazy
    def clock(self) -> Clock:
        return Clock.of(self.surroundings, self.began)

    @property
    def has_clock(self) -> bool:
        return "surroundings" in vars(self)

    def is_stamp(self, value: object) -> bool:
        """Return whether a value is the present time.

        This can be asked while the pass still runs.
        """
        token = whole_token(text_of(value) or "")
        if token is None or (token.lastgroup != "time" and len(token[0]) < 10):
            return False
        if self._clock_so_far is None or not self._clock_so_far.shows(token):
            self._clock_so_far = Clock.of(self.feed.surroundings(), self.began)
        return self._clock_so_far.shows(token)

    def track(self, shape: Shape, image: Image) -> TrackedRow:
        key = shape.key_of(image)
        if (row := self._present.get((shape.id, key))) is None:
            row = TrackedRow(shape, [pack(part) for part in key], image, image)
            self._present[shape.id, key] = row
            self._originals[shape.id, repr(row.name)] = row
            self.rows.append(row)
        return row

    def named(self, shape: Shape, name: RowName) -> TrackedRow | None:
        """Return the row that another pass gave this name, if this pass has met it."""
        if isinstance(name, str):
            return self.created.get(name)
        return self._originals.get((shape.id, repr(name)))

    def hold(self, action: str, shape: Shape, images: Iterable[Image]) -> list[TrackedRow]:
        """Note rows that must not change between an action's review and its commit."""
        rows = [self.track(shape, image) for image in images]
        for row in rows:
            if action not in row.users:
                row.users.append(action)
        return rows

    def add(self, action: str, entries: list[Entry]) -> None:
        keyed = [entry for entry in entries if entry.shape.key and not entry.concealed]
        for entry in entries:
            entry.action = action
            hidden = entry.source != "action" and not entry.shape.exposure
            entry.counted = entry.counted or hidden or entry.concealed
        for entry in keyed:
            shape = entry.shape
            if entry.before:
                entry.row = self.track(shape, entry.before)
                del self._present[shape.id, shape.key_of(entry.before)]
            else:
                self._numbers[action, shape.id] += 1
                name = f"{action}/{shape.id}/{self._numbers[action, shape.id]}"
                entry.row = self.created[name] = TrackedRow(shape, name, None)
        for entry in keyed:  # Rows can swap keys, so all leave before any arrives.
            assert entry.row
            entry.row.latest = entry.after
            if entry.after:
                self._present[entry.shape.id, entry.shape.key_of(entry.after)] = entry.row
        self.entries += entries
        self.steps.append(entries)
