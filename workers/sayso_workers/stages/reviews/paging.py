"""Keeping a large batch's lists out of its run: storing them in pages, and reading them back.

In the run's work, each such list is replaced by {"pages": how many, "run": whose they are}.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection

from sayso_core.errors import Code, SaysoError, Stale
from sayso_core.review.changes import Change, Preview, paged_changes
from sayso_core.review.paged import Paged, Pages, digest_of_lines
from sayso_core.state.records import Record
from sayso_runs.runtime import StageRuntime
from sayso_storage.record import pages
from sayso_storage.record.pages import Part, StoredPages


def is_paged(preview: Preview | None) -> bool:
    return preview is not None and isinstance(preview.pins, Pages)


def as_stored(run: Record, value: Any) -> Any:
    """Return what stands in the run's work for pins or an inverse."""
    return {"pages": len(value), "run": run.id} if isinstance(value, Pages) else value


def preview_as_stored(run: Record, preview: Preview | None) -> Preview | None:
    if preview is None or not is_paged(preview):
        return preview
    # The review's seal covers the stored preview, and so through this digest, every pin.
    pins = as_stored(run, preview.pins) | {"digest": digest_of_lines(preview.pins)}
    changes = preview.changes
    bare: Sequence[Change] = Paged(len(changes)) if isinstance(changes, Paged) else changes
    return preview.model_copy(update={"changes": bare, "pins": pins})


def store_preview(
    runtime: StageRuntime, connection: Connection, run: Record, preview: Preview
) -> None:
    changes = preview.changes.pages if isinstance(preview.changes, Paged) else ()
    _replace(runtime, connection, run, {"changes": changes, "pins": preview.pins})


def store_inverse(runtime: StageRuntime, connection: Connection, run: Record, inverse: Any) -> None:
    """A commit has no more use for its preview."""
    preview = run.work.resolved.preview
    if isinstance(inverse, Pages):
        _replace(runtime, connection, run, {"inverse": inverse})
    elif preview and _is_stored(preview.pins):
        _replace(runtime, connection, run, {})


def load_preview(runtime: StageRuntime, run: Record) -> Preview | None:
    """Its changes are read only if a policy or the commit looks at them."""
    preview = run.work.resolved.preview
    if preview is None or not _is_stored(preview.pins):
        return preview
    if (pins := _load(runtime, preview.pins, "pins")) is None:
        raise Stale("The rows of the last review are no longer stored.")
    changes = preview.changes
    if isinstance(changes, Paged):
        stored = StoredPages(runtime.store.database, run.id, "changes")
        changes = paged_changes(len(changes), stored)
    return preview.model_copy(update={"changes": changes, "pins": pins})


def load_inverse(runtime: StageRuntime, run: Record) -> Any:
    inverse = run.work.executed.inverse
    if not _is_stored(inverse):
        return inverse
    if (found := _load(runtime, inverse, "inverse")) is None:
        message = "The run cannot be undone: what the undo needs has been erased or pruned."
        raise SaysoError(Code.CANNOT_UNDO, message)
    return found


def _is_stored(value: Any) -> bool:
    return isinstance(value, dict) and "pages" in value


def _load(runtime: StageRuntime, stored: dict[str, Any], part: Part) -> Pages | None:
    found = Pages(StoredPages(runtime.store.database, stored["run"], part))
    return found if len(found) == stored["pages"] else None


def _replace(
    runtime: StageRuntime, connection: Connection, run: Record, parts: dict[Part, Iterable[str]]
) -> None:
    database = runtime.store.database
    pages.drop(database, connection, [run.id])
    for part, texts in parts.items():
        pages.store(database, connection, run, part, texts)
