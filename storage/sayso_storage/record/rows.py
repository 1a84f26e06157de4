"""Between a Record and its row."""

import time
from collections.abc import Iterable
from typing import Any

import orjson

from sayso_core.review.reviews import Review
from sayso_core.state.events import Event
from sayso_core.state.payloads import Outcome, Request
from sayso_core.state.places import Queue, Wait
from sayso_core.state.records import Record
from sayso_core.state.runs import Stage, State, Successor
from sayso_storage.record import payloads


def halted(run: str, created_at: str) -> str:
    """A halt covers all that was asked before its restore, so a restore revives nothing."""
    return f"""EXISTS (
        SELECT 1 FROM sayso.halts AS halt
        WHERE halt.tenant = {run}.tenant
          AND (halt.restored_at IS NULL OR {created_at} < halt.restored_at)
          AND (halt.agent = '' OR replace({run}.agents, halt.agent, '') <> {run}.agents))"""


def agent_key(agent: str | None) -> str:
    """Names hold no control characters, so one key is never part of another."""
    return f"\t{agent}\t" if agent else ""


def agent_keys(run: Record) -> str:
    """Return every name whose halt covers the run: its agents, requester and caller's token."""
    people = (run.requester, run.request.principal.name)
    names = (*run.request.agents, *run.work.proposed.children, *people)
    return "".join(map(agent_key, dict.fromkeys(names)))


HALTED = halted("sayso.runs", "sayso.runs.created_at")
LIVE = "state NOT IN ('cancelled', 'failed')"  # A run has one successor at most in such a state.
# An expired retry has the same successor as the run that it retried.
_SUCCESSOR = f"""CASE WHEN state IN ('executed', 'answered', 'cancelled') THEN (
    SELECT id || ' ' || state FROM sayso.runs AS later
    WHERE succeeds IS NOT NULL AND {LIVE} AND succeeds = CASE sayso.runs.state
        WHEN 'cancelled' THEN coalesce(sayso.runs.succeeds, sayso.runs.id) ELSE sayso.runs.id END)
    END"""
_COLUMNS = f"""id, tenant, requester, state, stage, version, generation, lapses, resends,
    created_at, updated_at, parked_at, waits_in, message_id, request, review, outcome,
    {HALTED}, {_SUCCESSOR}, $now"""
WHOLE = f"{_COLUMNS}, work, 0"
FOR_VIEWING = f"{_COLUMNS}, NULL, length(events) - length(replace(events, '\n', ''))"

_NO_OUTCOME = Outcome()
PLACES: dict[str, Wait | Queue] = {place: place for kind in (Wait, Queue) for place in kind}


def to_record(row: Any) -> Record:
    (
        id, tenant, requester, state, stage, version, generation, lapses, resends,
        created_at, updated_at, parked_at, waits_in, message_id, request, review, outcome,
        is_halted, successor, now, work, event_count,
    ) = row  # fmt: skip
    return Record(
        id=id,
        tenant=tenant,
        requester=requester,
        state=State(state),
        stage=Stage(stage),
        version=version,
        generation=generation,
        lapses=lapses,
        resends=resends,
        created_at=created_at,
        updated_at=updated_at,
        parked_at=parked_at,
        waits_in=PLACES[waits_in],
        message_id=message_id,
        request=payloads.load(Request, request),
        work=payloads.load_work(work) if work else payloads.NO_WORK,
        review=Review.model_validate_json(review) if review else None,
        outcome=payloads.load(Outcome, outcome) if outcome else _NO_OUTCOME,
        halted=bool(is_halted),
        successor=successor and _to_successor(*successor.split()),
        event_count=event_count,
        clock_offset=now - time.monotonic(),
    )


def _to_successor(id: str, state: str) -> Successor:
    return Successor(id=id, state=State(state))


NEW = """id text, tenant text, requester text, agents text, key text, stage text, waits_in text,
    due_in float8, message_id text, request text, work text, events text, succeeds text"""


def new_row(run: Record, key: str | None) -> dict[str, Any]:
    return {
        "id": run.id,
        "tenant": run.tenant,
        "requester": run.requester,
        "agents": agent_keys(run),
        "key": key,
        "succeeds": run.request.link and run.request.link.succeeds,
        "stage": run.stage,
        "waits_in": run.waits_in,
        "due_in": run.due_in,
        "message_id": run.message_id,
        "request": payloads.dump(run.request),
        "work": payloads.dump_work(run.work),
        "events": event_lines(run.events),
    }


CHANGED = """id text, version integer, state text, stage text, generation integer, lapses integer,
    resends integer, waits_in text, due_in float8, due_at float8, message_id text,
    parked_at float8, work text, review text, outcome text, events text"""


def changed_row(run: Record) -> dict[str, Any]:
    before = run.before
    row = {
        "id": run.id,
        "version": run.version,
        "state": run.state,
        "stage": run.stage,
        "generation": run.generation,
        "lapses": run.lapses,
        "resends": run.resends,
        "waits_in": run.waits_in,
        "due_in": run.due_in,
        "message_id": run.message_id,
        "parked_at": run.parked_at,
        "events": event_lines(run.events),
    }
    if run.waits_in is Wait.REVIEW and run.review:
        row["due_at"] = run.review.expires_at.timestamp()
    if run.work is not before.work:
        row["work"] = payloads.dump_work(run.work)
    if run.review is not before.review:
        row["review"] = payloads.dump(run.review)
    if run.outcome is not before.outcome:
        row["outcome"] = payloads.dump(run.outcome)
    return row


def event_lines(events: Iterable[Event]) -> str:
    return b"".join(orjson.dumps((e.kind, e.at, e.data)) + b"\n" for e in events).decode()


def to_events(run_id: str, lines: str, after: int) -> list[Event]:
    numbered = enumerate(lines.split("\n")[after:-1], after + 1)
    return [Event(run_id, *orjson.loads(line), id=id) for id, line in numbered]  # type: ignore[misc]
