"""The execute stage: check everything again, and commit the batch with its receipt, once."""

import random
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from sayso_core.access.identity import Acting
from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import BoundCall
from sayso_core.actions.context import Context
from sayso_core.errors import Ask, Code, Contended, Stale, Unavailable
from sayso_core.failpoints import Failpoint, reach
from sayso_core.metrics import STALE
from sayso_core.review import subsets
from sayso_core.review.changes import Change, Preview, RehearsedEffect
from sayso_core.review.effects import differences
from sayso_core.review.paged import Paged
from sayso_core.review.reviews import Vote
from sayso_core.state import lifecycle
from sayso_core.state.records import Record, moment
from sayso_core.state.runs import Effect, Receipt, Result
from sayso_policies import quorum
from sayso_runs.advance import route
from sayso_runs.control import budgets
from sayso_runs.deciding.choices import paged_choice
from sayso_runs.runtime import StageRuntime
from sayso_workers.stages import masking
from sayso_workers.stages.batch import ALREADY_SO, Batch, overran
from sayso_workers.stages.effects import callbacks, outbox
from sayso_workers.stages.results import findings, lookups
from sayso_workers.stages.results.questions import asking
from sayso_workers.stages.reviews import paging
from sayso_workers.stages.reviews.references import as_reviewed
from sayso_workers.stages.reviews.summaries import store_for_receipt

_ATTEMPTS = 4

Only = Collection[str] | None


@dataclass
class _Stopped(Exception):
    """This rolls the transaction back. `run` is what becomes of the run, or None if it is lost."""

    run: Record | None


def execute_batch(runtime: StageRuntime, run: Record) -> Record | None:
    batch = Batch(runtime, run, run.work.batch)
    try:
        votes = quorum.agreeing(run, run.work.decided.only)
        only = _chosen(batch)
        calls = _still_approved(batch, votes, only)
        for attempt in range(1, _ATTEMPTS):
            try:
                return _commit(batch, calls, votes, only)
            except Contended:
                time.sleep(random.uniform(0, 0.01 * 2**attempt))
        return _commit(batch, calls, votes, only)
    except _Stopped as stopped:
        return stopped.run
    except Stale as stale:
        runtime.metrics.count(STALE)
        if run.review and run.review.summary:
            run = run.with_decided(stale_rows=stale.rows)
        return lifecycle.go_stale(run, *(masking.scrub(batch, each) for each in stale.differences))
    except Ask as ask:
        return lifecycle.answer(run, asking(batch, ask))
    except (Exception, SystemExit) as error:
        return lifecycle.fail(run, masking.explain(batch, error))


def _chosen(batch: Batch) -> Only:
    """Return the ids of the approved actions and changes, or None if all was approved."""
    only, review = batch.run.work.decided.only, batch.run.review
    if only and review and review.summary:
        return paged_choice(batch.runtime.store, review).expand(only)
    return only


def _still_approved(batch: Batch, votes: Sequence[Vote], only: Only) -> list[BoundCall]:
    """Return the calls to run, if today's code and policy still stand behind the approval."""
    work, calls = batch.run.work, batch.calls
    if batch.basis != work.resolved.basis:
        raise Stale("An action's code or arguments have changed since the last review.")
    preview = batch.stored_preview
    if only:
        preview, kept = subsets.narrow(preview or Preview(), only)
        calls = [call for call in calls if call.id in kept]
    _check_policy(batch, calls, votes, preview)
    return calls


def _check_policy(
    batch: Batch, calls: list[BoundCall], votes: Sequence[Vote], preview: Preview | None
) -> None:
    def reviewed() -> Preview:
        if preview is None:
            raise Stale("Policy now asks what the batch would change.")
        return preview

    requirements = (*batch.judge(calls, reviewed).requirements, *batch.run.work.decided.required)
    if not quorum.is_met(requirements, votes, batch.run):
        raise Stale("Policy now asks for approval that the batch does not have.")


def _commit(batch: Batch, calls: list[BoundCall], votes: Sequence[Vote], only: Only) -> Record:
    runtime, run = batch.runtime, batch.run
    principals = (run.request.principal, *(vote.voter.principal for vote in votes))
    tokens = [principal.token_id for principal in principals if principal.token_id]
    deadline = time.monotonic() + runtime.limits.batch_deadline
    ctx, saved = batch.context(), None
    try:
        with runtime.store.database.transaction() as connection:
            _check_standing(runtime, connection, run, votes, tokens)
            executed = _apply(batch, connection, ctx, calls, votes, only)
            if time.monotonic() > deadline:
                raise overran(runtime.limits)
            (routed,) = route([executed], runtime.limits.claim)
            if (saved := runtime.store.runs.save_receipt(connection, routed, tokens)) is None:
                # The next attempt's first check finds out which of them it was.
                raise Contended("The claim, the kill switch or a token changed.")
            reach(Failpoint.BEFORE_COMMIT)
    except Unavailable:
        # If the receipt is there, it was only the reply to COMMIT that was lost.
        if not (saved and runtime.store.runs.has_receipt(saved)):
            if time.monotonic() > deadline:
                raise overran(runtime.limits) from None
            raise
    reach(Failpoint.AFTER_COMMIT)
    if runtime.perform_effects:
        callbacks.call(batch, ctx)
    return saved


