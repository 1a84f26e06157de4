"""Actions that change nothing: finds and look-ups, and commands for the calling app."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import BoundCall
from sayso_core.actions.context import Context
from sayso_core.errors import Code, ReadOnly, SaysoError
from sayso_core.values import JsonObject
from sayso_workers.stages import masking
from sayso_workers.stages.batch import Batch


def look_up(batch: Batch) -> tuple[list[Any], JsonObject]:
    """Return each read's redacted result, and the conversation's facts afterwards."""
    if not (reads := batch.of_kind("read")):
        return [], batch.facts
    ctx, store = batch.context(), batch.runtime.store
    with batch.runtime.tables.transactions.reading(ctx) as connection:
        results = read(batch, connection, ctx, reads)
    if ctx.facts != batch.facts and not batch.run.request.plan:
        store.facts.save(batch.run, ctx.facts)
    return results, ctx.facts


def read(
    batch: Batch, connection: Connection, ctx: Context, reads: Sequence[BoundCall]
) -> list[Any]:
    tables = batch.runtime.tables
    results = []
    for call in reads:
        try:
            results.append(masking.shown_value(batch, tables.read(connection, ctx, call)))
        except ReadOnly:  # Here it is Sayso that made the transaction read-only.
            message = f"{call.action.name}: The database refused: a look-up tried to write."
            raise SaysoError(Code.DATABASE_ERROR, message) from None
    return results


def commands(batch: Batch, calls: Sequence[BoundCall]) -> tuple[Call, ...] | None:
    return (
        tuple(masking.shown_call(batch, call) for call in calls if call.action.kind == "command")
        or None
    )
