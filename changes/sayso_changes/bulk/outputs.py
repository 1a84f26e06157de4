"""What a scan makes of each page of rows: fingerprints, changes to show, and steps to undo."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import orjson

from sayso_changes.bulk.sources import Source
from sayso_changes.capture.tokens import in_utc
from sayso_changes.comparison.fingerprints import Fingerprints, bound_columns
from sayso_changes.comparison.shown import LARGE_VALUE
from sayso_changes.drivers.cells import Digest
from sayso_changes.schema.structure import Field
from sayso_changes.tables.bad_text import inexact
from sayso_changes.tables.stored import Image, show
from sayso_changes.undo.steps import INVERSE_VERSION, packed
from sayso_core import exact_json
from sayso_core.review.changes import Change, change_id, paged_changes
from sayso_core.review.paged import MAX_INLINE, Pages, page_of
from sayso_core.values import JsonObject

# The database spells these the same in every time zone.
_ZONELESS = ("text", "integer", "decimal", "number", "boolean", "uuid", "enum", "date", "bytes")
_OPPOSITE = {"create": "delete", "update": "update", "delete": "create"}


class Changed(NamedTuple):
    position: int
    old: Image | None
    new: Image | None
    columns: tuple[str, ...]


class RowPrints:
    """One fingerprint covers a whole row, where a small batch has one for each column."""

    def __init__(self, source: Source, fingerprints: Fingerprints) -> None:
        shape = source.table.shape
        self.columns = bound_columns(shape, source.filtered | source.whole)
        self._values, self._text = itemgetter(*shape.key, *self.columns), fingerprints.text
        self._zoned = [n for n in self.columns if shape.fields[n].kind not in _ZONELESS]

    def of(self, image: Image | None) -> str:
        if image is None:
            return "none"
        if self._zoned:
            image = image | {n: in_utc(v) for n in self._zoned if type(v := image[n]) is str}
        return self._text(repr(self._values(image)))


class ShownChanges:
    """Each line is what `Change` itself would write, at a fraction of the cost."""

    def __init__(self, source: Source, action: str) -> None:
        self._shape, self._op, self._action = source.table.shape, source.op, action
        self._pages, self._count = Pages(), 0
        self._show = {name: _shower(field) for name, field in self._shape.visible.items()}

    def add(self, rows: Sequence[Changed]) -> None:
        if rows:
            self._pages.append(page_of(exact_json.dump_each(map(self._change, rows))))
            self._count += len(rows)

    def done(self) -> Sequence[Change]:
        changes = paged_changes(self._count, self._pages)
        return changes if self._count > MAX_INLINE else tuple(changes)

    def _change(self, row: Changed) -> JsonObject:
        shape, values, (position, old, new, names) = self._shape, self._values, row
        first = old or new or {}
        change: JsonObject = {
            "id": change_id(position, (self._action,)),
            "action": self._action,
            "op": self._op,
            "table": shape.name,
            "key": values(first, shape.key),
        }
        if label := " ".join([str(part) for part in values(first, shape.label).values() if part]):
            change["label"] = label[:120]
        if old:
            change["before"] = shown = values(old, names)
        if new:
            change["after"] = shown = values(new, names)
        if len(shown) < len(names) and new:
            hidden = [n for n in names if n not in shown and (old or new[n] is not None)]
            change |= {"hidden": hidden} if hidden else {}
        return change

    def _values(self, image: Image, names: Collection[str]) -> JsonObject:
        show = self._show
        return {name: show[name](image[name]) for name in names if name in show}


def _shower(field: Field) -> Callable[[Any], Any]:
    """This is `show` for one column. Names and keys need no work, and other values recur."""

    @lru_cache(maxsize=4096, typed=True)
    def shown(value: Any) -> Any:
        return LARGE_VALUE if type(value) is Digest else show(field, value)

    if field.kind == "text" and field.declared != "inet":
        return lambda value: value if type(value) is str else shown(value)
    if field.kind == "integer":
        return lambda value: (
            int(value) if type(value) is str and value.isdecimal() else shown(value)
        )
    return shown


class ScannedInverse:
    def __init__(self, source: Source) -> None:
        self._source, self._shape = source, source.table.shape
        self._pages, self._count = Pages(), 0
        self._obstacle: str | None = None

    def add(self, rows: Sequence[Changed]) -> None:
        shape, steps = self._shape, []
        for _, old, new, names in reversed(rows):
            then = old and {name: old[name] for name in names}
            if then and inexact(shape, then.values()):
                self._obstacle = (
                    f"{shape.name} held text that is not UTF-8, which cannot be put back."
                )
            steps.append({"table": shape.id, "from": packed(new), "to": packed(then)})
        if steps:
            self._pages.append(orjson.dumps({"steps": steps}).decode())
            self._count += len(steps)

    def done(self) -> tuple[Pages | None, str | None]:
        """Return the inverse, or why there is none."""
        if self._obstacle or not self._count:
            return None, self._obstacle or "The run changed no rows."
        shape, source = self._shape, self._source
        scanned: dict[str, Any] = {
            "table": shape.id,
            "columns": list(shape.fields),
            "whole": sorted(source.whole),
            "undo": _OPPOSITE[source.op],
            "rows": self._count,
        }
        first = {"version": INVERSE_VERSION, "steps": [], "scanned": scanned}
        self._pages.append(orjson.dumps(first).decode())
        self._pages.reverse()  # An undo takes the last row first.
        return self._pages, None
