"""The changes of one review or receipt: a page of them, a search among them, or all as a file."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal

from sayso_core import exact_json
from sayso_core.access.identity import Acting
from sayso_core.errors import Code, SaysoError
from sayso_core.inputs import ChangesQuery
from sayso_core.review.changes import Change, ChangePage
from sayso_core.review.paged import PAGE_ROWS, in_pages
from sayso_core.review.summary import group_id, group_number
from sayso_core.state.runs import State
from sayso_core.text.folding import fold
from sayso_policies import access
from sayso_runs.reading.row_names import rows_named
from sayso_runs.reading.spreadsheets import CHANGES_HEAD, changes_as_csv
from sayso_runs.runtime import Runtime
from sayso_storage.record.changes import RECEIPT


class _Search:
    def __init__(self, runtime: Runtime, acting: Acting, run_id: str, query: ChangesQuery) -> None:
        run = access.readable(acting, runtime.store.queries.load([run_id], work=False).get(run_id))
        if not access.sees_details(acting, run):
            raise access.values_withheld("Reading the changes of someone else's run")
        is_executed = run.state is State.EXECUTED
        self.of: Literal["review", "receipt"] = query.of or ("receipt" if is_executed else "review")
        self.generation = RECEIPT if self.of == "receipt" else run.generation
        cursor = query.after or f"{self.generation}-0"
        generation, self.after, *total = map(int, cursor.split("-"))
        # Counting can take a look at every change, so the first page passes its total on.
        self.total = total[0] if total else None
        if generation != self.generation:
            message = "The run has moved on since that page. Start again without `after`."
            raise SaysoError(Code.CONFLICT, message)
        self.words = fold(query.q or "").split()
        # While a new review is being made, the last one no longer stands.
        self._is_empty = self.of == "review" and (run.state is State.QUEUED or not run.generation)
        receipt = run.outcome.result and run.outcome.result.receipt
        shown = receipt if self.of == "receipt" else run.review
        self._is_paged = bool(shown and shown.summary)
        among = rows_named(runtime, run.tenant, query.table, query.key) if query.table else None
        group = group_number(query.group) if query.group else None
        self._changes, self._which = runtime.store.changes, (run.id, self.generation, among, group)

    def found(self, after: int, size: int = PAGE_ROWS) -> Iterator[tuple[int, str]]:
        texts = () if self._is_empty else self._changes.texts(*self._which, after, size)
        return (each for each in texts if self._matches(each[1]))

    def groups(self, positions: list[int]) -> tuple[str, ...]:
        numbers = self._changes.groups(*self._which[:2], positions) if self._is_paged else ()
        return tuple(map(group_id, numbers))

    def count(self) -> int:
        return 0 if self._is_empty else self._changes.count(*self._which)

    def _matches(self, text: str) -> bool:
        """Parsing is slow, so the JSON itself is looked at first, unless it has escapes."""
        if not self.words:
            return True
        whole = fold(text)
        if "\\" not in text and not all(word in whole for word in self.words):
            return False
        change = exact_json.loads_own(text)
        parts = [change.get(part) for part in ("key", "label", "before", "after")]
        shown = fold("\n".join(_values_in(parts)))
        return all(word in shown for word in self.words)


def list_changes(runtime: Runtime, acting: Acting, run_id: str, query: ChangesQuery) -> ChangePage:
    search, limit = _Search(runtime, acting, run_id, query), query.limit
    matches = search.found(search.after, PAGE_ROWS if search.words else limit + 1)
    found = list(islice(matches, limit + 1))
    if (total := search.total) is None:
        total = len(found) + sum(1 for _ in matches) if search.words else search.count()
    return ChangePage(
        of=search.of,
        changes=tuple(Change.model_validate_json(text) for _, text in found[:limit]),
        groups=search.groups([position for position, _ in found[:limit]]),
        total=total,
        next=f"{search.generation}-{found[limit - 1][0]}-{total}" if len(found) > limit else None,
    )


def export_changes(
    runtime: Runtime, acting: Acting, run_id: str, query: ChangesQuery
) -> Iterator[str]:
    """Return a CSV file in chunks. A refusal is raised here, before the first of them."""
    search = _Search(runtime, acting, run_id, query)

    def chunks() -> Iterator[str]:
        yield CHANGES_HEAD
        for page in in_pages(search.found(search.after)):
            yield changes_as_csv(Change.model_validate_json(text) for _, text in page)

    return chunks()


def _values_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _values_in(part)
    elif value is not None:
        yield str(value)
