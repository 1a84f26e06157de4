"""What operators see and set."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from sayso_core.access.identity import Principal
from sayso_core.values import Value


class Source(Protocol):
    """Something that agents leave running. `agent` is None for the whole tenant."""

    def list(self, tenant: str, agent: str | None) -> Sequence[str]:
        """Name what is live."""

    def clean_up(self, tenant: str, agent: str | None) -> int:
        """Stop it, and return how many there were."""


class SourceReport(Value):
    name: str
    count: int = 0
    items: tuple[str, ...] = ()  # Only one page of them is listed.
    more: bool = False
    error: str | None = None


class Halt(Value):
    agent: str | None  # None means the whole tenant.
    by: str
    reason: str
    at: datetime


class Inventory(Value):
    """The tenant's kill switches, and what each source holds or has just cleaned up."""

    halts: tuple[Halt, ...]
    sources: tuple[SourceReport, ...] = ()
    next: str | None = None  # Pass it back as `after` for more items.


class TokenInfo(Value):
    principal: Principal
    public_key: str
    parent_id: str | None = None
    created_at: datetime
    expires_at: datetime | None = None
    revoked: bool = False
    valid: bool = True  # A valid token is neither revoked nor expired.


class Meter(NamedTuple):
    """One allowance: a tenant's, or one of its agents', in windows of a fixed length."""

    tenant: str
    agent: str  # An empty name means the whole tenant.
    window: float
    limits: dict[str, float]  # The keys are "runs", "tokens", "cost" and "rows".
