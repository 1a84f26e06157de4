"""Keeping, reading and erasing conversations."""

from collections.abc import Sequence

from sayso_core.access.identity import Acting, Scope
from sayso_core.errors import Code, SaysoError
from sayso_core.models.conversations import Chat, ConversationKey, Exchange
from sayso_core.models.providers import Message
from sayso_core.recollection import clipped, compact, ending_of, to_chat
from sayso_core.search.terms import Mark, mark
from sayso_core.state.records import Record, moment
from sayso_core.state.runs import OPEN
from sayso_core.text.redaction import redact
from sayso_policies import access
from sayso_runs.runtime import Runtime, StageRuntime
from sayso_storage.record import audit, run_search


def join(runtime: StageRuntime, run: Record, said: str) -> list[Exchange]:
    """Add a run to its conversation, compact what came before it, and return that."""
    key, memory = _key_of(run), runtime.agents.memory
    own = _exchange(runtime, run, [said])
    stored = [e for e in memory.recall(key) if (e.at, e.run_id) < (own.at, own.run_id)]
    kept = compact(_with_endings(runtime, stored), runtime.limits)
    if run.request.plan:
        return kept
    # An open run's ending is still to change, so it is read afresh each time.
    settled = [e for e in kept if not (e.ending and e.ending.state in OPEN)]
    if changed := [exchange for exchange in settled if exchange not in stored]:
        memory.revise(key, changed)
    if dropped := stored[: len(stored) - len(kept)]:
        memory.drop(key, [exchange.run_id for exchange in dropped])
    memory.add(key, own)
    return kept


def note(runtime: StageRuntime, run: Record) -> None:
    """Add to the conversation a run that no model takes part in, such as an undo."""
    names = ", ".join(call.name for call in run.work.batch)
    join(runtime, run, run.request.shown_intent or redact(f"Run {names}"))


def begin_with(runtime: StageRuntime, run: Record, conversation: str) -> None:
    """Make a run that was in no conversation the first of one."""
    key = ConversationKey(run.tenant, run.requester, conversation)
    runtime.agents.memory.add(key, _exchange(runtime, run, [run.request.shown_intent or ""]))


def remember(
    runtime: StageRuntime, run: Record, said: Sequence[str], steps: Sequence[Message]
) -> None:
    exchange = _exchange(runtime, run, said).model_copy(update={"steps": tuple(steps)})
    if not run.request.plan:
        runtime.agents.memory.revise(_key_of(run), compact([exchange], runtime.limits))


def messages(runtime: Runtime, acting: Acting, conversation: str) -> Chat:
    key = _own(acting, conversation)
    exchanges = runtime.agents.memory.recall(key)
    return Chat(
        conversation=conversation,
        messages=to_chat(_with_endings(runtime, exchanges)),
        more=bool(exchanges) and _has_runs_before(runtime, key, exchanges[0].run_id),
    )


def _has_runs_before(runtime: Runtime, key: ConversationKey, run_id: str) -> bool:
    whose = [mark(Mark.CONVERSATION, key.conversation), mark(Mark.REQUESTER, key.requester)]
    wanted = run_search.RunFilter(tenant=key.tenant, matches=whose)
    return bool(run_search.page(runtime.store.database, wanted, (0, run_id), 1))


def forget(runtime: Runtime, acting: Acting, conversation: str, reason: str) -> Chat:
    access.require(acting, Scope.SUBMIT)
    key, database = _own(acting, conversation), runtime.store.database
    runtime.store.facts.erase(*key)
    runtime.agents.memory.erase(key)
    with database.transaction() as connection:
        detail = {"conversation": conversation, "through": acting.principal.name, "reason": reason}
        entry = audit.note(database, connection, key.tenant, "forgot", acting.name, **detail)
    runtime.observers.notify(audit=[entry])
    return Chat(conversation=conversation)


def _own(acting: Acting, conversation: str) -> ConversationKey:
    access.check_acting(acting)
    if not conversation.isprintable() or acting.conversation not in (None, conversation):
        raise SaysoError(Code.NOT_FOUND, "There is no such conversation.")
    return ConversationKey(acting.principal.tenant, acting.name, conversation)


def _key_of(run: Record) -> ConversationKey:
    return ConversationKey(run.tenant, run.requester, str(run.conversation))


def _exchange(runtime: StageRuntime, run: Record, said: Sequence[str]) -> Exchange:
    share = runtime.limits.memory_bytes // 4 // len(said)
    texts = tuple(clipped(text, share) for text in said)
    return Exchange(run_id=run.id, at=moment(run.created_at), said=texts)


def _with_endings(runtime: StageRuntime, exchanges: Sequence[Exchange]) -> list[Exchange]:
    """Fill in how each run ended, which the database knows whoever ended it."""
    unknown = [exchange.run_id for exchange in exchanges if exchange.ending is None]
    runs = runtime.store.queries.load(unknown, work=False) if unknown else {}
    return [
        e.model_copy(update={"ending": ending_of(runs[e.run_id])}) if e.run_id in runs else e
        for e in exchanges
    ]
