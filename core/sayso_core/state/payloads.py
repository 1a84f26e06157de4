"""What is stored with a run: the request, what each stage leaves for the next, and the outcome.

Stored JSON leaves defaults out, so a new field needs a default. The fields of `Work` and of its
four parts are stored in one flat object, so their names must differ.
"""

from dataclasses import dataclass
from typing import Any, Literal

from sayso_core.access.identity import Principal
from sayso_core.actions.calls import Call
from sayso_core.actions.found import Omitted
from sayso_core.models.providers import Message
from sayso_core.oversight.plans import Plan
from sayso_core.review.changes import Preview
from sayso_core.review.reviews import Vote
from sayso_core.review.revisions import Edit, RefusedEdit
from sayso_core.review.rulings import Requirement
from sayso_core.state.runs import Attachment, Effect, FirstRequest, Result, RunError, Submission
from sayso_core.values import JsonObject

LinkKind = Literal["follow-up", "answer", "retry", "undo"]


@dataclass(frozen=True, kw_only=True)
class Link:
    """How a run goes on from an earlier one."""

    kind: LinkKind
    run_id: str
    first: FirstRequest
    succeeds: str | None = None  # Only one live run at a time may succeed this one.


@dataclass(frozen=True, kw_only=True)
class Request:
    """What was asked. It never changes once the run is stored."""

    submission: Submission
    principal: Principal
    shown_intent: str | None = None
    fingerprint: str = ""  # The submission's hash tells a repeat from a reused key.
    shown_reason: str | None = None
    link: Link | None = None
    undoes: str | None = None  # The retry of an undo has this too.
    plan: Literal["rule", "rehearse"] | None = None  # If it is set, the run only makes a plan.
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


@dataclass(frozen=True, kw_only=True)
class Proposed:
    """The propose stage's payload: the exchange with the model so far."""

    attachments: tuple[Attachment, ...] = ()
    transcript: tuple[Message, ...] = ()
    turns: int = 0
    heard: str = ""  # This is the text of the voice notes.
    steering: tuple[str, ...] = ()  # The requester said this since the model's last turn.
    children: tuple[str, ...] = ()  # These agents took part, so their budgets apply too.
    pending: tuple[Call, ...] = ()  # Child agents proposed these writes, which join the batch.
    from_model: bool = False  # If it is true, a refused batch goes back to the model.
    explanation: str = ""
    refusal: RunError | None = None
    records: list[Any] | None = None  # The latest look-ups returned these.
    omitted: Omitted | None = None


@dataclass(frozen=True, kw_only=True)
class Resolved:
    """The resolve stage's payload: what policy ruled on, and what the rehearsal changed."""

    now: float | None = None  # Actions see this time in the rehearsal and again at the commit.
    basis: str = ""  # This hash covers the actions' code and arguments.
    preview: Preview | None = None


@dataclass(frozen=True, kw_only=True)
class PendingEdit:
    """An edit that waits for its rehearsal. Until that succeeds, the run keeps its old batch."""

    edit: Edit
    batch: tuple[Call, ...]


@dataclass(frozen=True, kw_only=True)
class Decided:
    """The review stage's payload: what approvers chose, and why there is a new review."""

    only: tuple[str, ...] | None = None  # If it is set, only these changes were approved.
    last_only: tuple[str, ...] | None = None  # This was `only` when the last review went stale.
    editors: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()
    pending_edit: PendingEdit | None = None
    answers: tuple[str, ...] = ()  # The stream answers with these ids are already applied.
    required: tuple[Requirement, ...] = ()  # These approvals are needed whatever policy says.
    differences: tuple[str, ...] = ()
    stale_rows: tuple[str, ...] = ()  # These rows made a paged review stale.
    stale: int = 0  # The batch has gone stale this many times.


@dataclass(frozen=True, kw_only=True)
class Executed:
    """The execute stage's payload: how to undo the batch, and the effects to deliver."""

    inverse: Any = None
    irreversible: str | None = None  # If it is set, it says why there can be no undo.
    effects: tuple[Call, ...] = ()  # Each has its import path and its real arguments.

    @property
    def cannot_undo(self) -> str | None:
        return self.irreversible or ("It changed no rows." if self.inverse is None else None)


@dataclass(frozen=True, kw_only=True)
class Work:
    """The fields that every stage uses, and each stage's own payload. Callers never see it."""

    batch: tuple[Call, ...] = ()
    facts: JsonObject | None = None
    plan: Plan | None = None  # The run made this plan, or carries it out.
    setbacks: int = 0  # An outage has interrupted the run this many times.
    proposed: Proposed = Proposed()
    resolved: Resolved = Resolved()
    decided: Decided = Decided()
    executed: Executed = Executed()


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What callers are told. It is already redacted."""

    votes: tuple[Vote, ...] = ()
    result: Result | None = None
    error: RunError | None = None
    effects: tuple[Effect, ...] = ()
    cannot_undo: str | None = None  # This is copied from the work, which views do not load.
    editors: tuple[str, ...] = ()  # So are these.
    refused_edit: RefusedEdit | None = None
    erased: bool = False
