"""Charging runs, model calls and changed rows to their budgets."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import partial

from sqlalchemy import Connection

from sayso_core.actions.catalog import BoundCall
from sayso_core.models.providers import Usage
from sayso_core.oversight.control import Meter
from sayso_core.review.changes import Applied
from sayso_core.state.records import Record
from sayso_policies.budgets import meters, over_budget
from sayso_runs.runtime import StageRuntime
from sayso_storage.record.spending import Spent

# After this many seconds, a dead worker's calls stop counting as in flight.
_CALL_LAPSES_AFTER = 180


def meters_of(runtime: StageRuntime, run: Record, *kinds: str) -> list[Meter]:
    if not runtime.budgets:
        return []
    found = meters(runtime.budgets, run.tenant, (*run.request.agents, *run.work.proposed.children))
    return [meter for meter in found if not kinds or meter.limits.keys() & kinds]


@contextmanager
def _spending(
    runtime: StageRuntime, connection: Connection, drawn_on: Sequence[Meter]
) -> Iterator[list[tuple[Meter, Spent]]]:
    """Lock meters, and save what the block did to them unless it raises."""
    locked = [(meter, runtime.store.spending.lock(connection, meter)) for meter in drawn_on]
    yield locked
    for meter, spent in locked:
        runtime.store.spending.save(connection, meter, spent)


def _check_left(meter: Meter, spent: Spent, *kinds: str) -> None:
    for kind in kinds:
        if kind in meter.limits and getattr(spent, kind) >= meter.limits[kind]:
            raise over_budget(meter, kind)


def charge_run(runtime: StageRuntime, connection: Connection, run: Record) -> None:
    if run.request.plan and run.request.submission.actions is not None:
        return  # Such a plan neither calls a model nor changes a row.
    _count_run(runtime, connection, meters_of(runtime, run))


def charge_child(runtime: StageRuntime, connection: Connection, run: Record, agent: str) -> None:
    """The tenant has paid for the run already, so only the child's own budgets do."""
    own = [meter for meter in meters(runtime.budgets, run.tenant, [agent]) if meter.agent]
    _count_run(runtime, connection, own)


def _count_run(runtime: StageRuntime, connection: Connection, drawn_on: Sequence[Meter]) -> None:
    with _spending(runtime, connection, drawn_on) as locked:
        for meter, spent in locked:
            _check_left(meter, spent, "runs", "rows")
            spent.runs += 1


def before_writes(
    runtime: StageRuntime, connection: Connection, run: Record, writes: Sequence[BoundCall]
) -> Callable[[Applied], None]:
    """Call what this returns once the batch has run, to charge for the rows that it changed."""
    if not meters_of(runtime, run, "rows"):
        return lambda _: None
    # An action without a preview reports no changes, so the database counts them.
    written = partial(runtime.store.spending.rows_written, connection)
    before = None if all(call.action.preview for call in writes) else written()

    def charge(applied: Applied) -> None:
        seen = len(applied.changes) + sum(tally.count for tally in applied.tallies)
        unseen_too = 0 if before is None else written() - before
        charge_rows(runtime, connection, run, max(seen, unseen_too))

    return charge


def charge_rows(runtime: StageRuntime, connection: Connection, run: Record, rows: int) -> None:
    with _spending(runtime, connection, meters_of(runtime, run, "rows")) as locked:
        for meter, spent in locked:
            spent.rows += rows
            if spent.rows > meter.limits["rows"]:
                raise over_budget(meter, "rows")


def begin_call(runtime: StageRuntime, drawn_on: Sequence[Meter]) -> bool:
    """Reserve a model call.

    Return False if the caller must wait, because the calls in flight could use up the rest of the
    budget.
    """
    with (
        runtime.store.database.transaction() as connection,
        _spending(runtime, connection, drawn_on) as locked,
    ):
        for meter, spent in locked:
            _check_left(meter, spent, "tokens", "cost")
            if spent.called_at < spent.now - _CALL_LAPSES_AFTER:
                spent.calls = 0
        if any(_is_spoken_for(meter, spent) for meter, spent in locked):
            return False
        for _, spent in locked:
            spent.calls, spent.called_at = spent.calls + 1, spent.now
        return True


def _total(so_far: float, more: float) -> float:
    """Money is added in decimal, since eight floats of 0.1 come to less than 0.8."""
    return float(Decimal(str(so_far)) + Decimal(str(round(more, 12))))


def _is_spoken_for(meter: Meter, spent: Spent) -> bool:
    peaks = {"tokens": spent.peak_tokens, "cost": spent.peak_cost}
    return spent.calls > 0 and any(
        peak is None or _total(getattr(spent, kind), spent.calls * peak) >= meter.limits[kind]
        for kind, peak in peaks.items()
        if kind in meter.limits
    )


def end_call(runtime: StageRuntime, drawn_on: Sequence[Meter], usage: Usage | None) -> None:
    """Charge for a model call. `usage` is None if it failed without saying what it cost."""
    with (
        runtime.store.database.transaction() as connection,
        _spending(runtime, connection, drawn_on) as locked,
    ):
        for _, spent in locked:
            spent.calls = max(0, spent.calls - 1)
            if usage is not None:
                tokens = usage.input_tokens + usage.output_tokens
                spent.tokens, spent.cost = spent.tokens + tokens, _total(spent.cost, usage.cost)
                spent.peak_tokens = max(tokens, spent.peak_tokens or 0)
                spent.peak_cost = max(usage.cost, spent.peak_cost or 0)
