"""Putting names to the rows that a batch's changes point at."""

import logging
from collections.abc import Sequence

from sayso_core.errors import Unavailable
from sayso_core.review.changes import Change, Reference
from sayso_core.review.reviews import Review
from sayso_workers.stages.batch import Batch

log = logging.getLogger("sayso")


def with_references(batch: Batch, changes: Sequence[Change]) -> tuple[Change, ...]:
    """The names only help the reader, so a review goes ahead without those it cannot have."""
    runtime = batch.runtime
    if not runtime.tables.has_references(changes):
        return tuple(changes)
    try:
        ctx = batch.context()
        with runtime.tables.transactions.reading(ctx) as connection:
            named = runtime.tables.with_references(connection, ctx, changes)
    except Unavailable:
        raise
    except Exception as error:
        extra = {"run_id": batch.run.id, "error": type(error).__name__}
        log.warning("The rows that a review points at could not be named.", extra=extra)
        return tuple(changes)
    return tuple(_with(c, [_redacted(batch, each) for each in c.references]) for c in named)


def as_reviewed(changes: Sequence[Change], review: Review | None) -> tuple[Change, ...]:
    """A receipt's changes get the names that the approvers saw, which costs the commit no query."""
    listed = review.changes if review and not review.summary else ()
    if not (seen := {change.id: change.references for change in listed if change.references}):
        return tuple(changes)
    return tuple(_with(change, seen.get(change.id, ())) for change in changes)


def _redacted(batch: Batch, reference: Reference) -> Reference:
    value = batch.redactor.value
    return reference.model_copy(
        update={"key": value(reference.key), "label": value(reference.label)}
    )


def _with(change: Change, references: Sequence[Reference]) -> Change:
    return change.model_copy(update={"references": tuple(references)}) if references else change
