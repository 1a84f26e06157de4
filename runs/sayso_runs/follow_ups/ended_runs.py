"""What can still be done with a run that has ended: undo it, retry it, or settle its effects."""

from typing import Literal

from sayso_core.access.identity import Acting, Scope
from sayso_core.actions.calls import Call
from sayso_core.errors import Code, SaysoError
from sayso_core.state import lifecycle
from sayso_core.state.payloads import Decided, Executed, Proposed
from sayso_core.state.records import Record
from sayso_core.state.runs import EffectState, State, Submission
from sayso_core.text.names import readable
from sayso_core.text.redaction import redact
from sayso_policies import access
from sayso_runs.advance import change
from sayso_runs.follow_ups.links import link_to
from sayso_runs.runtime import Runtime
from sayso_runs.submit import Draft, draft

Settlement = Literal["done", "retry", "skip"]
_SETTLED_AS: dict[Settlement, EffectState] = {"done": "done", "retry": "pending", "skip": "skipped"}


def undo(runtime: Runtime, acting: Acting, run_id: str, reason: str, key: str | None) -> Draft:
    """An undo is always reviewed, and by no fewer people than the run that it undoes."""
    run = _original(runtime, acting, run_id)
    if run.state is not State.EXECUTED:
        raise SaysoError(Code.CANNOT_UNDO, f"The run is {run.state}, so it has nothing to undo.")
    if why := run.work.executed.cannot_undo:
        raise SaysoError(Code.CANNOT_UNDO, f"The run cannot be undone. {why}")
    link = link_to(run, "undo")
    names = (readable(call.name) for call in run.request.submission.actions or ())
    words = link.first.intent or ", ".join(dict.fromkeys(names))
    submission = Submission(
        intent=f"{_undoing(run)}: {words}" if words else f"Undo the run {run.id}",
        actions=(Call(name=runtime.tables.undo_action.name, arguments={"run": run.id}),),
        conversation=_conversation(acting, run),
        reason=reason,
    )
    new, key = draft(runtime, acting, submission, key, link=link, undoes=run.id)
    default = runtime.default_confirm.requirement
    effects = ", ".join(effect.name for effect in run.outcome.effects)
    new = new.with_work(
        proposed=Proposed(
            explanation=effects and f"What happened outside the database stays: {effects}."
        ),
        decided=Decided(required=run.review.requirements if run.review else (default,)),
        executed=Executed(inverse=run.work.executed.inverse),
    )
    return Draft(new, key)


def retry(runtime: Runtime, acting: Acting, run_id: str, reason: str, key: str | None) -> Draft:
    """Draft the same batch, to be rehearsed and ruled on afresh. No model is asked again."""
    run = _original(runtime, acting, run_id)
    if _overdue(run):  # No sweeper has expired it yet.
        run = change(runtime, run_id, lambda found: _expired(access.in_reach(acting, found)))
    if not run.outcome.error or run.outcome.error.code is not Code.EXPIRED:
        raise SaysoError(Code.CONFLICT, "Only a run whose review expired can be retried.")
    if run.outcome.erased:
        raise SaysoError(Code.CONFLICT, "Values were erased from the run, so it cannot be retried.")
    submission = run.request.submission.model_copy(
        update={
            "actions": run.work.batch,
            "requester": None,
            "conversation": _conversation(acting, run),
            "supersedes": None,
            "follows": None,
            "reason": reason,
        }
    )
    link = link_to(run, "retry")
    new, key = draft(runtime, acting, submission, key, link=link, undoes=run.request.undoes)
    work = run.work
    # Whoever proposed or edited the batch the first time still cannot approve it as one of the
    # "others".
    editors = (run.requester, run.request.principal.name, *work.decided.editors)
    # The batch is the edited one, so its edits still show. They opened none of this run's reviews.
    edits = tuple(edit.model_copy(update={"generation": 0}) for edit in work.decided.edits)
    new = new.with_work(
        proposed=Proposed(explanation=work.proposed.explanation, children=work.proposed.children),
        decided=Decided(required=work.decided.required, editors=editors, edits=edits),
        executed=Executed(inverse=work.executed.inverse),
    )
    return Draft(new, key)


def _undoing(run: Record) -> str:
    """To undo an undo is to do the first request again."""
    undid = run.request.undoes and (run.request.shown_intent or "").startswith("Undo")
    return "Redo" if undid else "Undo"


def _overdue(run: Record) -> bool:
    review = run.review if run.state is State.PARKED else None
    return review is not None and review.expires_at.timestamp() <= run.now()


def _expired(run: Record) -> Record:
    return lifecycle.expire(run) if _overdue(run) else run


def _original(runtime: Runtime, acting: Acting, run_id: str) -> Record:
    access.require(acting, Scope.SUBMIT)
    return access.owned_or(Scope.APPROVE, acting, runtime.store.queries.one(run_id))


def _conversation(acting: Acting, run: Record) -> str | None:
    return run.conversation if acting.name == run.requester else None


def settle_effect(
    runtime: Runtime, acting: Acting, run_id: str, effect_id: str, outcome: Settlement, reason: str
) -> Record:
    """A person says what became of an uncertain effect, which frees those behind it."""

    def step(found: Record | None) -> Record:
        run = access.in_reach(acting, found)
        access.require(acting, Scope.REVOKE)
        effect = next((effect for effect in run.outcome.effects if effect.id == effect_id), None)
        if effect is None:
            raise SaysoError(Code.NOT_FOUND, "The run has no such effect.")
        if effect.state != "uncertain":
            raise SaysoError(Code.SETTLED, f"The effect is {effect.state}, not uncertain.")
        state = _SETTLED_AS[outcome]
        run = run.with_audit(
            "settled", acting.name, id=effect.id, state=state, reason=redact(reason)
        )
        return lifecycle.settle_effect(run, effect, state)

    return change(runtime, run_id, step)
