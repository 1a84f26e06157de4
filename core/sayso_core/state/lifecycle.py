"""The state machine. Each transition is a pure function from a record to the next.

Nothing else sets a run's state, its stage or where it waits.
"""

import random

from sayso_core.errors import Code, SaysoError, Unavailable
from sayso_core.review.reviews import Review
from sayso_core.review.revisions import RefusedEdit
from sayso_core.state.events import Event
from sayso_core.state.payloads import PendingEdit
from sayso_core.state.places import Queue, Wait
from sayso_core.state.records import Record
from sayso_core.state.runs import OPEN, Effect, EffectState, Receipt, Result, RunError, Stage, State

SYSTEM = "sayso"  # The audit log gives this name for whatever no person did.
MAX_LAPSES = 5
MAX_SETBACKS = 10
MAX_NEW_REVIEWS = 3

_ENDS_BADLY = {State.CANCELLED, State.FAILED}
MOVES = {
    State.QUEUED: {State.QUEUED, State.PARKED, State.APPROVED, State.ANSWERED} | _ENDS_BADLY,
    State.PARKED: {State.QUEUED, State.APPROVED, State.CANCELLED},
    State.APPROVED: {State.QUEUED, State.EXECUTED, State.ANSWERED} | _ENDS_BADLY,
}


class IllegalMove(RuntimeError):
    pass


# These transitions change the run's state.


def _move(run: Record, state: State, stage: Stage) -> Record:
    if state not in MOVES.get(run.state, ()):
        raise IllegalMove(f"A run cannot go from {run.state} to {state}.")
    if state in OPEN:
        place = Wait.REVIEW if state is State.PARKED else Wait.READY
        event = Event(run.id, "phase", run.now(), {"state": state, "stage": stage})
    else:
        place, error = Wait.RETENTION, run.outcome.error
        event = Event(run.id, "end", run.now(), {"state": state, "code": error and error.code})
    return run.moved(
        stored=run.before,
        state=state,
        stage=stage,
        waits_in=place,
        due_in=0,
        lapses=0 if state in (State.PARKED, State.EXECUTED) else run.lapses,
        events=(*run.events, event),
    )


def queue(run: Record, stage: Stage) -> Record:
    return _move(run, State.QUEUED, stage)


def park(run: Record, review: Review) -> Record:
    run = _move(run, State.PARKED, Stage.REVIEW)
    if editors := run.work.decided.editors:
        run = run.with_decided(edits=review.edits).with_outcome(editors=editors)
    run = run.moved(review=review, generation=review.generation, parked_at=run.now())
    run = run.with_event("review", digest=review.digest, quorum=review.quorum)
    return run.with_audit("reviewed", SYSTEM, review=review)


def approve(run: Record) -> Record:
    return _move(run, State.APPROVED, Stage.EXECUTE)


def _without_review(run: Record, differences: tuple[str, ...]) -> Record:
    """No approval outlives the review that it was given for."""
    run = run.with_decided(differences=differences, only=None, last_only=run.work.decided.only)
    run = run.with_outcome(votes=(), refused_edit=None)
    return run.with_proposed(from_model=False).with_resolved(preview=None)


def try_edit(run: Record, pending: PendingEdit) -> Record:
    """Queue an edit for its rehearsal. Nothing else changes yet, so a refusal loses nothing."""
    return queue(run.with_decided(pending_edit=pending), Stage.RESOLVE)


def apply_edit(run: Record) -> Record:
    """Take up the pending edit, if there is one. It is stored only with the new review."""
    decided = run.work.decided
    if (pending := decided.pending_edit) is None:
        return run
    edit = pending.edit
    run = _without_review(run, (f"{edit.name} edited the request.",))
    run = run.with_work(batch=pending.batch).with_proposed(explanation="")
    return run.with_decided(
        pending_edit=None, editors=(*decided.editors, edit.name), edits=(*decided.edits, edit)
    )


def _refuse_edit(run: Record, message: str) -> Record | None:
    """If it is an edit that cannot go on, go back to the review that it was meant to replace."""
    run = run.before
    pending, review = run.work.decided.pending_edit, run.review
    if pending is None or review is None:
        return None
    refused = RefusedEdit(name=pending.edit.name, message=message)
    run = run.with_decided(pending_edit=None).with_work(setbacks=0)
    run = _move(run.with_outcome(refused_edit=refused), State.PARKED, Stage.REVIEW)
    run = run.with_event("review", digest=review.digest, quorum=review.quorum)
    return run.with_audit("edit_refused", SYSTEM, name=refused.name, message=message)


def go_stale(run: Record, *differences: str) -> Record:
    times = run.work.decided.stale + 1
    if times > MAX_NEW_REVIEWS:
        message = f"The batch went stale {times} times. Last: {differences[0]}"
        return fail(run, SaysoError(Code.STALE, message))
    run = run.with_decided(stale=times).with_audit("stale", SYSTEM, differences=differences)
    return queue(_without_review(run, differences), Stage.RESOLVE)


def execute(run: Record, receipt: Receipt, result: Result, effects: tuple[Effect, ...]) -> Record:
    cannot_undo = run.work.executed.cannot_undo
    run = run.with_outcome(result=result, effects=effects, cannot_undo=cannot_undo)
    run = _move(run, State.EXECUTED, Stage.EXECUTE)
    run = run.with_audit("executed", SYSTEM, receipt=receipt)
    return follow_effects(run) if effects else run


