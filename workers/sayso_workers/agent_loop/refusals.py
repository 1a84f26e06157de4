"""What a model is told when the calls of its last turn are turned down."""

from collections.abc import Sequence

from sayso_core.actions.calls import Call
from sayso_core.errors import Code, SaysoError
from sayso_core.models.providers import Message
from sayso_core.state import lifecycle
from sayso_core.state.records import Record
from sayso_core.state.runs import RunError, Stage

WORTH_ANOTHER_TRY = frozenset(
    {
        Code.INVALID_BATCH,
        Code.UNKNOWN_ACTION,
        Code.INVALID_ARGUMENTS,
        Code.INVALID_ANSWER,
        Code.ROW_NOT_FOUND,
        Code.TOO_MANY_ROWS,
        Code.CONSTRAINT_VIOLATED,
        Code.REFUSED,
        Code.DENIED,
    }
)


class Refused(SaysoError):
    """The model found no way round a refusal, so the run fails with it."""

    def __init__(self, refusal: RunError) -> None:
        super().__init__(refusal.code, refusal.message)
        self.stage = refusal.stage


def refuse_batch(run: Record, error: SaysoError) -> Record:
    """A model hears why its batch was turned down, and may try again. A caller's run just fails."""
    proposed = run.work.proposed
    if not proposed.from_model:
        return lifecycle.fail(run, error)
    try:
        refusal = refusal_for(error, run.stage, proposed.refusal, proposed.transcript)
    except SaysoError:
        return lifecycle.fail(run, error)
    whose = ", nor did anything that other agents proposed" if proposed.children else ""
    replies = unanswered(proposed.transcript, f"Nothing ran{whose}. {error.message}")
    run = run.with_proposed(transcript=(*proposed.transcript, *replies), refusal=refusal)
    return lifecycle.queue(run.with_work(batch=()), Stage.PROPOSE)


def refusal_for(
    error: SaysoError, stage: Stage, previous: RunError | None, transcript: Sequence[Message]
) -> RunError:
    """Turn the error into a refusal for the model, or raise it if another turn would not help."""
    refusal = RunError(code=error.code, stage=stage, message=error.message)
    tries = [
        [(call.name, call.arguments) for call in message.calls] or message.text
        for message in transcript
        if message.role == "assistant"
    ]
    going_in_circles = refusal == previous and tries[-1] in tries[:-1]
    if going_in_circles or error.code not in WORTH_ANOTHER_TRY:
        raise error
    return refusal


def open_calls(transcript: Sequence[Message]) -> list[Call]:
    answered = {message.call_id for message in transcript}
    return [call for message in transcript for call in message.calls if call.id not in answered]


def unanswered(transcript: Sequence[Message], why: str) -> list[Message]:
    """Return a failed result for each call that has none, or one for the turn as a whole."""
    ids = [call.id for call in open_calls(transcript)] or [None]
    return [Message(role="tool", call_id=id, text=why, failed=True) for id in ids]
