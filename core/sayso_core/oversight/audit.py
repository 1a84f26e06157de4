"""The audit as callers search and read it."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from sayso_core.values import Input, JsonObject, Name, Value

LARGEST_PAGE = 500


def _instant(given: Any) -> datetime:
    try:
        at = given if isinstance(given, datetime) else datetime.fromisoformat(given.strip().upper())
    except (AttributeError, ValueError):
        raise ValueError(
            "write a time like 2031-04-09 or 2031-04-09T14:30:00Z; in a URL, + is %2B"
        ) from None
    return at if at.tzinfo else at.replace(tzinfo=UTC)


Instant = Annotated[datetime, BeforeValidator(_instant)]


class AuditFilter(Input):
    run: Name | None = None
    actor: Name | None = None
    kind: Name | None = None
    text: str | None = Field(None, max_length=200)
    since: Instant | None = None
    until: Instant | None = None  # not included


class AuditSearch(AuditFilter):
    after: str | None = Field(None, pattern=r"^[0-9]{1,18}$")
    limit: int = Field(50, ge=1, le=LARGEST_PAGE)


class LoggedEntry(Value):
    id: int
    at: datetime
    run_id: str | None
    kind: str
    actor: str
    detail: JsonObject
    withheld: bool = False  # part of the detail is not for this caller


class AuditPage(Value):
    entries: tuple[LoggedEntry, ...]
    next: str | None = None  # pass it back as `after`, even if the page is empty