def answer(run: Record, result: Result) -> Record:
    if standing := _refuse_edit(run, result.question or result.text or "It would change nothing."):
        return standing
    run = _move(run.with_outcome(result=result), State.ANSWERED, run.stage)
    return run.with_audit("answered", SYSTEM, records=len(result.records or ()))


def fail(run: Record, error: SaysoError, stage: Stage | None = None) -> Record:
    """`stage` is where the error arose, if that is not the run's present stage."""
    if standing := _refuse_edit(run, error.message):
        return standing
    cause = RunError(code=error.code, stage=stage or run.stage, message=error.message)
    return _end_badly(run, State.FAILED, cause, SYSTEM)


def cancel(run: Record, code: Code, message: str, actor: str = SYSTEM) -> Record:
    cause = RunError(code=code, stage=run.stage, message=message)
    return _end_badly(run, State.CANCELLED, cause, actor)


def halt(run: Record, actor: str = SYSTEM) -> Record:
    return cancel(run, Code.HALTED, "The kill switch stopped this run.", actor)


def expire(run: Record) -> Record:
    return cancel(run, Code.EXPIRED, "The review expired. Retry the run to get a new one.")


def _end_badly(run: Record, state: State, error: RunError, actor: str) -> Record:
    run = _move(run.with_outcome(error=error), state, error.stage)
    return run.with_audit(state, actor, error=error)


# These transitions keep the run's state, and change only where it waits.


def _wait(run: Record, place: Wait | Queue, seconds: float = 0) -> Record:
    return run.moved(stored=run.before, waits_in=place, due_in=seconds)


def claim(run: Record, seconds: float) -> Record:
    """Keep the run with the worker that has it, which saves a trip through the queue."""
    return _wait(run, Wait.CLAIM, seconds)


def enqueue(run: Record, message_id: str, seconds: float) -> Record:
    """Put the run in a message. If no worker claims it in time, a sweeper looks for the message."""
    return run.moved(stored=run.before, waits_in=run.queue, message_id=message_id, due_in=seconds)


def resend(run: Record) -> Record:
    """Send the run to its queue, because its timer has run out or its message was lost."""
    was_lost = run.waits_in is not Wait.TIMER
    return _wait(run, run.queue).moved(resends=run.resends + was_lost)


def delay(run: Record, seconds: float) -> Record:
    return _wait(run, Wait.TIMER, seconds)


def requeue(run: Record, seconds: float = 0) -> Record:
    """Give up a claim, and drop whatever the stage has done so far."""
    return delay(run.before, seconds) if seconds else _wait(run.before, run.before.queue)


def retry_later(run: Record, error: Unavailable) -> Record:
    """Try the stage again after an outage, but not for ever."""
    run = run.before
    setbacks = run.work.setbacks + 1
    if setbacks >= MAX_SETBACKS:
        return fail(run, SaysoError(Code.DATABASE_ERROR, f"{error} It was tried {setbacks} times."))
    return delay(run.with_work(setbacks=setbacks), 0.1 * 2**setbacks)


def rescue(run: Record, spread: float) -> Record:
    """Take a run back from a worker that went silent."""
    run = run.moved(stored=run.before, lapses=run.lapses + 1)
    if run.stage is Stage.DELIVER:
        run = follow_effects(_interrupt_effect(run))
        if run.waits_in is not Wait.READY:
            return run.moved(lapses=0)
    elif run.lapses >= MAX_LAPSES:
        message = f"{run.lapses} workers in turn were lost while they held this run."
        return fail(run, SaysoError(Code.WORKER_LOST, message))
    if run.lapses == 1:
        return _wait(run, run.queue)
    # Runs that keep dying together are spread out, so that the one at fault dies alone.
    return delay(run, random.uniform(0, spread))


# These transitions deliver an executed run's effects, one at a time and in order.


def next_effect(run: Record) -> Effect | None:
    return next((e for e in run.outcome.effects if e.state not in ("done", "skipped")), None)


def mark_effect(run: Record, effect: Effect, state: EffectState) -> Record:
    changed = Effect(
        id=effect.id,
        name=effect.name,
        arguments=effect.arguments,
        idempotent=effect.idempotent,
        state=state,
        attempts=effect.attempts + (state == "sending"),
    )
    effects = tuple(changed if other.id == effect.id else other for other in run.outcome.effects)
    return run.with_outcome(effects=effects)


def settle_effect(run: Record, effect: Effect, state: EffectState) -> Record:
    """Record what a person says became of an uncertain effect, which frees those behind it."""
    return follow_effects(mark_effect(run, effect, state).moved(lapses=0))


def follow_effects(run: Record) -> Record:
    """Point an executed run at its first unfinished effect, which blocks those after it."""
    if (effect := next_effect(run)) is None:
        return _wait(run, Wait.RETENTION).moved(stage=Stage.EXECUTE)
    place = Wait.SETTLEMENT if effect.state == "uncertain" else Wait.READY
    return _wait(run, place).moved(stage=Stage.DELIVER)


def _interrupt_effect(run: Record) -> Record:
    effect = next_effect(run)
    if effect is None or effect.state != "sending":
        return run
    if effect.idempotent and run.lapses < MAX_LAPSES:
        return mark_effect(run, effect, "pending")
    run = mark_effect(run, effect, "uncertain")
    return run.with_audit("effect", SYSTEM, id=effect.id, name=effect.name, state="uncertain")
