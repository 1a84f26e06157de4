"""A run as one caller may see it."""

from sayso_core.access.identity import Acting
from sayso_core.errors import Code
from sayso_core.state.records import Record, moment
from sayso_core.state.runs import Result, Run, State
from sayso_policies import quorum
from sayso_policies.access import sees_details

# Any other message may quote an argument or a row: it has an action's, policy's or person's words.
_SAYS_NOTHING_OF_ROWS = frozenset(
    {Code.EXPIRED, Code.SUPERSEDED, Code.HALTED, Code.REVOKED, Code.DEADLINE, Code.WORKER_LOST}
)
_WITHHELD = "The details are for the requester, and for the scopes agents:approve and audit."


def view(acting: Acting, record: Record) -> Run:
    outcome = record.outcome
    # While a new review is being made, the last one no longer stands.
    review = record.review if record.state is not State.QUEUED else None
    if review and outcome.votes:
        review = review.model_copy(update={"approvals": tuple(v.approval for v in outcome.votes)})
    request, link, successor = record.request, record.request.link, record.successor
    is_executed = record.state is State.EXECUTED
    has_expired = outcome.error is not None and outcome.error.code is Code.EXPIRED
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
        progress=quorum.progress(record, acting) if record.state is State.PARKED else None,
        refused_edit=outcome.refused_edit if record.state is State.PARKED else None,
        result=outcome.result,
        error=outcome.error,
        effects=outcome.effects,
        reason=request.shown_reason,
        first=link.first if link else None,
        follows=link.run_id if link and link.kind in ("follow-up", "answer") else None,
        retries=link.run_id if link and link.kind == "retry" else None,
        undoes=request.undoes,
        successor=successor,
        undone=is_executed and successor is not None and successor.state is State.EXECUTED,
        can_undo=is_executed and not successor and not outcome.cannot_undo,
        cannot_undo=outcome.cannot_undo,
        can_retry=has_expired and not successor and not outcome.erased,
        erased=outcome.erased,
    )
    return run if sees_details(acting, record) else _without_details(run)


def _without_details(run: Run) -> Run:
    review, error, receipt = run.review, run.error, run.result and run.result.receipt
    if review:
        actions = tuple(
            action.model_copy(update={"arguments": {}, "summary": action.name, "reason": ""})
            for action in review.actions
        )
        blank: dict[str, object] = {"changes": (), "rows": (), "differences": (), "explanation": ""}
        blank |= {"summary": None, "revision": None, "edits": ()}
        blank["effects"] = tuple(e.model_copy(update={"arguments": {}}) for e in review.effects)
        approvals = tuple(each.model_copy(update={"reason": ""}) for each in review.approvals)
        review = review.model_copy(update={"actions": actions, "approvals": approvals, **blank})
    if receipt:
        receipt = receipt.model_copy(
            update={"actions": (), "changes": (), "summary": None, "edits": ()}
        )
    if error and error.code not in _SAYS_NOTHING_OF_ROWS:
        error = error.model_copy(update={"message": _WITHHELD})
    return run.model_copy(
        update={
            "review": review,
            "error": error,
            "refused_edit": None,
            "cannot_undo": run.cannot_undo and _WITHHELD,
            "result": run.result and Result(receipt=receipt),
            "effects": tuple(e.model_copy(update={"arguments": {}}) for e in run.effects),
        }
    )
