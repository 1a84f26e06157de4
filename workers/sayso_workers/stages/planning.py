"""Making a plan: a batch that is ruled on, and perhaps rehearsed, but is not started."""

from collections.abc import Callable
from dataclasses import replace

from sayso_core.actions.catalog import BoundCall
from sayso_core.errors import Ask, Code, SaysoError
from sayso_core.oversight.plans import LIFETIME, Forecast, Plan, PlannedAction
from sayso_core.review.changes import Preview
from sayso_core.review.paged import Paged
from sayso_core.review.rulings import Requirement
from sayso_core.state import lifecycle
from sayso_core.state.records import Record, moment
from sayso_core.state.runs import Result
from sayso_core.values import new_id
from sayso_runs.runtime import StageRuntime
from sayso_workers.agent_loop.refusals import refuse_batch
from sayso_workers.stages import masking
from sayso_workers.stages.batch import Batch
from sayso_workers.stages.results.questions import asking
from sayso_workers.stages.reviews import paging
from sayso_workers.stages.reviews.summaries import listing_of

_WORST_FIRST: tuple[Forecast, ...] = ("deny", "unknown", "confirm", "allow")


def make_plan(runtime: StageRuntime, run: Record) -> Record:
    run = run.with_resolved(now=run.now())
    # Fingerprints and ctx.uuid() depend on the run's id, so it rehearses as the run to come.
    batch = Batch(runtime, replace(run, id=new_id()), run.work.batch)
    try:
        plan, preview = _plan(batch)
    except Ask as ask:
        return lifecycle.answer(run, asking(batch, ask))
    except (Exception, SystemExit) as error:
        return refuse_batch(run, masking.explain(batch, error))
    run = run.with_work(plan=plan, batch=batch.frozen(), facts=batch.facts)
    run = run.with_resolved(basis=batch.basis, preview=preview)
    return replace(lifecycle.answer(run, Result()), audit=run.audit)


def _plan(batch: Batch) -> tuple[Plan, Preview | None]:
    run, preview = batch.run, None
    ruled = [_rule_on(batch, call, _no_rehearsal) for call in batch.calls]
    # A batch that is denied on its arguments never runs, not even in a rehearsal.
    if run.request.plan == "rehearse" and all(action.ruling != "deny" for action, _ in ruled):
        preview = seen = batch.rehearse()
        ruled = [_rule_on(batch, call, lambda: seen) for call in batch.calls]
    shown, summary = preview or Preview(), None
    changes, verdicts = shown.changes, [action.ruling for action, _ in ruled]
    requirements = tuple(dict.fromkeys(need for _, needs in ruled for need in needs))
    if isinstance(changes, Paged):
        summary = listing_of(batch, changes).summary.model_copy(update={"locks": shown.locks})
    if paging.is_paged(preview):
        # A plan keeps no pages, so nothing could hold its run to these rows. A review does that.
        verdicts.append("confirm")
        requirements = requirements or (batch.runtime.default_confirm.requirement,)
    plan = Plan(
        tenant=run.tenant,
        operator=run.requester,
        intent=run.request.shown_intent,
        explanation=batch.redactor.text(run.work.proposed.explanation),
        expires_at=moment(run.now() + LIFETIME),
        rehearsed=preview is not None,
        verdict=min(verdicts, key=_WORST_FIRST.index),
        actions=tuple(action for action, _ in ruled),
        requirements=requirements,
        changes=Paged(len(changes)) if summary else masking.shown_changes(batch, changes),
        summary=summary,
        rows=masking.shown_rows(batch, shown.rows),
        tallies=shown.tallies,
        effects=masking.shown_effects(batch, shown.effects),
        run_id=run.id,
    )
    return plan, None if paging.is_paged(preview) else preview


class _NotRehearsed(Exception):
    pass


def _no_rehearsal() -> Preview:
    raise _NotRehearsed


def _rule_on(
    batch: Batch, call: BoundCall, preview: Callable[[], Preview]
) -> tuple[PlannedAction, tuple[Requirement, ...]]:
    """Rule on one action at a time, so that a denial does not hide the other rulings."""
    verdict: Forecast
    needs: tuple[Requirement, ...] = ()
    try:
        judgement = batch.judge([call], preview)
        ruling = judgement.rulings[call.id]
        verdict, reason, needs = ruling.verdict, ruling.reason, judgement.requirements
    except _NotRehearsed:
        verdict, reason = "unknown", "A policy asks what this would change. Rehearse to find out."
    except SaysoError as error:
        if error.code is not Code.DENIED:
            raise
        verdict, reason = "deny", error.message
    arguments = masking.shown_arguments(batch, call)
    action = PlannedAction(
        id=call.id,
        name=call.action.name,
        arguments=arguments,
        summary=call.action.summarize(arguments),
        ruling=verdict,
        reason=masking.scrub(batch, reason),
        previewed=call.action.preview,
    )
    return action, needs
