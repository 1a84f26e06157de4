"""Finding which changes of a paged review are new or different since the run's last review."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from sayso_core.review.row_keys import row_name
from sayso_core.review.summarising import Mark
from sayso_core.values import JsonObject

MAX_SHOWN = 50


class Moved(NamedTuple):
    change: JsonObject
    was_at: int | None  # This is its position in the last review, if that had the row.
    differs: bool  # If it does not, then another column of its row has changed.


class Comparison:
    """It keeps only hashes of the last review's changes, so that both need not fit in memory."""

    def __init__(
        self, last: Iterable[JsonObject], left_out: Collection[str], stale_rows: Collection[str]
    ) -> None:
        """`left_out` has ids of the last review. `stale_rows` names the rows that it failed on."""
        self._stale_rows = set(stale_rows)
        self._seen: Counter[int] = Counter()
        self._last = {
            self._identity(change): (position, _content(change), change["id"] in left_out)
            for position, change in enumerate(last, 1)
        }
        self._seen.clear()
        self.moved: list[Moved] = []

    @property
    def dropped(self) -> int:
        """How many of the last review's changes have not been met again."""
        return len(self._last)

    def marks_of(self, changes: list[JsonObject]) -> list[Mark]:
        return list(map(self._mark, changes))

    def _mark(self, change: JsonObject) -> Mark:
        position, content, left_out = self._last.pop(self._identity(change), (None, None, False))
        differs = content != _content(change)
        moved = differs or (
            bool(self._stale_rows) and row_name(change["table"], change["key"]) in self._stale_rows
        )
        if moved and len(self.moved) < MAX_SHOWN:
            self.moved.append(Moved(change, position, differs))
        return Mark(moved, left_out)

    def _identity(self, change: JsonObject) -> int:
        """Ids differ between reviews. New rows may share a generated key, so they are numbered."""
        row = hash(repr([change["action"], change["op"], change["table"], change["key"]]))
        self._seen[row] += 1
        return hash((row, self._seen[row]))


def _content(change: JsonObject) -> int:
    return hash(repr([change.get("before"), change.get("after"), change.get("hidden")]))
