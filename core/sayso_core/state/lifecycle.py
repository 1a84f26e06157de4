"""The state machine. Each transition is a pure function from a record to the next."""

import random
from typing import Any

from sayso_core.errors import Code, SaysoError, Unavailable
from sayso_core.review.reviews import Review
from sayso_core.state.records import RETENTION, REVIEW, SETTLEMENT, TIMER, Record
from sayso_core.state.runs import OPEN, Effect, Receipt, Result, RunError, Stage, State

SYSTEM = "sayso"  # the actor of what no person did
MOST_LAPSES = 5
MOST_SETBACKS = 10
MOST_NEW_REVIEWS = 3

_ENDS_BADLY = {State.CANCELLED, State.FAILED}
MOVES = {
    State.QUEUED: {State.QUEUED, State.PARKED, State.APPROVED, State.ANSWERED} | _ENDS_BADLY,
    State.PARKED: {State.QUEUED, State.APPROVED, State.CANCELLED},
    State.APPROVED: {State.QUEUED, State.EXECUTED, State.ANSWERED} | _ENDS_BADLY,
}


class IllegalMove(RuntimeError):
    pass


def _move(run: Record, state: State, stage: Stage, **fields: Any) -> Record:
    if state not in MOVES.get(run.state, ()):
        raise IllegalMove(f"A run cannot go from {run.state} to {state}.")
    waits_in = "" if state in OPEN else RETENTION
    moved = run.but(**{"state": state, "stage": stage, "waits_in": waits_in, "due_in": 0, **fields})
    if state in OPEN:
        return moved.telling("phase", state=state, stage=stage)
    error = moved.outcome.error
    return moved.telling("end", state=state, code=error and error.code)


def queue(run: Record, stage: Stage) -> Record:
    return _move(run, State.QUEUED, stage)


def park(run: Record, review: Review) -> Record:
    return (
        _move(
            run,
            State.PARKED,
            Stage.REVIEW,
            review=review,
            generation=review.generation,
            waits_in=REVIEW,
            parked_at=run.now(),
            lapses=0,
        )
        .telling("review", digest=review.digest, quorum=review.quorum)
        .noting("reviewed", SYSTEM, review=review)
    )


def approve(run: Record) -> Record:
    return _move(run, State.APPROVED, Stage.EXECUTE)


def review_again(run: Record, *differences: str) -> Record:
    """No approval outlives the review that it was given for."""
    again = run.with_work(differences=differences, from_model=False, only=None, preview=None)
    return queue(again.with_outcome(votes=()), Stage.RESOLVE)


def go_stale(run: Record, *differences: str) -> Record:
    if run.work.stale >= MOST_NEW_REVIEWS:
        message = f"The batch went stale {run.work.stale + 1} times. Last: {differences[0]}"
        return fail(run, SaysoError(Code.STALE, message))
    noted = run.with_work(stale=run.work.stale + 1).noting("stale", SYSTEM, differences=differences)
    return review_again(noted, *differences)


def execute(run: Record, receipt: Receipt, result: Result, effects: tuple[Effect, ...]) -> Record:
    done = run.with_outcome(result=result, effects=effects)
    moved = _move(done, State.EXECUTED, Stage.EXECUTE, lapses=0)
    return follow_effects(moved.noting("executed", SYSTEM, receipt=receipt))


def answer(run: Record, result: Result) -> Record:
    moved = _move(run.with_outcome(result=result), State.ANSWERED, run.stage)
    return moved.noting("answered", SYSTEM, records=len(result.records or ()))


def fail(run: Record, error: SaysoError) -> Record:
    return _end_badly(run, State.FAILED, error.code, error.message, SYSTEM)


def cancel(run: Record, code: Code, message: str, actor: str = SYSTEM) -> Record:
    return _end_badly(run, State.CANCELLED, code, message, actor)


def halt(run: Record, actor: str = SYSTEM) -> Record:
    return cancel(run, Code.HALTED, "The kill switch stopped this run.", actor)


def expire(run: Record) -> Record:
    return cancel(run, Code.EXPIRED, "The review expired. Retry the run to get a new one.")


def _end_badly(run: Record, state: State, code: Code, message: str, actor: str) -> Record:
    error = RunError(code=code, stage=run.stage, message=message)
    return _move(run.with_outcome(error=error), state, run.stage).noting(state, actor, error=error)


def hand_back(run: Record, delay: float = 0) -> Record:
    """Give up a claim with the stage's work undone."""
    return run.before.but(waits_in=TIMER if delay else run.before.queue, due_in=delay)


def set_back(run: Record, error: Unavailable) -> Record:
    """Try the stage again later, but not for ever."""
    stored = run.before
    setbacks = stored.work.setbacks + 1
    if setbacks >= MOST_SETBACKS:
        return fail(
            stored, SaysoError(Code.DATABASE_ERROR, f"{error} It was tried {setbacks} times.")
        )
    return stored.with_work(setbacks=setbacks).but(waits_in=TIMER, due_in=0.1 * 2**setbacks)


def lapse(run: Record, spread: float) -> Record:
    """Take a run back from a worker that went silent."""
    lapses = run.lapses + 1
    if run.stage is Stage.DELIVER:
        run = follow_effects(_interrupt_effect(run.but(lapses=lapses)))
        if run.waits_in:
            return run.but(lapses=0)
    elif lapses >= MOST_LAPSES:
        message = f"{lapses} workers in turn were lost while they held this run."
        return fail(run.but(lapses=lapses), SaysoError(Code.WORKER_LOST, message))
    if lapses == 1:
        return run.but(lapses=lapses, waits_in=run.queue)
    # Runs that keep dying together are spread out, so that the one at fault dies alone.
    return run.but(lapses=lapses, waits_in=TIMER, due_in=random.uniform(0, spread))


def next_effect(run: Record) -> Effect | None:
    return next((e for e in run.outcome.effects if e.state not in ("done", "skipped")), None)


def change_effect(run: Record, effect: Effect, **fields: Any) -> Record:
    changed = effect.model_copy(update=fields)
    effects = tuple(changed if other.id == effect.id else other for other in run.outcome.effects)
    return run.with_outcome(effects=effects)


def follow_effects(run: Record) -> Record:
    """Point an executed run at its first unfinished effect, which blocks those after it."""
    if (effect := next_effect(run)) is None:
        return run.but(stage=Stage.EXECUTE, waits_in=RETENTION, due_in=0)
    waits_in = SETTLEMENT if effect.state == "uncertain" else ""
    return run.but(stage=Stage.DELIVER, waits_in=waits_in, due_in=0)


def _interrupt_effect(run: Record) -> Record:
    effect = next_effect(run)
    if effect is None or effect.state != "sending":
        return run
    if effect.idempotent and run.lapses < MOST_LAPSES:
        return change_effect(run, effect, state="pending")
    uncertain = change_effect(run, effect, state="uncertain")
    return uncertain.noting("effect", SYSTEM, id=effect.id, name=effect.name, state="uncertain")
