"""From runs to exchanges, and from exchanges to a model's transcript or a person's chat."""

from collections.abc import Iterator, Sequence

from sayso_core import exact_json
from sayso_core.actions.catalog import Catalog
from sayso_core.limits import Limits
from sayso_core.models.conversations import ChatMessage, Ending, Exchange
from sayso_core.models.providers import Message
from sayso_core.state.records import Record
from sayso_core.state.runs import Result, State
from sayso_core.values import Value

_BRIEF = 400  # An older exchange keeps this many characters of each text.


def clipped(text: str, limit: int) -> str:
    """Cut the text to about `limit` bytes, and say so if it was cut."""
    encoded = text.encode()
    if len(encoded) <= limit:
        return text
    return encoded[:limit].decode(errors="ignore") + " [cut short]"


def ending_of(run: Record) -> Ending:
    result, error, state = run.outcome.result or Result(), run.outcome.error, run.state
    batch = "; ".join(action.summary for action in run.review.actions) if run.review else ""
    if error:
        text = f"Nothing was changed. {error.message}" + (batch and f" The proposal was: {batch}")
        return Ending(state=state, text=text, code=error.code)
    if result.question:
        return Ending(state=state, text=result.question, question=True, choices=result.choices)
    if result.receipt:
        # This comes from the receipt, since an approver may have chosen only part of the batch.
        done = "; ".join(
            f"{c.name} {exact_json.dumps(c.arguments)}" for c in result.receipt.actions
        )
        partly = " Only some of its changes were approved." if _was_narrowed(run) else ""
        whole = batch if batch and not partly else done
        return Ending(state=state, text=f"Done: {whole}.{partly}")
    if state is State.ANSWERED:
        return Ending(state=state, text=_answered(result))
    waiting = f"Waiting for approval, and nothing has changed yet: {batch}"
    return Ending(state=state, text=waiting if state is State.PARKED else "Still working on it.")


def _was_narrowed(run: Record) -> bool:
    return any(vote.approval.only for vote in run.outcome.votes)


def _answered(result: Result) -> str:
    if result.answer is not None:
        return exact_json.dumps(result.answer)
    if result.commands and not result.text:
        return f"Passed to the app: {', '.join(call.name for call in result.commands)}."
    return result.text or f"Found {result.out_of(len(result.records or ()))}."


def compact(exchanges: Sequence[Exchange], limits: Limits) -> list[Exchange]:
    """The newest stay whole, older ones lose their look-ups and long texts, and the oldest go."""
    recent = exchanges[-limits.memory_runs :]
    kept: list[Exchange] = []
    room = limits.memory_bytes
    for exchange in reversed(recent):
        # A quarter of the space is kept for brief exchanges, so that one large look-up does not
        # push them all out.
        whole = _size(exchange) <= room - limits.memory_bytes // 4
        smaller = exchange if whole else _brief(exchange)
        if (room := room - _size(smaller)) < 0:
            break
        kept.append(smaller)
    return kept[::-1]


def _size(value: Value) -> int:
    return len(value.model_dump_json(exclude_defaults=True).encode())


def _brief(exchange: Exchange) -> Exchange:
    ending = exchange.ending
    return exchange.model_copy(
        update={
            "said": tuple(clipped(text, _BRIEF) for text in exchange.said),
            "steps": (),
            "ending": ending and ending.model_copy(update={"text": clipped(ending.text, _BRIEF)}),
        }
    )


def to_transcript(exchanges: Sequence[Exchange], catalog: Catalog) -> Iterator[Message]:
    """Retell the exchanges for a model. Look-ups that this run could not make are left out."""
    for exchange in exchanges:
        yield Message(role="user", text="\n".join(exchange.said))
        if all(catalog.get(call.name) for step in exchange.steps for call in step.calls):
            yield from exchange.steps
        if ending := exchange.ending:
            yield Message(
                role="assistant", text=ending.text, question=ending.question, choices=ending.choices
            )


def to_chat(exchanges: Sequence[Exchange]) -> Iterator[ChatMessage]:
    """Retell the exchanges for a person."""
    for exchange in exchanges:
        run_id, at = exchange.run_id, exchange.at
        for text in exchange.said:
            yield ChatMessage(run_id=run_id, at=at, role="user", text=text)
        if ending := exchange.ending:
            yield ChatMessage(run_id=run_id, at=at, role="assistant", **dict(ending))
