"""The resolve stage: validate, rehearse, put to policy, and park or approve."""

from sayso_core.errors import Ask, SaysoError
from sayso_core.review.changes import Preview
from sayso_core.review.paged import Paged
from sayso_core.state import lifecycle
from sayso_core.state.records import Record
from sayso_core.state.runs import Result
from sayso_runs import conversations
from sayso_runs.advance import route
from sayso_runs.runtime import StageRuntime
from sayso_workers.agent_loop.refusals import refuse_batch
from sayso_workers.stages import masking
from sayso_workers.stages.batch import ALREADY_SO, Batch
from sayso_workers.stages.planning import make_plan
from sayso_workers.stages.results import findings, lookups
from sayso_workers.stages.results.questions import asking
from sayso_workers.stages.reviews import paging
from sayso_workers.stages.reviews.review import build_review
from sayso_workers.stages.reviews.summaries import Listing, listing_for_review


def resolve_batch(runtime: StageRuntime, run: Record) -> Record | None:
    if run.request.plan:
        return make_plan(runtime, run)
    return _follow_plan(runtime, run) if run.work.plan else _resolve_afresh(runtime, run)


def _resolve_afresh(runtime: StageRuntime, run: Record) -> Record | None:
    if run.conversation and run.request.submission.actions is not None and not run.generation:
        # No model saw the run, yet the conversation should remember it.
        conversations.note(runtime, run)
    run = lifecycle.apply_edit(run).with_resolved(now=run.now())
    batch = Batch(runtime, run, run.work.batch)
    try:
        return _park_or_approve(batch) if batch.of_kind("write") else _answer(batch)
    except Ask as ask:
        return lifecycle.answer(run, asking(batch, ask))
    except (Exception, SystemExit) as error:
        return refuse_batch(run, _after_review(run, masking.explain(batch, error)))


def _after_review(run: Record, error: SaysoError) -> SaysoError:
    """Add what has changed since the last review, which is why the batch now fails."""
    if not run.work.decided.differences or run.before.work.decided.pending_edit:
        return error
    return SaysoError(error.code, f"{run.work.decided.differences[0]} {error.message}")


def _answer(batch: Batch) -> Record:
    batch.judge(batch.calls, Preview)
    results, _ = lookups.look_up(batch)
    result = Result(
        records=findings.as_records(results),
        **dict(findings.omitted(batch, batch.of_kind("read"), results)),
        commands=lookups.commands(batch, batch.calls),
        text=batch.redactor.text(batch.run.work.proposed.explanation) or None,
    )
    return lifecycle.answer(batch.run, result)


def _park_or_approve(batch: Batch) -> Record | None:
    previews: list[Preview] = []

    def preview() -> Preview:
        if not previews:
            previews.append(batch.rehearse())
        return previews[0]

    judgement = batch.judge(batch.calls, preview)
    # A run that has been reviewed once is always reviewed again.
    needs_review = judgement.requirements or batch.run.work.decided.required or batch.run.generation
    if needs_review and any(call.action.preview or call.action.has_refs for call in batch.calls):
        preview()
    if previews and previews[0].already_so and batch.only_writes:
        return lifecycle.answer(batch.run, Result(text=ALREADY_SO))
    run = batch.run.with_work(batch=batch.frozen(), facts=batch.facts)
    rehearsed = previews[0] if previews else None
    run = run.with_resolved(basis=batch.basis, preview=paging.preview_as_stored(run, rehearsed))
    run = run.with_proposed(transcript=(), attachments=())
    listing = None
    if needs_review:
        if rehearsed and isinstance(rehearsed.changes, Paged):
            listing = listing_for_review(batch, run, rehearsed.changes)
        review = build_review(batch, run, judgement, listing and listing.summary)
        run = lifecycle.park(run, review)
    else:
        run = lifecycle.approve(run)
    if rehearsed and paging.is_paged(rehearsed):
        return _store_with_pages(batch, run, rehearsed, listing)
    return run


def _store_with_pages(
    batch: Batch, run: Record, preview: Preview, listing: Listing | None
) -> Record | None:
    """A transition is stored together with its pages or not at all. None means the claim is lost.

    This takes seconds, so it is done here and not by the writer that all runs share.
    """
    runtime = batch.runtime
    with runtime.store.database.transaction() as connection:
        if not runtime.store.runs.begin_commit(connection, run, ()):
            return None
        paging.store_preview(runtime, connection, run, preview)
        if listing:
            listing.store(batch, connection, run.generation)
        if saved := runtime.store.runs.save(route([run], runtime.limits.claim), connection):
            return saved[0]
        connection.rollback()
    return None


def _follow_plan(runtime: StageRuntime, run: Record) -> Record | None:
    """The execute stage rules again, and holds the batch to the plan's basis and rehearsal."""
    batch, decided = Batch(runtime, run, run.work.batch), run.work.decided
    try:
        if not batch.of_kind("write"):
            return _resolve_afresh(runtime, run)
        if not (decided.stale or run.generation):
            if run.conversation:
                conversations.note(runtime, run)
            if not decided.required:
                return lifecycle.approve(run)
            if preview := run.work.resolved.preview:
                judgement = batch.judge(batch.calls, lambda: preview)
                return lifecycle.park(run, build_review(batch, run, judgement))
    except (Exception, SystemExit) as error:
        return lifecycle.fail(run, masking.explain(batch, error))
    # A person must see anything other than what the plan showed, whatever policy allows.
    required = decided.required or (runtime.default_confirm.requirement,)
    return _resolve_afresh(runtime, run.with_work(plan=None).with_decided(required=required))
