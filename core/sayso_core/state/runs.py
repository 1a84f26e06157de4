"""A run as callers see it, and what they send to start one."""

from datetime import datetime
from enum import StrEnum, auto
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from sayso_core.actions.calls import Call
from sayso_core.actions.choices import Choice
from sayso_core.actions.found import Omitted
from sayso_core.errors import Code
from sayso_core.review.changes import Changes, Tally
from sayso_core.review.reviews import Progress, Review
from sayso_core.review.revisions import Edit, RefusedEdit
from sayso_core.review.summary import Summary
from sayso_core.state.events import Event
from sayso_core.values import Input, JsonObject, Name, Value


class State(StrEnum):
    QUEUED = auto()
    PARKED = auto()
    APPROVED = auto()
    EXECUTED = auto()
    ANSWERED = auto()
    CANCELLED = auto()
    FAILED = auto()


WORKING = frozenset({State.QUEUED, State.APPROVED})
OPEN = WORKING | {State.PARKED}


class Stage(StrEnum):
    PROPOSE = auto()
    RESOLVE = auto()
    REVIEW = auto()
    EXECUTE = auto()
    DELIVER = auto()


class Selection(Input):
    """Rows that the user has picked in the calling app: "these customers"."""

    table: Name
    keys: tuple[int | str | JsonObject, ...] = Field(min_length=1)


class Attachment(Input):
    """An image or a voice note."""

    media_type: str = Field(pattern=r"^(image|audio)/[\w.+-]+$")
    data: str = Field(pattern=r"^[A-Za-z0-9+/]+={0,2}$", repr=False)  # The data is in base64.


class Overrides(Input):
    """Changes to an agent for one run. They can only narrow what it may do."""

    actions: tuple[Name, ...] | None = None
    turns: PositiveInt | None = None
    instructions: str = ""


class Submission(Input):
    intent: str | None = Field(None, pattern=r"\S")
    actions: tuple[Call, ...] | None = None
    agent: Name | None = None
    requester: Name | None = None
    conversation: Name | None = None
    selection: Selection | None = None
    context: JsonObject | str | None = None
    supersedes: Name | None = None
    follows: Name | None = None  # This request goes on from that run, and keeps its first words.
    attachments: tuple[Attachment, ...] = ()
    overrides: Overrides | None = None
    answer_schema: JsonObject | None = None
    reason: str | None = Field(None, max_length=1000)

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if self.intent is None and self.actions is None and not self.attachments:
            raise ValueError("give an `intent` or a list of `actions`")
        return self


class RunError(Value):
    code: Code
    stage: Stage
    message: str


class Receipt(Value):
    committed_at: datetime
    digest: str | None = None  # This is None when policy allowed the batch without a review.
    approvers: tuple[str, ...] = ()
    actions: tuple[Call, ...] = ()
    changes: Changes = ()
    summary: Summary | None = None  # A receipt has this if its changes are paged.
    tallies: tuple[Tally, ...] = ()
    edits: tuple[Edit, ...] = ()  # These changed the batch from what was first asked.


class Result(Omitted):
    records: list[Any] | None = None
    text: str | None = None
    question: str | None = None
    choices: tuple[Choice, ...] = ()  # These are the answers that the question offers.
    commands: tuple[Call, ...] | None = None
    answer: Any = None  # The answer matches the submission's `answer_schema`.
    receipt: Receipt | None = None
    refusal: RunError | None = None  # This says why a batch that the model tried first was refused.


EffectState = Literal["pending", "sending", "done", "uncertain", "skipped"]


class Effect(Value):
    """Something outside the database that happens after the commit."""

    id: str
    name: str
    arguments: JsonObject
    idempotent: bool = False
    state: EffectState = "pending"
    attempts: int = 0


class FirstRequest(Value):
    """The request that a chain of follow-ups, retries and undos began with."""

    id: str
    intent: str | None = None


class Successor(Value):
    """The undo, retry or answer of a run. It has at most one that is not cancelled or failed."""

    id: str
    state: State


Doing = Literal["rehearsing", "summarising", "storing", "committing"]


class Activity(Value):
    """How far a worker has come with a large batch, in rows."""

    doing: Doing
    done: int
    total: int


class Run(Value):
    id: str
    state: State
    stage: Stage
    tenant: str
    requester: str
    agent: str | None = None
    conversation: str | None = None
    intent: str | None = None
    created_at: datetime
    updated_at: datetime
    activity: Activity | None = None  # A large batch has this while a worker is busy with it.
    review: Review | None = None
    progress: Progress | None = None  # A parked run has this.
    refused_edit: RefusedEdit | None = None  # The review's latest edit was refused, if this is set.
    result: Result | None = None
    error: RunError | None = None
    effects: tuple[Effect, ...] = ()

    reason: str | None = None  # The requester gave this for asking.
    first: FirstRequest | None = None
    follows: str | None = None
    retries: str | None = None
    undoes: str | None = None
    successor: Successor | None = None
    undone: bool = False
    can_undo: bool = False
    cannot_undo: str | None = None  # This says why an executed run can have no undo.
    can_retry: bool = False
    erased: bool = False  # Values have been erased from the run.

    @property
    def ended(self) -> bool:
        return self.state not in OPEN


class Events(Value):
    events: tuple[Event, ...]
    ended: bool  # If it is true, there will be no more events.


class Page(Value):
    runs: tuple[Run, ...]
    total: int | None = None  # The first page counts all the runs that match.
    more_than: int | None = None  # This stands in for `total` if there were too many to count.
    next: str | None = None  # Pass this back as `after` to get the next page.
