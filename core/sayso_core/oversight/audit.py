"""The audit as callers search and read it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from sayso_core.search.filters import RowFilter, TimeFilter
from sayso_core.values import Input, JsonObject, Name, Value

LARGEST_PAGE = 500

# A caller who may not see a run's values is shown only what is named here, so a new kind of
# entry starts out withheld.
_ASKED = dict.fromkeys(
    ("through", "agent", "intent", "actions", "reason", "undoes", "retries", "follows")
)
# The message is left out, since it may quote a row.
_ENDED = {"error": dict.fromkeys(("code", "stage"))}
_EFFECT = dict.fromkeys(("id", "name", "state", "reason"))
_PUBLIC: dict[str, dict[str, Any]] = {
    "submitted": _ASKED,
    "simulated": _ASKED,
    "planned": {"plan": dict.fromkeys(("id", "verdict", "expires_at"))},
    "reviewed": {"review": dict.fromkeys(("digest", "generation", "quorum", "expires_at"))},
    "decided": dict.fromkeys(("through", "verdict", "digest", "only")),
    "edit_refused": {"name": None},
    "executed": {"receipt": dict.fromkeys(("committed_at", "digest", "approvers"))},
    "answered": {"records": None},
    "cancelled": _ENDED,
    "failed": _ENDED,
    "effect": _EFFECT,
    "settled": _EFFECT,
}


class AuditFilter(RowFilter, TimeFilter, Input):
    run: Name | None = None  # This is a run's id, or its start or end.
    actor: Name | None = None
    kind: Name | None = None
    text: str | None = Field(None, max_length=200)
    commits: bool = False  # Only commits are wanted, each with its request. `table` implies this.


class AuditExport(AuditFilter):
    format: Literal["csv", "jsonl", "values"] = "csv"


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
    withheld: bool = False  # Part of the detail is not for this caller.


class AuditPage(Value):
    entries: tuple[LoggedEntry, ...]
    next: str | None = None  # Pass this back as `after` to get the next page.


def public_part(kind: str, detail: JsonObject) -> JsonObject:
    """Return the part of a run's entry that holds no arguments or row values."""
    return dict(_only(detail, _PUBLIC.get(kind, {})))


def _only(value: Any, shown: dict[str, Any] | None) -> Any:
    if shown is None:
        return value
    return {name: _only(part, shown[name]) for name, part in value.items() if name in shown}
