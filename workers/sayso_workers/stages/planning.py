"""The resolve stage of a run that only makes a plan, and of the run that carries a plan out."""

from collections.abc import Callable
from dataclasses import replace

from sayso_core.actions.catalog import BoundCall
from sayso_core.errors import Ask, Code, SaysoError
from sayso_core.oversight.plans import LIFETIME, Forecast, Plan, PlannedAction
from sayso_core.review.changes import Preview
from sayso_core.review.rulings import Requirement
from sayso_core.state import lifecycle
from sayso_core.state.records import Record, moment
from sayso_core.state.runs import Result
from sayso_core.values import new_id
from sayso_runs import conversations
from sayso_runs.runtime import Runtime
from sayso_workers.agent_loop.turns import turn_down
from sayso_workers.stages import resolve as ordinary
from sayso_workers.stages.batch import Batch
from sayso_workers.stages.review import build_review

_WORST_FIRST: tuple[Forecast, ...] = ("deny", "unknown", "confirm", "allow")


def resolve(runtime: Runtime, run: Record) -> Record:
    if run.request.plan:
        return _make(runtime, run.with_resolved(now=run.now()))
    if run.work.plan:
        return _follow(runtime, run)
    return ordinary.resolve(runtime, run)


def _make(runtime: Runtime, run: Record) -> Record:
    # Fingerprints and ctx.uuid() depend on the run's id, so it rehearses as the run to come.
    batch = Batch(runtime, replace(run, id=new_id()), run.work.batch)
    try:
        plan, preview = _plan(batch)
    except Ask as ask:
        return lifecycle.answer(run, Result(question=batch.scrub(ask.question)))
    except (Exception, SystemExit) as error:
        return turn_down(run, batch.explain(error))
    run = run.with_work(plan=plan, batch=batch.frozen(), facts=batch.facts)
    run = run.with_resolved(basis=batch.basis, preview=preview)
    return replace(lifecycle.answer(run, Result()), audit=run.audit)


def _plan(batch: Batch) -> tuple[Plan, Preview | None]:
    run, preview = batch.run, None
    ruled = [_rule_on(batch, call, _no_rehearsal) for call in batch.calls]
    # A batch that is denied on its arguments never runs, not even in a rehearsal.
    if run.request.plan == "rehearse" and all(action.ruling != "deny" for action, _ in ruled):
        preview = seen = ordinary.rehearse(batch)
        ruled = [_rule_on(batch, call, lambda: seen) for call in batch.calls]
    shown = preview or Preview()
    plan = Plan(
        tenant=run.tenant,
        operator=run.requester,
        intent=run.request.shown_intent,
        explanation=batch.redactor.text(run.work.proposed.explanation),
        expires_at=moment(run.now() + LIFETIME),
        rehearsed=preview is not None,
        verdict=min((action.ruling for action, _ in ruled), key=_WORST_FIRST.index),
        actions=tuple(action for action, _ in ruled),
        requirements=tuple(dict.fromkeys(need for _, needs in ruled for need in needs)),
        changes=batch.shown_changes(shown.changes),
        rows=batch.shown_rows(shown.rows),
        tallies=shown.tallies,
        run_id=run.id,
    )
    return plan, preview


class _NotRehearsed(Exception):
    pass


def _no_rehearsal() -> Preview:
    raise _NotRehearsed


def _rule_on(
    batch: Batch, call: BoundCall, preview: Callable[[], Preview]
) -> tuple[PlannedAction, tuple[Requirement, ...]]:
    """One action at a time, so that a denial does not hide the other rulings."""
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
    arguments = batch.shown(call).arguments
    action = PlannedAction(
        id=call.id,
        name=call.action.name,
        arguments=arguments,
        summary=call.action.summarize(arguments),
        ruling=verdict,
        reason=batch.scrub(reason),
        previewed=call.action.preview,
    )
    return action, needs


def _follow(runtime: Runtime, run: Record) -> Record:
    """The execute stage rules again, and holds the batch to the plan's basis and rehearsal."""
    batch, preview = Batch(runtime, run, run.work.batch), run.work.resolved.preview
    try:
        if not batch.of_kind("write"):
            return ordinary.resolve(runtime, run)
        if not (run.work.decided.stale or run.generation):
            if run.conversation:
                conversations.note(runtime, run)
            if not run.work.decided.required:
                return lifecycle.approve(run)
            if preview:
                judgement = batch.judge(batch.calls, lambda: preview)
                return lifecycle.park(run, build_review(batch, run, judgement))
    except (Exception, SystemExit) as error:
        return lifecycle.fail(run, batch.explain(error))
    # Anything but what the plan showed is for a person to see, whatever policy allows.
    default = runtime.default_confirm.requirement
    required = run.work.decided.required or (default,)
    return ordinary.resolve(runtime, run.with_work(plan=None).with_decided(required=required))
