"""Making what people are shown of a batch with too many changes to list."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from sayso_core import exact_json
from sayso_core.review import subsets
from sayso_core.review.changes import Change, page_of_changes
from sayso_core.review.paged import Paged, Pages, digest_of_lines, items_of
from sayso_core.review.paged_revisions import Comparison
from sayso_core.review.summarising import summarise
from sayso_core.review.summary import Highlight, Summary, group_id
from sayso_core.state.records import Record
from sayso_core.text.redaction import is_secret_key
from sayso_core.values import PLAIN, JsonObject
from sayso_runs.deciding.choices import paged_choice
from sayso_storage.record.changes import RECEIPT
from sayso_workers.stages import masking
from sayso_workers.stages.batch import Batch
from sayso_workers.stages.reviews.references import with_references
from sayso_workers.stages.reviews.revisions import is_fresh_edit

_AMOUNTS = ("integer", "decimal", "number")
_FLAT = PLAIN | {str}


class Listing(NamedTuple):
    """A summary, and the changes to store with it, as they are shown."""

    summary: Summary
    pages: Pages
    groups: Sequence[int]

    def store(self, batch: Batch, connection: Connection, generation: int) -> None:
        changes, run, done = batch.runtime.store.changes, batch.run, 0
        for page in self.pages:
            done += changes.append_page(connection, run, generation, done, page, self.groups)
            batch.report("storing", done, len(self.groups))


def listing_of(batch: Batch, changes: Paged[Change], last: Comparison | None = None) -> Listing:
    shown = _shown_pages(batch, changes)
    pages, (summary, groups) = summarise(
        shown, len(changes), _amounts(batch), last.marks_of if last else None
    )
    return Listing(summary, pages, groups)


def listing_for_review(batch: Batch, run: Record, changes: Paged[Change]) -> Listing:
    last = _last_review(batch, run)
    listing = listing_of(batch, changes, last)
    summary, preview = listing.summary, run.work.resolved.preview
    more: JsonObject = {"sample": with_references(batch, summary.sample)}
    more["outliers"] = _in_groups(summary.outliers, listing.groups)
    more["locks"] = preview and preview.locks
    if last:
        moved = _in_groups(_moved(batch, run, last), listing.groups)
        more |= {"moved": moved, "dropped": last.dropped}
    return listing._replace(summary=summary.model_copy(update=more))


def store_for_receipt(batch: Batch, connection: Connection, changes: Paged[Change]) -> Summary:
    """Store a commit's changes. If they read as the review's do, the database copies those."""
    run = batch.run
    reviewed = run.review and run.review.summary
    if reviewed and reviewed.rows_digest == digest_of_lines(changes.pages):
        batch.runtime.store.changes.copy_to_receipt(connection, run)
        unmarked = {"moved": False, "left_out": False}
        groups = tuple(group.model_copy(update=unmarked) for group in reviewed.groups)
        blank = {"moved": (), "dropped": 0, "locks": None}
        return reviewed.model_copy(update={"groups": groups, **blank})
    listing = listing_of(batch, changes)
    listing.store(batch, connection, RECEIPT)
    return listing.summary


def _shown_pages(batch: Batch, changes: Paged[Change]) -> Iterator[tuple[str, list[JsonObject]]]:
    by_app_code, done = any(call.action.function for call in batch.calls), 0
    for page in changes.pages:
        items = items_of(page)
        if by_app_code or _may_hold_secrets(batch, items):
            page = page_of_changes(
                masking.shown_changes(batch, list(map(Change.model_validate, items)))
            )
            items = items_of(page)
        batch.report("summarising", done := done + len(items), len(changes))
        yield page, items


def _may_hold_secrets(batch: Batch, changes: list[JsonObject]) -> bool:
    """Looking at a page's names and values once is far quicker than redacting each change."""
    parts = [part for c in changes for part in (c["key"], c.get("before"), c.get("after")) if part]
    values: list[Any] = [value for part in parts for value in part.values()]
    # A column called "value" can be named as a secret by the column beside it.
    if any(name == "value" or is_secret_key(name) for name in set().union(*parts)):
        return True
    if any(issubclass(kind, dict | list) for kind in set(map(type, values)) - _FLAT):
        return True
    texts = {value for value in values if type(value) is str}
    return batch.redactor.would_change(texts.union(change.get("label", "") for change in changes))


def _amounts(batch: Batch) -> dict[str, set[str]]:
    """Return the columns of numbers, except those that only identify a row."""
    tables = {
        action.table.name: action.table for action in batch.runtime.catalog.actions if action.table
    }
    return {
        name: {
            column.name
            for column in table.columns
            if column.type in _AMOUNTS and not column.references and column.name not in table.key
            if not column.name.lower().endswith("_id") and not column.name.endswith("Id")
        }
        for name, table in tables.items()
    }


def _last_review(batch: Batch, run: Record) -> Comparison | None:
    if (last := run.review) is None:
        return None
    store, decided = batch.runtime.store, run.work.decided
    left_out: set[str] = set()
    if last.summary is None:
        left_out.update(subsets.left_out(last, decided.last_only))
    elif is_fresh_edit(run):
        if groups := [f"-{group.id}" for group in last.summary.groups if group.left_out]:
            everything = [action.id for action in last.actions]
            left_out = paged_choice(store, last).left_out([*everything, *groups])
    elif decided.last_only:
        left_out = paged_choice(store, last).left_out(decided.last_only)
    texts = store.changes.texts(run.id, last.generation)
    changes = (exact_json.loads_own(text) for _, text in texts)
    return Comparison(changes, left_out, () if is_fresh_edit(run) else decided.stale_rows)


def _in_groups(rows: Iterable[Highlight], groups: Sequence[int]) -> tuple[Highlight, ...]:
    """In a review, a change's id ends in its position."""
    return tuple(
        row.model_copy(update={"group": group_id(groups[int(row.change.id.lstrip("c")) - 1])})
        for row in rows
    )


def _moved(batch: Batch, run: Record, last: Comparison) -> Iterator[Highlight]:
    for item, position, differs in last.moved:
        change = Change.model_validate(item)
        if position is None:
            yield Highlight(why="It was not in the last review.", change=change)
        elif differs:
            earlier = batch.runtime.store.changes.at(run.id, run.generation, position)
            yield Highlight(why="The last review had other values.", change=change, earlier=earlier)
        else:
            yield Highlight(why="Another of its columns has changed.", change=change)
