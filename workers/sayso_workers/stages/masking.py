"""Making a batch's calls, changes, results and errors safe to show, without their secrets."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import BoundCall
from sayso_core.actions.found import Found
from sayso_core.errors import Code, SaysoError, Unavailable
from sayso_core.review.changes import Change, ReviewedEffect, Row
from sayso_core.text.logs import describe
from sayso_core.text.redaction import Figure, Redactor, masked_changes
from sayso_core.values import JsonObject
from sayso_workers.stages.batch import Batch

log = logging.getLogger("sayso")

Shown = TypeVar("Shown", Change, Row)


def shown_call(batch: Batch, call: BoundCall) -> Call:
    return Call(id=call.id, name=call.action.name, arguments=shown_arguments(batch, call))


def shown_arguments(batch: Batch, call: BoundCall) -> JsonObject:
    hidden = () if call.action.table else batch.runtime.tables.hidden
    arguments = call.arguments.json
    return batch.redactor.value(arguments, hidden) if hidden or batch.has_secrets else arguments


def shown_value(batch: Batch, value: Any) -> Any:
    """A table action leaves hidden columns out. App code may have copied one anywhere."""
    if isinstance(value, Found):
        return replace(value, records=batch.redactor.value(value.records))
    return shown_from_app_code(batch, value)


def shown_from_app_code(batch: Batch, value: Any) -> Any:
    unhidden = _hider(batch).value(value, batch.runtime.tables.hidden)
    return batch.redactor.value(unhidden)


def shown_changes(batch: Batch, changes: Sequence[Change]) -> tuple[Change, ...]:
    values = [(change.key, change.label, change.before, change.after) for change in changes]
    if not (batch.hidden_values or batch.redactor.may_change(values)):
        return tuple(changes)
    by_app_code = {call.id for call in batch.calls if call.action.function}
    hider = _hider(batch)
    shown = []
    for change in changes:
        safe = change
        if batch.hidden_values and change.action in by_app_code:
            safe = change.model_copy(update={"after": hider.value(change.after)})
        safe = _redacted(batch, safe, "before", "after")
        if paths := tuple(masked_changes(change.before, change.after, safe.before, safe.after)):
            safe = safe.model_copy(update={"masked_changes": paths})
        shown.append(safe)
    return tuple(shown)


def shown_effects(batch: Batch, effects: Sequence[ReviewedEffect]) -> tuple[ReviewedEffect, ...]:
    return tuple(
        ReviewedEffect(name=effect.name, arguments=shown_from_app_code(batch, effect.arguments))
        for effect in effects
    )


def _hider(batch: Batch) -> Redactor:
    return Redactor(value for value in batch.hidden_values if not isinstance(value, Figure))


def shown_rows(batch: Batch, rows: Sequence[Row]) -> tuple[Row, ...]:
    return tuple(_redacted(batch, row, "values") for row in rows)


def _redacted(batch: Batch, row: Shown, *parts: str) -> Shown:
    value = batch.redactor.value
    return row.model_copy(update={p: value(getattr(row, p)) for p in ("key", "label", *parts)})


def scrub(batch: Batch, text: str) -> str:
    """Redact an error or a question, which an action may have built from anything it saw."""
    return Redactor(batch.hidden_values | batch.possible_secrets).text(batch.redactor.text(text))


def explain(batch: Batch, error: BaseException) -> SaysoError:
    """Return the error that the requester sees.

    The exception's own words reach only the log.
    """
    if isinstance(error, Unavailable):
        raise error
    if isinstance(error, SaysoError):
        if error.code is Code.DATABASE_ERROR and error.__cause__:
            log_error(batch, "The database refused an action's statement.", error.__cause__)
        return SaysoError(error.code, scrub(batch, error.message))
    log_error(batch, "An action raised.", error)
    return SaysoError(
        Code.ACTION_FAILED,
        f"{scrub(batch, _action_of(error))} raised {type(error).__name__}, and nothing was "
        f"changed. The worker's log has the cause under the run id {batch.run.id}.",
    )


def log_error(batch: Batch, event: str, error: BaseException) -> None:
    fields = describe(error)
    fields["error"] = scrub(batch, fields["error"])
    log.error(event, extra={"run_id": batch.run.id, "action": _action_of(error), **fields})


def _action_of(error: BaseException) -> str:
    return next(reversed(getattr(error, "__notes__", ())), "An action")
