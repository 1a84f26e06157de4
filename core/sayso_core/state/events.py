"""What happens to a run, for those who watch it and for those who answer for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from sayso_core.values import JsonObject

EventKind = Literal["phase", "turn", "text", "tool", "usage", "child", "steer", "review", "end"]


@dataclass(frozen=True, slots=True)
class Event:
    """An event is always redacted, and holds no arguments or row values."""

    run_id: str
    kind: EventKind
    at: float  # This is in seconds since the epoch.
    data: JsonObject
    id: int | None = None  # Once it is read back, this is its place among the run's events.

    def without_text(self) -> "Event":
        """A model's words may quote rows, so they are for those who may see the rows."""
        return replace(self, data={"text": ""}) if self.kind == "text" else self


@dataclass(frozen=True, slots=True)
class AuditEntry:
    """An audit entry is always redacted."""

    tenant: str
    run_id: str | None
    kind: str
    actor: str
    detail: str  # This is a JSON object.


Observer = Callable[[Event], None]
AuditSink = Callable[[AuditEntry], None]
