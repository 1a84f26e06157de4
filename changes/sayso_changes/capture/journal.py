"""One action's writes: each row is read before a statement touches it, and again afterwards."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from sayso_changes.capture.counters import Counts, PostgresCounter, SqliteCounter, WriteCounter
from sayso_changes.capture.entries import EXPRESSION, Entry, Reached
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.structure import Link
from sayso_changes.tables.rows import Overflow, Rows, Seen, chunks
from sayso_changes.tables.stored import Image, Key
from sayso_core.errors import Code, SaysoError


class Journal:
    def __init__(
        self,
        rows: Rows,
        action: str,
        sight: Callable[[Shape, Image, bool], None] = lambda *_: None,
        *,
        limited: bool = True,
    ) -> None:
        self.rows, self.action = rows, action
        self.entries: list[Entry] = []
        self.counter: WriteCounter | None = None
        self.unseen: Counts = Counter()
        self._sight, self._limited = sight, limited
        self._current: dict[tuple[str, Key], Entry] = {}
        self._watched: set[tuple[str, Key]] = set()
        self._explained: Counts = Counter()
        self._spent: Counter[str] = Counter()

    def count_unseen(self) -> None:
        if self.counter is None:
            counter = PostgresCounter if self.rows.schema.postgres else SqliteCounter
            self.counter = counter(self.rows)

    def prepare(self, shape: Shape) -> None:
        """Call before any write to this table."""
        schema = self.rows.schema
        if self._limited and not schema.triggered.isdisjoint(schema.reach(shape.id)):
            self.count_unseen()
        if self.counter:
            self.counter.expect(shape.id)

    def room(self, shape: Shape) -> int | None:
        """How many rows one statement may match."""
        return shape.options.max_rows if self._limited else None

    def unlimit(self) -> None:
        self.count_unseen()
        self._limited = False

    def too_many(self, shape: Shape, count: int, *, cascades: bool = False) -> SaysoError:
        rows = f"at least {count} rows, cascades included" if cascades else f"{count} rows"
        return SaysoError(
            Code.TOO_MANY_ROWS,
            f"{self.action} would change {rows}, and the limit for {shape.name} is "
            f"{shape.options.max_rows}. Narrow the request, or raise max_rows.",
        )

    def out_of_scope(self, verb: str, shape: Shape) -> SaysoError:
        what = f"{verb} a row of {shape.name} outside the requester's scope"
        return SaysoError(Code.DENIED, f"{self.action} would {what}.")

    def _spend(self, root: Shape, *, cascades: bool = False, count: int = 1) -> None:
        self._spent[root.id] += count
        if self._limited and self._spent[root.id] > root.options.max_rows:
            raise self.too_many(root, self._spent[root.id], cascades=cascades)

    def _entry(self, shape: Shape, row: Seen, key: Key, cause: Entry | None = None) -> Entry:
        counted = cause is not None and not (shape.exposure and shape.key)
        entry = self._current.get((shape.id, key))
        if entry is None:
            entry = Entry(shape, key, row.image, row.image, row.in_scope, cause=cause)
            entry.counted = counted
            self._add(entry)
        elif cause is None and entry.counted:
            entry.counted, entry.cause = False, None  # now the action's own write, so it is shown
        if entry.before and entry.was_in_scope:
            self._sight(shape, entry.before, counted)
        entry.unread = bool(shape.key)
        return entry

    def _add(self, entry: Entry) -> None:
        self.entries.append(entry)
        self._current[entry.shape.id, entry.key] = entry
        self._watched.add((entry.shape.id, entry.key))

    def approach(
        self, shape: Shape, found: Sequence[Seen], assigned: Mapping[str, Any] | None
    ) -> list[Reached]:
        """Note rows that are about to be updated, or deleted if nothing is assigned."""
        known = len(self.entries)
        reached = []
        for row in found:
            entry = self._entry(shape, row, shape.key_of(row.image))
            entry.assigned.update(assigned or {})
            entry.follows = False
            reached.append(Reached(entry, row.image, assigned is None, assigned or ()))
        self._spend(shape, count=len(self.entries) - known)
        return self._with_cascades(shape, reached)

    def _with_cascades(self, root: Shape, direct: list[Reached]) -> list[Reached]:
        reached = list(direct)
        visits: dict[Entry, set[Link | None]] = {row.entry: set() for row in direct}
        deleted = {row.entry for row in direct if row.deleted}
        waves = deque([direct] if direct else [])
        while waves:
            wave = waves.popleft()
            for link in self.rows.schema.incoming.get(wave[0].entry.shape.id, ()):
                reaction = link.on_delete if wave[0].deleted else link.on_update
                touched = wave[0].deleted or not set(link.referred).isdisjoint(wave[0].columns)
                if reaction == "refuse" or not touched:
                    continue
                deletes = wave[0].deleted and reaction == "cascade"
                children = []
                for entry, image, parent in self._children(root, link, wave):
                    if entry in deleted or link in visits.setdefault(entry, set()):
                        continue
                    visits[entry].add(link)
                    if deletes:
                        deleted.add(entry)
                    else:
                        entry.follows = reaction == "cascade" and (
                            entry.follows or not entry.assigned
                        )
                        entry.assigned.update(dict.fromkeys(link.columns, EXPRESSION))
                    children.append(Reached(entry, image, deletes, link.columns, link, parent))
                if children:
                    reached += children
                    waves.append(children)
        return reached

    def _children(
        self, root: Shape, link: Link, wave: list[Reached]
    ) -> Iterable[tuple[Entry, Image, Reached]]:
        shape = self.rows.shape(link.child)
        if self._limited and not shape.postgres:
            # SQLite's loose types can match a child that a query does not, so count as well.
            self.count_unseen()
            self.prepare(root)
        parents = {tuple(row.image[name] for name in link.referred): row for row in wave}
        for chunk in chunks([values for values in parents if None not in values]):
            try:
                where = [shape.among(link.columns, chunk, link.collations)]
                found = self.rows.matching(shape, where, most=self.room(root))
            except Overflow as overflow:
                count = self._spent[root.id] + overflow.count
                raise self.too_many(root, count, cascades=True) from None
            known, copies = len(self.entries), Counter[Key]()
            for row in found:
                values = tuple(row.image[name] for name in link.columns)
                parent = parents.get(values) or self._parent(link, wave, values)
                if not (key := shape.key_of(row.image)):
                    whole = tuple(row.image.values())
                    copies[whole] += 1
                    key = (*whole, copies[whole])
                yield self._entry(shape, row, key, parent.entry), row.image, parent
            self._spend(root, cascades=True, count=len(self.entries) - known)

    def _parent(self, link: Link, wave: list[Reached], values: Key) -> Reached:
        """Under a collation or another type, equal values can be spelled differently."""
        shape = wave[0].entry.shape
        found = self.rows.matching(shape, [shape.among(link.referred, [values])])
        keys = {shape.key_of(row.image) for row in found}
        return next((row for row in wave if row.entry.key in keys), wave[0])

    def written(self, reached: list[Reached], returned: Sequence[Image] = ()) -> None:
        """The statement ran. `returned` holds new rows, or at least their keys if those changed."""
        self._pair([row for row in reached if row.parent is None], returned)
        for row in reached:
            entry, shape = row.entry, row.entry.shape
            self._explained[shape.id, "delete" if row.deleted else "update"] += 1
            if row.link and row.parent and not row.deleted:
                for own, theirs in zip(row.link.columns, row.link.referred, strict=True):
                    if theirs in row.parent.moved and row.link.on_update == "cascade":
                        row.moved[own] = row.parent.moved[theirs]
            if not shape.key:
                blanked = dict.fromkeys(row.columns) | row.moved
                entry.after = None if row.deleted else row.image | blanked
            elif row.deleted and not self.counter:
                entry.after, entry.unread = None, False
            elif row.moved:
                self._rekey(entry, row.moved)
                if not (row.parent or self.counter or shape.scoped or len(reached) > len(returned)):
                    entry.after, entry.unread = row.moved, len(row.moved) < len(shape.fields)

    def _pair(self, direct: list[Reached], returned: Sequence[Image]) -> None:
        if len(direct) == len(returned) == 1:
            direct[0].moved = returned[0]
        elif direct and returned:
            shape = direct[0].entry.shape
            steady = [name for name in shape.key if name not in direct[0].columns]
            images = {tuple(image[name] for name in steady): image for image in returned}
            if len(images) < len(returned):
                raise SaysoError(
                    Code.ACTION_FAILED,
                    f"{self.action} changes the keys of several rows of {shape.name} in one "
                    "statement, which cannot be previewed. Change one row at a time.",
                )
            for row in direct:
                row.moved = images.get(tuple(row.image[name] for name in steady), {})

    def _rekey(self, entry: Entry, moved: Image) -> None:
        shape = entry.shape
        key = tuple(moved.get(name, old) for name, old in zip(shape.key, entry.key, strict=True))
        if key != entry.key:
            self._current.pop((shape.id, entry.key), None)
            entry.key = key
            self._current[shape.id, key] = entry
            self._watched.add((shape.id, key))

    def created(self, shape: Shape, image: Image, assigned: Mapping[str, Any]) -> Entry:
        """A row was inserted. `image` holds at least its key."""
        key = shape.key_of(image)
        self._explained[shape.id, "create"] += 1
        if (entry := self._current.get((shape.id, key))) is None or not shape.key:
            entry = Entry(shape, key, None, None)
            self._add(entry)
            self._spend(shape)
        entry.after, entry.counted, entry.cause = image, False, None
        entry.assigned.update(assigned)
        partial = len(image) < len(shape.fields)
        entry.unread = bool(shape.key and (partial or self.counter or shape.scoped))
        return entry

    def settle_counts(self) -> Counts:
        if self.counter:
            self.unseen += self.counter.unseen(self._explained, self._watched)
        self._explained = Counter()
        return self.unseen

    def mark(self) -> Callable[[], None]:
        """A savepoint begins. Call the result once it has been rolled back."""
        unseen, spent = Counter(self.settle_counts()), Counter(self._spent)
        current, watched = dict(self._current), set(self._watched)
        states = [(entry, entry.key, dict(entry.assigned)) for entry in self.entries]

        def rewind() -> None:
            self.settle_counts()  # PostgreSQL goes on counting what was rolled back
            self.unseen, self._spent, self._current, self._watched = unseen, spent, current, watched
            del self.entries[len(states) :]
            for entry, key, assigned in states:
                entry.key, entry.assigned = key, assigned

        return rewind

    def finish(self) -> list[Entry]:
        """The rows that the action changed, once each is known to be in the requester's scope."""
        unread = defaultdict(list)
        for entry in self.entries:
            if entry.unread:
                unread[entry.shape].append(entry)
        escaped = set()
        for shape, entries in unread.items():
            found = self.rows.by_key(shape, [entry.key for entry in entries], lock=False)
            for entry in entries:
                row = (
                    found.get(entry.key)
                    if self._current.get((shape.id, entry.key)) is entry
                    else None
                )
                entry.after, entry.unread = row.image if row else None, False
                if row and not row.in_scope:
                    escaped.add(entry)
        changed = [entry for entry in self.entries if entry.before != entry.after]
        for entry in changed:
            if not entry.was_in_scope or entry in escaped:
                raise self.out_of_scope("put" if entry.was_in_scope else "change", entry.shape)
        self.rows.check_references(self.action, [(e.shape, e.before, e.after) for e in changed])
        self.settle_counts()
        if self.counter:
            self.counter.close()
        return changed
