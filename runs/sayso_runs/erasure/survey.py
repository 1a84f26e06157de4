"""Finding all that an erasure must rewrite. Nothing is changed here."""

import re
from collections.abc import Iterator
from itertools import chain

from sayso_core.access.identity import Acting
from sayso_core.erasure.eraser import Eraser
from sayso_core.erasure.patterns import one_of
from sayso_core.erasure.subject import Subject
from sayso_runs.erasure.documents import Rewriter, parsed
from sayso_runs.erasure.live_rows import LiveRows
from sayso_runs.reading.row_names import exposed_tables
from sayso_runs.runtime import Runtime
from sayso_storage.record import erasure, run_search
from sayso_storage.record.changes import Rows
from sayso_storage.record.erasure import Place, Rewrite, Stored

_OF_RUNS = (erasure.RUNS, erasure.AUDIT, erasure.CHANGES, erasure.EXCHANGES)
_OTHERS = (erasure.FACTS, erasure.PLANS, erasure.HALTS, erasure.ANSWERS)


class Survey:
    def __init__(self, runtime: Runtime, acting: Acting, row: Rows) -> None:
        assert row.key is not None
        self._runtime, self._tenant = runtime, row.tenant
        self.subject = subject = Subject(row.table, row.key, exposed_tables(runtime))

        self._add_rows_deleted_with(row)
        changed, related = self._runs_about_rows()
        for stored in self._of_runs(related):
            self._learn(stored)
        for stored in self._matching(erasure.PAGES, self._key_pattern()):
            if stored.run_id in related and stored.key[1] == "inverse":
                self._learn(stored)
        live = LiveRows(runtime, acting, subject)
        live.learn_present_values()
        eraser = Eraser(subject, live.shared_cells())
        # A run's pages are dropped whole, so a run with a value in them is treated as changed.
        if values := eraser.pattern():
            changed |= {str(stored.run_id) for stored in self._matching(erasure.PAGES, values)}
        self.changed = changed
        self.rewriter = Rewriter(subject, eraser, row.tenant, related=related, changed=changed)
        self.rewrites = self._rewrites(related, eraser.pattern())

    def of(self, place: Place) -> list[Stored]:
        return [rewrite.stored for rewrite in self.rewrites if rewrite.stored.place is place]

    def _add_rows_deleted_with(self, row: Rows) -> None:
        changes = self._runtime.store.changes
        for run_id, generation, change in changes.holding(row):
            if change.op == "delete":
                self.subject.add_deleted_with(changes.each(run_id, generation))

    def _runs_about_rows(self) -> tuple[set[str], set[str]]:
        """Return the runs that change the rows, and all that change, point at or found them."""
        store = self._runtime.store
        changed: set[str] = set()
        related: set[str] = set()
        for (table, _), key in self.subject.keys.items():
            row = Rows(self._tenant, table, key)
            changed.update(run_id for run_id, _, _ in store.changes.holding(row))
            related.update(run_search.ids_about_row(store.database, row))
        # No index says which rows a look-up returned, so those runs are found by the rows' keys.
        for place in (erasure.RUNS, erasure.EXCHANGES):
            for stored in self._matching(place, self._key_pattern()):
                if self._learn(stored) and stored.run_id:
                    related.add(stored.run_id)
        return changed, related

    def _learn(self, stored: Stored) -> bool:
        found = self.subject.tables_found_in("".join(stored.texts.values()))
        return self.subject.learn(parsed(stored), found)

    def _rewrites(self, related: set[str], values: str | None) -> list[Rewrite]:
        # A stored answer or a plan belongs to no run, so it is also found by what it names.
        wider = "|".join(filter(None, [values, self._key_pattern(), one_of(related)]))
        candidates = chain(
            self._of_runs(related | self.changed),
            *(self._matching(place, values) for place in _OF_RUNS if values),
            *(self._matching(place, wider) for place in _OTHERS),
        )
        rewrites: dict[object, Rewrite] = {}
        for stored in candidates:
            if (identity := (stored.place, stored.key)) not in rewrites and (
                rewrite := self.rewriter.rewrite(stored)
            ):
                rewrites[identity] = rewrite
        return list(rewrites.values())

    def _key_pattern(self) -> str:
        """Match JSON, or JSON inside a string, that has the first column of a row's key."""
        values: dict[str, set[tuple[str, ...]]] = {}
        for key in self.subject.keys.values():
            column, value = next(iter(key.items()))
            values.setdefault("".join(_loosely(column)), set()).add(_loosely(str(value)))
        # A find's condition holds the key as its value.
        first, *_ = self.subject.key.values()
        values.setdefault("value", set()).add(_loosely(str(first)))
        return "|".join(
            rf'"{column}\\?": ?\\?"?{one_of(texts)}[^0-9]' for column, texts in values.items()
        )

    def _matching(self, place: Place, pattern: str) -> Iterator[Stored]:
        return erasure.matching(self._runtime.store.database, place, self._tenant, pattern)

    def _of_runs(self, run_ids: set[str]) -> Iterator[Stored]:
        database = self._runtime.store.database
        for place in _OF_RUNS:
            rows = [id for _, id in self.subject.keys]
            yield from erasure.of_runs(database, place, self._tenant, run_ids, rows)


def _loosely(text: str) -> tuple[str, ...]:
    """Let a few characters stand for any that JSON or a regular expression would escape."""
    return tuple(re.sub(r"[^A-Za-z0-9_-]", ".{1,7}", character) for character in text[:60])
