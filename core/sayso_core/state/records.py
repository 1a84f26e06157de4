"""A run as it is stored. Nothing here is shown to a caller without going through a view."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Concatenate, ParamSpec, Self, TypedDict, Unpack

import orjson

from sayso_core.review.reviews import Review
from sayso_core.state.events import AuditEntry, Event, EventKind
from sayso_core.state.payloads import Decided, Executed, Outcome, Proposed, Request, Resolved, Work
from sayso_core.state.places import Queue, Wait, queue_for
from sayso_core.state.runs import Stage, State, Successor
from sayso_core.values import Value

Fields = ParamSpec("Fields")


def _updater(
    payload: Callable[Fields, object], name: str
) -> Callable[Concatenate["Record", Fields], "Record"]:
    """Make a method that changes one payload. It takes that class's fields, so mypy checks them."""

    def update(run: "Record", /, *_: Fields.args, **fields: Fields.kwargs) -> "Record":
        if name in ("work", "outcome"):
            return run._with(name, _changed(getattr(run, name), fields))
        part = _changed(getattr(run.work, name), fields)
        return run._with("work", _changed(run.work, {name: part}))

    return update


def _changed(value: Any, fields: Mapping[str, Any]) -> Any:
    """This is `dataclasses.replace` for fields that mypy has checked, at a tenth of the cost."""
    copy = object.__new__(type(value))
    vars(copy).update(vars(value), **fields)
    return copy


class _Standing(TypedDict, total=False):
    """The fields of a record that the state machine and storage set."""

    review: Review
    state: State
    stage: Stage
    waits_in: Wait | Queue
    due_in: float
    message_id: str
    generation: int
    lapses: int
    resends: int
    parked_at: float
    version: int
    created_at: float
    updated_at: float
    clock_offset: float
    stored: "Record | None"
    audit: tuple[AuditEntry, ...]
    events: tuple[Event, ...]


@dataclass(frozen=True, kw_only=True)
class Record:
    """Each `with_` method returns a changed copy, which remembers the run as it is stored.

    Only the state machine, in lifecycle.py, changes the state, the stage or where the run waits.
    """

    id: str
    tenant: str
    requester: str
    request: Request
    work: Work
    outcome: Outcome
    review: Review | None = None

    state: State = State.QUEUED
    stage: Stage
    waits_in: Wait | Queue = Wait.READY
    due_in: float = 0  # Its wait ends this many seconds after the write.
    message_id: str | None = None
    generation: int = 0  # It has had this many reviews.
    lapses: int = 0  # This many workers in a row were lost while they held it.
    resends: int = 0  # Its message was lost this many times in a row.
    parked_at: float | None = None

    # Storage sets these when it reads or writes the run.
    version: int = 0  # Every write raises the version, and is guarded by it.
    created_at: float = 0
    updated_at: float = 0
    halted: bool = False
    successor: Successor | None = None
    event_count: int = 0  # Events are counted only when the run is read for viewing.
    clock_offset: float = 0  # This is the database's clock less this process's.

    # These describe the change that is not yet stored and announced.
    stored: "Record | None" = None
    audit: tuple[AuditEntry, ...] = ()
    events: tuple[Event, ...] = ()

    with_work = _updater(Work, "work")
    with_proposed = _updater(Proposed, "proposed")
    with_resolved = _updater(Resolved, "resolved")
    with_decided = _updater(Decided, "decided")
    with_executed = _updater(Executed, "executed")
    with_outcome = _updater(Outcome, "outcome")

    def with_event(self, kind: EventKind, /, **data: Any) -> "Record":
        return self._with("events", (*self.events, Event(self.id, kind, self.now(), data)))

    def with_audit(self, kind: str, actor: str, /, **detail: Any) -> "Record":
        text = orjson.dumps(detail, default=_embed).decode()
        entry = AuditEntry(self.tenant, self.id, kind, actor, text)
        return self._with("audit", (*self.audit, entry))

    def moved(self, **fields: Unpack[_Standing]) -> Self:
        copy: Self = _changed(self, fields)
        return copy

    def as_stored(self) -> Self:
        """Start afresh from a run whose change has been stored and announced."""
        return self.moved(stored=None, audit=(), events=())

    @property
    def conversation(self) -> str | None:
        return self.request.submission.conversation

    @property
    def authors(self) -> set[str]:
        """The case-folded names of those who asked for the batch or edited it."""
        submitter = self.request.principal
        editors = self.work.decided.editors or self.outcome.editors
        names = (self.requester, submitter.name, *submitter.delegated_by, *editors)
        return {name.casefold() for name in names}

    @property
    def queue(self) -> Queue:
        return queue_for(self.stage, bulk=self.request.bulk)

    @property
    def before(self) -> "Record":
        """The run as it was before this change."""
        return self.stored or self

    @property
    def saved(self) -> bool:
        """Whether this change is written, and waits only to be announced."""
        return self.version > self.before.version

    def now(self) -> float:
        """Return the time by the database's clock, which the whole fleet shares."""
        return time.monotonic() + self.clock_offset

    def _with(self, name: str, value: object) -> "Record":
        copy: Record = _changed(self, {name: value, "stored": self.stored or self})
        return copy


def _embed(value: Value) -> orjson.Fragment:
    return orjson.Fragment(value.model_dump_json(exclude_defaults=True))


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
