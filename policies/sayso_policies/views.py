"""A run as one caller may see it."""

from sayso_core.identity import Acting
from sayso_core.records import Record, moment
from sayso_core.runs import Result, Run, State
from sayso_policies.access import sees_details


def view(acting: Acting, record: Record) -> Run:
    outcome = record.outcome
    # While a new review is being made, the last one no longer stands.
    review = record.review if record.state is not State.QUEUED else None
    if review and outcome.votes:
        review = review.model_copy(update={"approvals": tuple(v.approval for v in outcome.votes)})
    run = Run(
        id=record.id,
        state=record.state,
        stage=record.stage,
        tenant=record.tenant,
        requester=record.requester,
        agent=record.request.agent,
        conversation=record.conversation,
        intent=record.request.shown_intent,
        created_at=moment(record.created_at),
        updated_at=moment(record.updated_at),
        review=review,
        result=outcome.result,
        error=outcome.error,
        effects=outcome.effects,
    )
    return run if sees_details(acting, record) else _without_details(run)


def _without_details(run: Run) -> Run:
    review, receipt = run.review, run.result and run.result.receipt
    if review:
        actions = tuple(
            action.model_copy(update={"arguments": {}, "summary": action.name, "reason": ""})
            for action in review.actions
        )
        blank = {"changes": (), "rows": (), "differences": (), "explanation": ""}
        review = review.model_copy(update={"actions": actions, **blank})
    if receipt:
        receipt = receipt.model_copy(update={"actions": (), "changes": ()})
    return run.model_copy(
        update={
            "review": review,
            "result": run.result and Result(receipt=receipt),
            "effects": tuple(e.model_copy(update={"arguments": {}}) for e in run.effects),
        }
    )
