"""Collecting one action's writes from the feed, and from Sayso's own statements."""

from collections.abc import Sequence

from sayso_changes.drivers.capture import Feed, Write, Writer
from sayso_changes.schema.snapshot import Schema
from sayso_changes.tables.stored import Key


class Recorder:
    def __init__(self, schema: Schema, feed: Feed | None) -> None:
        """With no feed, nothing but Sayso's own statements can write."""
        self._schema, self.feed = schema, feed
        self.writes: list[Write] = []

    def after_statement(self, own: Sequence[Write]) -> None:
        """Sayso has run a statement, and `own` is what it read and got back of its rows."""
        reported = self.feed.take() if self.feed else []
        root = self._root(own[0]) if own else None
        if any(self._root(write) == root for write in reported):
            own = self._find(own, reported)
        else:  # The table has no capture trigger, and needs none if nothing else writes to it.
            reported = [*own, *reported]
        mine = set(own)
        for write in reported:
            write.writer = Writer.STATEMENT if write in mine else Writer.CASCADE_OR_TRIGGER
        self._add(reported)

    def after_app_code(self, *, finishing: bool) -> None:
        assert self.feed
        self._add(self.feed.take(finishing=finishing))

    def _root(self, write: Write) -> str:
        return self._schema.lineage(write.shape.id)[-1]

    def _find(self, own: Sequence[Write], reported: list[Write]) -> list[Write]:
        """Return the feed's report of each of a statement's own writes."""
        shape, root = own[0].shape, self._root(own[0])
        by_key: dict[tuple[Key, bool], Write] = {}
        for each in sorted(reported, key=lambda each: each.writer):
            if self._root(each) == root:
                by_key.setdefault((shape.key_of(each.old or each.new or {}), not each.old), each)
        found, absorbed = [], set()
        for mine in own:
            if write := by_key.get((shape.key_of(mine.old or mine.new or {}), not mine.old)):
                # A row that moves to another partition is reported as a delete and an insert.
                moved = mine.new and not write.new and by_key.get((shape.key_of(mine.new), True))
                if moved:
                    write.new, write.new_version = moved.new, moved.new_version
                    absorbed.add(moved)
                if write.shape is not shape:  # The row is in a table that inherits from this one.
                    write.shape, write.old, write.new = shape, mine.old, mine.new
                write.given = mine.given
                found.append(write)
        reported[:] = [each for each in reported if each not in absorbed]
        return found

    def _add(self, writes: list[Write]) -> None:
        """A row's triggers fire right after it is reported, so the order tells their origin."""
        origin = next((w for w in writes if w.writer != Writer.CASCADE_OR_TRIGGER), None)
        for write in writes:
            if write.writer == Writer.CASCADE_OR_TRIGGER:
                write.origin = origin
            else:
                origin = write
        self.writes += writes
