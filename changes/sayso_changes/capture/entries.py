"""Entries: all that one action did to one row, netted from the feed's writes."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from sayso_changes.drivers.capture import Write, Writer
from sayso_changes.drivers.cells import Concealed, Digest, same
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.structure import Link
from sayso_changes.tables.stored import Image, Key
from sayso_core.review.changes import Op

Source = Literal["action", "cascade", "trigger"]
RowName = str | list[object]


@dataclass(eq=False, slots=True)
class TrackedRow:
    """One row, followed through a whole batch."""

    shape: Shape
    # This is the same in every pass: an existing row's key, or where the batch created the row.
    name: RowName
    original: Image | None  # This is how the batch found it.
    latest: Image | None = None
    users: list[str] = field(default_factory=list)  # These actions need it to stay as it is.


@dataclass(eq=False, slots=True)
class Entry:
    shape: Shape
    writes: list[Write]
    position: int  # This is where its last write stands in the feed.
    before: Image | None = None
    after: Image | None = None
    changed: list[str] = field(default_factory=list)  # A create or delete changes every column.
    writer: Writer = Writer.CASCADE_OR_TRIGGER
    source: Source = "trigger"
    cause: "Entry | None" = None
    link: Link | None = None  # A cascade came along this foreign key.
    action: str = ""
    row: TrackedRow | None = None  # This is None if the row has no key that can be read.
    counted: bool = False  # The review shows it only as a count.
    withheld: bool = False  # Row security hides it from Sayso.
    id: str = ""

    @property
    def op(self) -> Op:
        return "create" if self.before is None else "delete" if self.after is None else "update"

    @property
    def first(self) -> Image:
        return self.before or self.after or {}

    @property
    def root(self) -> "Entry":
        """The entry whose cascades reached this one, or else this one."""
        entry = self
        while entry.source == "cascade" and entry.cause:
            entry = entry.cause
        return entry

    @property
    def by_trigger(self) -> bool:
        return self.root.source == "trigger"

    @property
    def appended(self) -> bool:
        """Whether a trigger added the row, as to a log."""
        return self.before is None and self.by_trigger

    @property
    def concealed(self) -> bool:
        return is_concealed(self.first)

    @property
    def given(self) -> frozenset[str] | None:
        """The columns that one of Sayso's own statements gave a value, if one wrote this row."""
        return next((write.given for write in self.writes if write.given is not None), None)


def is_concealed(image: Image) -> bool:
    return Concealed in map(type, image.values())


def values_of(image: Image | None, names: Iterable[str]) -> Key:
    return tuple(image[name] for name in names) if image else ()


def net(writes: list[Write]) -> list[Entry]:
    """Return one entry for each row that ends up different."""
    if len({write.shape.id for write in writes}) == len(writes):  # No row is written twice.
        entries = [Entry(write.shape, [write], position) for position, write in enumerate(writes)]
    else:
        entries = _join_by_key(_chain_versions(writes))
    for entry in entries:
        _sum_up(entry)
    return [entry for entry in entries if entry.changed]


def _chain_versions(writes: list[Write]) -> list[Entry]:
    """Triggers do not fire in the order of the writes, so each write is linked by its versions."""
    entries: list[Entry] = []
    starting: dict[Hashable, Entry] = {}
    ending: dict[Hashable, Entry] = {}
    for position, write in enumerate(writes):
        chained = not is_concealed(write.old or write.new or {})
        old = write.old_version if write.old and chained else None
        new = write.new_version if write.new and chained else None
        if entry := ending.pop(old, None):
            entry.writes.append(write)
            entry.position = position
        else:
            entries.append(entry := Entry(write.shape, [write], position))
            if old:
                starting[old] = entry
        if (later := starting.get(new)) and later is not entry and later.writes:
            del starting[new]
            last = later.writes[-1]
            entry.writes += later.writes
            later.writes, new = [], last.new_version if last.new else None
        if new:
            ending[new] = entry
    return [entry for entry in entries if entry.writes]


def _join_by_key(entries: list[Entry]) -> list[Entry]:
    """A row that is deleted and inserted again is one row. So is one written without versions."""
    joined: list[Entry] = []
    deleted: dict[tuple[str, Key], Entry] = {}
    present: dict[tuple[str, Key], Entry] = {}
    for entry in entries:
        shape, first, last = entry.shape, entry.writes[0], entry.writes[-1]
        if not shape.key or is_concealed(first.old or first.new or {}):
            joined.append(entry)
            continue
        place = shape.id, shape.key_of(first.old or first.new or {})
        if first.old is None:
            earlier = deleted.pop(place, None)
        else:
            earlier = None if first.old_version else present.pop(place, None)
        if earlier:
            earlier.writes += entry.writes
            earlier.position = entry.position
        else:
            joined.append(entry)
        ends = deleted if last.new is None else present
        ends[shape.id, shape.key_of(last.new or last.old or {})] = earlier or entry
    return joined


def _sum_up(entry: Entry) -> None:
    writes = entry.writes
    before, after = writes[0].old, writes[-1].new
    if len(writes) > 1:
        before = before and _filled(before, [write.old for write in writes])
        after = after and _filled(after, [write.new for write in writes])
    entry.before, entry.after = before, after
    entry.writer = min(write.writer for write in writes)
    if before and after:
        entry.changed = [
            name
            for name, value in after.items()
            if value != before[name] and not same(value, before[name])
        ]
    elif before or after:
        entry.changed = list(entry.shape.fields)


def _filled(image: Image, versions: list[Image | None]) -> Image:
    """One write may hold whole a large value that another holds as a digest."""
    image = dict(image)
    for name, value in image.items():
        if type(value) is Digest:
            wholes = (v[name] for v in versions if v and type(v[name]) is not Digest)
            image[name] = next((whole for whole in wholes if same(value, whole)), value)
    return image