def _check_standing(
    runtime: StageRuntime,
    connection: Connection,
    run: Record,
    votes: Sequence[Vote],
    tokens: list[str],
) -> None:
    standing = runtime.store.runs.begin_commit(connection, run, tokens)
    if standing is None:
        raise _Stopped(None)
    if standing.halted:
        raise _Stopped(lifecycle.halt(run))

    def stands(acting: Acting) -> bool:
        revoked = standing.revoked_token and standing.revoked_token == acting.principal.token_id
        return not revoked and (runtime.standing is None or runtime.standing(acting))

    if not standing.revoked_token and runtime.standing is None:
        return
    principal = run.request.principal
    if not stands(
        Acting(principal=principal, requester=run.requester, conversation=run.conversation)
    ):
        raise _Stopped(lifecycle.cancel(run, Code.REVOKED, "The requester's access was revoked."))
    if revoked := [vote.voter.name for vote in votes if not stands(vote.voter)]:
        raise Stale(f"The approval by {revoked[0]} no longer counts: their access was revoked.")


def _apply(
    batch: Batch,
    connection: Connection,
    ctx: Context,
    calls: list[BoundCall],
    votes: Sequence[Vote],
    only: Only,
) -> Record:
    runtime, run = batch.runtime, batch.run
    writes = [call for call in calls if call.action.kind == "write"]
    reads = [call for call in calls if call.action.kind == "read"]
    charge = budgets.before_writes(runtime, connection, run, writes)
    with runtime.tables.transactions.committing(connection, ctx):
        applied = runtime.tables.apply(connection, ctx, writes, batch.stored_preview, only)
        if applied.already_so and batch.only_writes:
            raise _Stopped(lifecycle.answer(run, Result(text=ALREADY_SO)))
        if (shown := run.work.resolved.preview) and _moves_totals(applied.changes):
            # Running totals may have moved since the review, so policy sees the real ones.
            real = shown.model_copy(update={"changes": applied.changes, "tallies": applied.tallies})
            _check_policy(batch, calls, votes, real)
        results = lookups.read(batch, connection, ctx, reads)
    charge(applied)
    if ctx.facts != batch.facts:
        runtime.store.facts.save(run, ctx.facts, connection)
    effect_calls, effects = _for_the_outbox(batch, _reviewed_effects(batch, ctx, writes))
    changes, summary = applied.changes, None
    if isinstance(changes, Paged):
        changes, summary = Paged(len(changes)), store_for_receipt(batch, connection, changes)
    else:
        changes = as_reviewed(masking.shown_changes(batch, changes), run.review)
    paging.store_inverse(runtime, connection, run, applied.inverse)
    receipt = Receipt(
        committed_at=moment(run.now()),
        digest=run.review and run.review.digest,
        approvers=tuple(vote.voter.name for vote in votes),
        actions=_as_shown(batch, writes),
        changes=changes,
        summary=summary,
        tallies=applied.tallies,
        edits=run.review.edits if run.review else (),
    )
    run = run.with_resolved(preview=None).with_executed(
        inverse=paging.as_stored(run, applied.inverse),
        irreversible=applied.irreversible,
        effects=effect_calls,
    )
    result = Result(
        receipt=receipt,
        records=findings.as_records(results),
        commands=lookups.commands(batch, calls),
        **dict(findings.omitted(batch, reads, results)),
    )
    return lifecycle.execute(run, receipt, result, effects)


def _moves_totals(changes: Sequence[Change]) -> bool:
    if isinstance(changes, Paged):  # A value that only looks like this costs one more ruling.
        return any('"deltas":' in page or '"follows":' in page for page in changes.pages)
    return any(change.deltas or change.follows for change in changes)


def _reviewed_effects(
    batch: Batch, ctx: Context, writes: list[BoundCall]
) -> tuple[RehearsedEffect, ...]:
    """Return the effects that the batch asked for.

    It is stale unless its rehearsal asked for the same.
    """
    actual = outbox.requested(batch.runtime.effects, ctx)
    if preview := batch.run.work.resolved.preview:
        rehearsed = {call.id for call in writes if call.action.preview}
        then, now = (
            [e for e in each if e.action in rehearsed] for each in (preview.effects, actual)
        )
        if found := differences(then, now):
            raise Stale(*found)
    return actual


def _for_the_outbox(
    batch: Batch, effects: Sequence[RehearsedEffect]
) -> tuple[tuple[Call, ...], tuple[Effect, ...]]:
    """Return the effects as they will be called, and as they are shown."""
    calls, shown = [], []
    for number, effect in enumerate((e for e in effects if not outbox.is_callback(e)), 1):
        id, declared = f"e{number}", batch.runtime.effects.get(effect.path)
        calls.append(Call(id=id, name=effect.path, arguments=effect.values))
        arguments = masking.shown_from_app_code(batch, effect.values)
        idempotent = bool(declared and declared.idempotent)
        shown.append(Effect(id=id, name=effect.name, arguments=arguments, idempotent=idempotent))
    return tuple(calls), tuple(shown)


def _as_shown(batch: Batch, writes: list[BoundCall]) -> tuple[Call, ...]:
    if (review := batch.run.review) is None:
        return tuple(masking.shown_call(batch, call) for call in writes)
    kept = {call.id for call in writes}
    return tuple(
        Call(id=action.id, name=action.name, arguments=action.arguments)
        for action in review.actions
        if action.id in kept
    )
