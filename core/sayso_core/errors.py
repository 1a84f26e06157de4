"""Every way a request is refused or a run ends badly."""

from collections.abc import Iterable, Sequence
from enum import StrEnum, auto
from itertools import islice
from typing import Self

from sayso_core.actions.options import Option


class Code(StrEnum):
    # A request was refused, and nothing was stored.
    INVALID_REQUEST = auto()
    TOO_LARGE = auto()
    UNAUTHENTICATED = auto()
    FORBIDDEN = auto()
    NOT_FOUND = auto()
    CONFLICT = auto()
    WRONG_DIGEST = auto()
    SETTLED = auto()
    RATE_LIMITED = auto()
    UNAVAILABLE = auto()
    MISCONFIGURED = auto()

    # A run was cancelled.
    REJECTED = auto()
    EXPIRED = auto()
    CANCELLED = auto()
    SUPERSEDED = auto()
    HALTED = auto()
    REVOKED = auto()

    # A run failed.
    INVALID_BATCH = auto()
    UNKNOWN_ACTION = auto()
    INVALID_ARGUMENTS = auto()
    ROW_NOT_FOUND = auto()
    TOO_MANY_ROWS = auto()
    CONSTRAINT_VIOLATED = auto()
    REFUSED = auto()
    DENIED = auto()
    ACTION_FAILED = auto()
    NOT_REPEATABLE = auto()
    STALE = auto()
    CANNOT_UNDO = auto()
    DATABASE_ERROR = auto()
    BUSY = auto()
    DEADLINE = auto()
    OVER_BUDGET = auto()
    GUARDRAIL = auto()
    PROVIDER_FAILED = auto()
    PROVIDER_REFUSED = auto()
    REPLY_CUT_OFF = auto()
    INVALID_ANSWER = auto()
    TURN_LIMIT = auto()
    WORKER_LOST = auto()
    INTERNAL = auto()


class SaysoError(Exception):
    """An error whose message is safe to show and says what to change."""

    def __init__(self, code: Code, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.retry_after = retry_after


class Refuse(SaysoError):
    """Raise this in an action to stop the batch, with words that the requester may read."""

    def __init__(self, message: str) -> None:
        super().__init__(Code.REFUSED, message)


class Misconfigured(SaysoError):
    def __init__(self, message: str) -> None:
        super().__init__(Code.MISCONFIGURED, message)


class Unavailable(SaysoError):
    """A service cannot be reached. The same request may succeed later."""

    def __init__(self, message: str) -> None:
        super().__init__(Code.UNAVAILABLE, message, retry_after=1)


class Contended(Unavailable):
    """A deadlock, serialization failure or lock timeout: the whole transaction can be retried."""


class ReadOnly(Unavailable):
    """The database refused a write, as a standby does until a failover is complete."""

    def __init__(self) -> None:
        super().__init__("The database is read-only for now, as it is during a failover.")


class Outdated(Contended):
    """A migration has changed an action since the batch was validated."""


class Ask(Exception):
    """Raise this in an action to end the run with a question for the requester."""

    def __init__(self, question: str, options: Sequence[Option] = ()) -> None:
        super().__init__(question)
        self.question = question
        self.options = options


class NotDelivered(Exception):
    """Raise this in an effect that surely did not happen, so that it is safe to try again."""


class Stale(Exception):
    """What was reviewed no longer holds. Each difference is a sentence for the next review."""

    def __init__(self, *differences: str) -> None:
        super().__init__("; ".join(differences))
        self.differences = differences
        self.rows: tuple[str, ...] = ()

    def about(self, rows: Iterable[str]) -> Self:
        """Name rows that have moved, by `row_name`, so that a paged review can lead with them."""
        self.rows = tuple(islice(rows, 1000))
        return self
