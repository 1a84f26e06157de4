"""What the model is told about the calls of its last turn."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import to_json

from sayso_core import lifecycle
from sayso_core.calls import Call
from sayso_core.errors import Code, SaysoError
from sayso_core.providers import Message
from sayso_core.records import Record
from sayso_core.runs import RunError, Stage

_WORTH_ANOTHER_TRY = {
    Code.INVALID_BATCH,
    Code.UNKNOWN_ACTION,
    Code.INVALID_ARGUMENTS,
    Code.ROW_NOT_FOUND,
    Code.TOO_MANY_ROWS,
    Code.CONSTRAINT_VIOLATED,
    Code.REFUSED,
    Code.DENIED,
}


def turn_down(run: Record, error: SaysoError) -> Record:
    """A model hears why its batch was turned down, and may try again. A caller's run just fails."""
    if not run.work.from_model or error.code not in _WORTH_ANOTHER_TRY:
        return lifecycle.fail(run, error)
    refusal = RunError(code=error.code, stage=run.stage, message=error.message)
    if refusal == run.work.refusal:
        return lifecycle.fail(run, error)  # it is going in circles
    replies = tuple(
        Message(role="tool", call_id=call.id, text=f"Nothing ran. {error.message}", failed=True)
        for call in run.work.transcript[-1].calls
    )
    run = run.with_work(transcript=(*run.work.transcript, *replies), refusal=refusal, batch=())
    return lifecycle.queue(run, Stage.PROPOSE)


def with_results(run: Record, calls: Sequence[Call], results: Sequence[Any]) -> Record:
    replies = (
        Message(role="tool", call_id=call.id, text=to_json(result).decode())
        for call, result in zip(calls, results, strict=True)
    )
    return run.with_work(transcript=(*run.work.transcript, *replies), refusal=None)
