"""A run as the record keeps it. Nothing here is shown without going through a view."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, Self

import orjson

from sayso_core.access.identity import Principal
from sayso_core.actions.calls import Call
from sayso_core.models.providers import Message
from sayso_core.oversight.plans import Plan
from sayso_core.review.changes import Preview
from sayso_core.review.reviews import Review, Vote
from sayso_core.review.rulings import Requirement
from sayso_core.state.events import AuditEntry, Event, EventKind
from sayso_core.state.runs import Attachment, Effect, Result, RunError, Stage, State, Submission
from sayso_core.values import JsonObject, Value

# What a run can wait in, besides a queue.
CLAIM = "claim"  # a worker holds it, until `due_at` unless renewed
TIMER = "timer"  # it is sent to its stage's queue at `due_at`
REVIEW = "review"  # it expires at `due_at`
SETTLEMENT = "settlement"  # an effect of it is uncertain
RETENTION = "retention"  # it ended at `due_at`

# A tenant with a backlog gets the bulk lane, so that it cannot stand in front of the others.
BULK = ".bulk"
ACTORS = (Stage.PROPOSE, Stage.RESOLVE, Stage.EXECUTE)
QUEUES = tuple(f"{stage}{lane}" for stage in ACTORS for lane in ("", BULK))


def actor_for(stage: Stage) -> Stage:
    return Stage.EXECUTE if stage is Stage.DELIVER else stage


class Request(Value):
    """What was asked. It never changes."""

    submission: Submission
    principal: Principal
    shown_intent: str | None = None
    fingerprint: str = ""  # of the submission, to tell a repeat from a reused key
    undoes: str | None = None
    plan: Literal["rule", "rehearse"] | None = None  # it only makes a plan
    bulk: bool = False

    @property
    def agent(self) -> str | None:
        return self.submission.agent or (self.principal.name if self.principal.is_agent else None)

    @property
    def agents(self) -> tuple[str, ...]:
        """Every name whose halt or budget covers the run."""
        own = (self.principal.name,) if self.principal.is_agent else ()
        named = (self.submission.agent,) if self.submission.agent else ()
        return tuple(dict.fromkeys((*named, *own, *self.principal.delegated_by)))


class Work(Value):
    """What the stages hand to each other."""

    setbacks: int = 0
    plan: Plan | None = None  # that the run made, or that it carries out

    # From propose.
    attachments: tuple[Attachment, ...] = ()
    transcript: tuple[Message, ...] = ()
    turns: int = 0
    heard: str = ""  # the words of the voice notes
    steering: tuple[str, ...] = ()  # said since the model's last turn
    children: tuple[str, ...] = ()  # agents that took part, whose budgets apply too
    pending: tuple[Call, ...] = ()  # child agents' writes, which join the batch
    batch: tuple[Call, ...] = ()
    from_model: bool = False  # so a batch that is turned down goes back to the model
    explanation: str = ""
    refusal: RunError | None = None
    records: list[Any] | None = None  # from the latest look-ups
    facts: JsonObject | None = None

    # From resolve.
    now: float | None = None
    basis: str = ""  # the actions' code and arguments, as they were ruled on
    preview: Preview | None = None

    # From decisions.
    only: tuple[str, ...] | None = None
    editors: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()  # ids of stream answers already applied
    required: tuple[Requirement, ...] = ()  # whatever policy says
    differences: tuple[str, ...] = ()
    stale: int = 0

    # From execute.
    inverse: Any = None
    irreversible: str | None = None
    effects: tuple[Call, ...] = ()  # by import path, with their real arguments


class Outcome(Value):
    """What callers are told. Already redacted."""

    votes: tuple[Vote, ...] = ()
    result: Result | None = None
    error: RunError | None = None
    effects: tuple[Effect, ...] = ()


@dataclass(kw_only=True)
class Record:
    """Treat it as frozen: `but` gives a changed copy that remembers what is stored."""

    id: str
    tenant: str
    requester: str
    state: State
    stage: Stage
    request: Request
    work: Work
    outcome: Outcome
    review: Review | None = None
    version: int = 0  # every write raises it, and is guarded by it
    generation: int = 0  # of the review
    lapses: int = 0
    resends: int = 0
    created_at: float = 0
    updated_at: float = 0
    parked_at: float | None = None
    waits_in: str = ""  # empty: its stage is next, and `advance` picks where
    due_in: float = 0
    message_id: str | None = None

    halted: bool = False  # as of when it was read
    event_count: int = 0  # only when it was read for viewing
    clock_offset: float = 0  # the database's clock less this process's
    stored: "Record | None" = None
    audit: tuple[AuditEntry, ...] = ()
    events: tuple[Event, ...] = ()

    @property
    def conversation(self) -> str | None:
        return self.request.submission.conversation

    @property
    def queue(self) -> str:
        return actor_for(self.stage) + (BULK if self.request.bulk else "")

    @property
    def before(self) -> "Record":
        return self.stored or self

    @property
    def saved(self) -> bool:
        """Whether its changes are written, and wait only to be announced."""
        return self.version > self.before.version

    def now(self) -> float:
        return time.monotonic() + self.clock_offset

    def but(self, **fields: Any) -> Self:
        copy = object.__new__(type(self))  # dataclasses.replace costs ten times as much
        copy.__dict__ = {**self.__dict__, "stored": self.stored or self, **fields}
        return copy

    def with_work(self, **fields: Any) -> Self:
        return self.but(work=self.work.model_copy(update=fields))

    def with_outcome(self, **fields: Any) -> Self:
        return self.but(outcome=self.outcome.model_copy(update=fields))

    def telling(self, kind: EventKind, /, **data: Any) -> Self:
        return self.but(events=(*self.events, Event(self.id, kind, self.now(), data)))

    def noting(self, kind: str, actor: str, /, **detail: Any) -> Self:
        text = orjson.dumps(detail, default=_embed).decode()
        return self.but(audit=(*self.audit, AuditEntry(self.tenant, self.id, kind, actor, text)))

    def announced(self) -> Self:
        return self.but(stored=None, audit=(), events=())


def _embed(value: Value) -> orjson.Fragment:
    return orjson.Fragment(value.model_dump_json(exclude_defaults=True))


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
