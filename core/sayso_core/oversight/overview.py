"""A tenant at a glance. Nothing here holds an intent, an argument, a row or a memory's content."""

from datetime import datetime
from typing import Literal

from sayso_core.access.delegations import Delegation
from sayso_core.actions.catalog import Kind
from sayso_core.errors import Code
from sayso_core.models.conversations import ConversationInfo
from sayso_core.oversight.control import Halt
from sayso_core.state.runs import State
from sayso_core.values import JsonObject, Value

Window = Literal["1h", "24h", "7d", "30d"]
Status = Literal["halted", "over_budget", "working", "waiting", "idle"]


class AgentStatus(Value):
    name: str
    status: Status
    working: int
    parked: int


class OpenRuns(Value):
    queued: int
    parked: int
    approved: int


class RecentRun(Value):
    id: str
    state: State
    requester: str
    agent: str | None
    updated_at: datetime
    code: Code | None


class PendingApproval(Value):
    id: str
    requester: str
    agent: str | None
    actions: tuple[str, ...]
    changes: int
    quorum: int
    approvals: int
    expires_at: datetime


class BudgetStatus(Value):
    agent: str | None
    window: float
    resets_at: datetime
    limits: dict[str, float]
    used: dict[str, float]
    exhausted: bool


class ActionReputation(Value):
    agent: str
    action: str
    score: float
    confidence: float


class Snapshot(Value):
    tenant: str
    at: datetime
    halts: tuple[Halt, ...]
    agents: tuple[AgentStatus, ...]
    runs: OpenRuns
    recent: tuple[RecentRun, ...]
    pending: tuple[PendingApproval, ...]
    budgets: tuple[BudgetStatus, ...]
    delegations: tuple[Delegation, ...]
    memory: tuple[ConversationInfo, ...]
    reputation: tuple[ActionReputation, ...]
    partial: tuple[str, ...]  # These parts were cut off at their limit.
    next: str | None = None  # Pass it back as `after` for more agents, memory and reputation.


class Point(Value):
    """How the runs that began in one step of time ended."""

    at: datetime
    executed: int
    answered: int
    cancelled: int
    failed: int
    wait: float | None  # This is the median wait from review to decision, in seconds.


class WaitBucket(Value):
    up_to: float | None
    count: int


class Waits(Value):
    count: int
    p50: float | None
    p95: float | None
    histogram: tuple[WaitBucket, ...]


class Fleet(Value):
    at: datetime
    step: float
    points: tuple[Point, ...]
    partial: bool  # Older points were left out, and the first may be incomplete.
    waits: Waits
    runs: OpenRuns
    next_expiry: datetime | None
    workers: dict[str, int] | None  # This is None when Redis cannot be reached.


class Alerts(Value):
    """What keeps requests from going through just now."""

    halts: tuple[Halt, ...] = ()
    unstaffed: tuple[str, ...] = ()  # No live worker serves these stages.
    redis_down: bool = False


class OfferedAction(Value):
    name: str
    description: str
    kind: Kind
    parameters: JsonObject
    preview: bool
    table: str | None


class Offer(Value):
    """The part of the catalog that one caller may use."""

    actions: tuple[OfferedAction, ...]
    agents: tuple[str, ...]
