"""Taking signed answers off the stream."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from pydantic import ValidationError
from pydantic_core import to_json

from sayso_core.access.signing import Acknowledgement, Answer, is_signed
from sayso_core.errors import Code, SaysoError, Unavailable
from sayso_core.failpoints import Failpoint, reach
from sayso_core.metrics import DROPPED
from sayso_core.state.records import Record
from sayso_runs.advance import Advance
from sayso_runs.decide import Ballot, decide
from sayso_runs.runtime import Runtime
from sayso_storage.transport.streams import StreamEntry
from sayso_workers.dispatch import safe_error

_AT_ONCE = 64  # Taking more would leave one worker with a backlog while another is idle.
_UNSIGNED = SaysoError(Code.UNAUTHENTICATED, "The answer is not signed by a valid token.")


def take_new(runtime: Runtime, store: Advance) -> None:
    _apply(runtime, runtime.transport.streams.read_answers(_AT_ONCE, runtime.limits.poll), store)


def take_abandoned(runtime: Runtime) -> None:
    _apply(runtime, runtime.transport.streams.abandoned_answers(_AT_ONCE, runtime.limits.claim / 2))


def _apply(runtime: Runtime, entries: Sequence[StreamEntry], store: Advance | None = None) -> None:
    """Decide on the answers, and remove every entry unless the database is unavailable."""
    if not entries:
        return
    reach(Failpoint.AFTER_ANSWERS_READ)
    answers = [(answer, entry) for entry in entries if (answer := _parse(runtime, entry))]
    signers, runs = runtime.store.queries.answered({(a.token_id, a.run_id) for a, _ in answers})
    signed, outcomes = [], []
    for answer, entry in answers:
        signer = signers.get(answer.token_id)
        signature = entry.fields.get(b"signature", b"")
        if signer and is_signed(entry.fields[b"answer"], signature, signer.public_key):
            signed.append((answer, signer.principal))
        else:
            outcomes.append((answer, _UNSIGNED))
    runtime.metrics.count(DROPPED, "answer", len(entries) - len(signed))
    ballots = [Ballot(who, answer.run_id, answer.decision, answer.id) for answer, who in signed]
    decided = zip(
        (answer for answer, _ in signed), _decide(runtime, ballots, store, runs), strict=True
    )
    reach(Failpoint.BEFORE_ACKNOWLEDGE)
    replies: defaultdict[str, list[Acknowledgement]] = defaultdict(list)
    for answer, outcome in (*outcomes, *decided):
        if answer.reply_to:
            replies[answer.reply_to].append(
                Acknowledgement(id=answer.id, code=outcome.code, message=outcome.message)
                if isinstance(outcome, SaysoError)
                else Acknowledgement(id=answer.id)
            )
    encoded = {name: to_json(acknowledgements) for name, acknowledgements in replies.items()}
    runtime.transport.streams.finish_answers([entry.id for entry in entries], encoded)


def _decide(
    runtime: Runtime,
    ballots: list[Ballot],
    store: Advance | None,
    runs: dict[str, Record] | None = None,
) -> list[Record | SaysoError]:
    """An answer that raises is refused alone. Left on the stream, it would be retried for ever."""
    try:
        return decide(runtime, ballots, runs, store)
    except Unavailable:
        raise
    except Exception as error:
        if len(ballots) > 1:
            return [_decide(runtime, [ballot], store)[0] for ballot in ballots]
        return [safe_error(ballots[0].run_id, error)]


def _parse(runtime: Runtime, entry: StreamEntry) -> Answer | None:
    data = entry.fields.get(b"answer", b"")
    with suppress(ValidationError):
        if len(data) <= runtime.limits.body_bytes:
            return Answer.model_validate_json(data)
    return None
