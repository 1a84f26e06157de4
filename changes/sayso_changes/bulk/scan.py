"""Scanning: rehearsing and committing one large, plain action with one page of rows in memory.

A scan's pins are a heading, and then a page of [key, before, after] for each page of rows. The
last two are fingerprints, and are equal if the action leaves the row as it is.
"""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

import orjson

from sayso_changes.bulk.folding import heading
from sayso_changes.bulk.outputs import Changed, RowPrints, ScannedInverse, ShownChanges
from sayso_changes.bulk.paged_table import Images
from sayso_changes.bulk.sources import Source
from sayso_changes.capture.scopes import out_of_scope
from sayso_changes.comparison.fingerprints import Fingerprints
from sayso_changes.comparison.reviewed import stale
from sayso_changes.drivers.capture import Write
from sayso_changes.tables.stored import Key, pack, unpack
from sayso_changes.undo.goals import mention
from sayso_core.actions.catalog import BoundCall
from sayso_core.errors import Stale
from sayso_core.review.changes import Applied, Preview, change_id
from sayso_core.review.paged import Pages
from sayso_core.review.row_keys import row_name

Pinned = dict[Key, tuple[int, str, str]]  # Each has its change's position, or 0, and its prints.


class Scan:
    def __init__(self, source: Source, call: BoundCall, fingerprints: Fingerprints) -> None:
        self._source, self._table, self._call = source, source.table, call
        self._reader, self._shape = source.table.reader, source.table.shape
        self._prints, self._shown = RowPrints(source, fingerprints), ShownChanges(source, call.id)
        fields = self._shape.fields.items()
        self._may_change = tuple(n for n, field in fields if n in source.whole or field.computed)
        self._heading = {"scanned": source.op, "columns": self._prints.columns}
        self._position = 0

    def rehearse(self) -> Preview:
        """Each page is rolled back before the next is locked, so the app never waits long."""
        source, reader = self._source, self._reader
        where, done = source.conditions(reviewed=False), 0
        held = {"rows": source.total, "tables": [self._shape.name]}
        pins = Pages([orjson.dumps(self._heading | held).decode()])
        for keys, write in source.pages(None):
            with reader.driver.rolled_back(reader.connection):
                olds = self._table.lock(keys, source.whole, where)
                news = write(olds)
                self._check_scope(list(news))
                self._check_references(olds, news)
                if reader.schema.outline.defers:
                    writes = (Write(self._shape, olds.get(key), news.get(key)) for key in keys)
                    reader.driver.check_deferred(reader.connection, writes)
            present = [key for key in keys if key in olds or key in news]
            self._shown.add(self._changed(present, olds, news))
            of = self._prints.of
            rows = [[list(map(pack, key)), of(olds.get(key)), of(news.get(key))] for key in present]
            pins.append(orjson.dumps(rows).decode())
            reader.ctx.report(done := done + len(keys), source.total)
        return Preview(changes=self._shown.done(), pins=pins, already_so=not self._position)

    def apply(self, preview: Preview | None, only: Collection[str] | None) -> Applied:
        """With no preview, policy allowed the action without a rehearsal."""
        pins: Pages | None = preview.pins if preview else None
        # If every row has its fingerprints, then the changes are those of the rehearsal.
        rehearsed = preview.changes if preview and only is None else None
        source, inverse = self._source, ScannedInverse(self._source)
        if pins is not None and not self._heading.items() <= heading(pins).items():
            raise Stale(f"The columns of {self._shape.name} have changed.")
        total = source.total if pins is None else heading(pins)["rows"]
        outside = self._no_longer_matching(pins, only)
        reviewed = None if pins is None else self._pinned(pins, only)
        moved: dict[Key, str] = {}
        written: list[list[Key]] = []
        for keys, write in source.pages(self._keys(pins, only)):
            olds = self._table.lock([k for k in keys if k not in outside], source.whole)
            pinned = next(reviewed) if reviewed else None
            if pinned is not None:
                moved |= self._moved(pinned, olds)
            if moved:  # The rest is only read, so that the new review can name every such row.
                continue
            news = write(olds)
            if pinned is not None:
                of = self._prints.of
                differing = (key for key, pin in pinned.items() if of(news.get(key)) != pin[2])
                moved |= dict.fromkeys(differing, "would now change differently")
            self._check_references(olds, news)
            changed = self._changed(keys, olds, news, pinned)
            self._shown.add(changed if rehearsed is None else ())
            inverse.add(changed)
            written.append(keys if len(news) == len(keys) else list(news))
            self._reader.ctx.report(sum(map(len, written)) or self._position, total)
        if moved:
            raise self._stale(moved)
        for keys in written:
            self._check_scope(keys)
        stored, why = inverse.done()
        return Applied(
            changes=self._shown.done() if rehearsed is None else rehearsed,
            inverse=stored,
            irreversible=why,
            already_so=pins is None and not self._position,
        )

    def _pinned(self, pins: Pages, only: Collection[str] | None) -> Iterator[Pinned]:
        """The approved rows, page by page."""
        action, position = self._call.id, 0
        for page in islice(pins, 1, None):
            found: Pinned = {}
            for key, before, after in orjson.loads(page):
                position += before != after
                own = position if before != after else 0
                if only is None or action in only or change_id(own, (action,)) in only:
                    found[tuple(map(unpack, key))] = own, before, after
            yield found

    def _keys(self, pins: Pages | None, only: Collection[str] | None) -> Iterator[list[Key]] | None:
        return None if pins is None else map(list, self._pinned(pins, only))

    def _no_longer_matching(self, pins: Pages | None, only: Collection[str] | None) -> set[Key]:
        """A condition may read other rows of the table, so it is checked before any is written."""
        outside: set[Key] = set()
        if where := self._source.conditions(reviewed=pins is not None):
            for keys, _ in self._source.pages(self._keys(pins, only)):
                outside |= set(keys) - self._table.lock_keys(keys, where)
        return outside

    def _moved(self, pinned: Pinned, olds: Images) -> dict[Key, str]:
        of = self._prints.of
        return {
            key: "has changed" if key in olds else "is no longer there, or no longer matches"
            for key, (_, before, _) in pinned.items()
            if of(olds.get(key)) != before
        }

    def _changed(
        self, keys: list[Key], olds: Images, news: Images, pinned: Pinned | None = None
    ) -> list[Changed]:
        """The rows that differ. A commit gives each the position that it had in the review."""
        found, every = [], tuple(self._shape.fields)
        for key in keys:
            old, new = olds.get(key), news.get(key)
            if old and new:
                names = tuple([name for name in self._may_change if old[name] != new[name]])
            else:
                names = every if old or new else ()
            if names:
                self._position += 1
                found.append(Changed(pinned[key][0] if pinned else self._position, old, new, names))
        return found

    def _check_references(self, olds: Images, news: Images) -> None:
        if self._shape.tenant:
            rows = ((self._shape, olds.get(key), new) for key, new in news.items())
            self._reader.rows.check_references(self._call.action.name, rows)

    def _check_scope(self, keys: list[Key]) -> None:
        scope: list[Any] = self._reader.rows.scope(self._shape)
        if scope and len(self._table.lock_keys(keys, scope)) < len(keys):
            raise out_of_scope(self._call.action.name, "put", self._shape)

    def _stale(self, moved: dict[Key, str]) -> Stale:
        shape = self._shape
        error = stale([f"{mention(shape, key, False)} {how}." for key, how in moved.items()])
        shown = (shape.shown(dict(zip(shape.key, key, strict=True)), shape.key) for key in moved)
        return error.about(row_name(shape.name, key) for key in shown)
