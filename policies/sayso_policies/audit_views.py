"""An audit entry for a caller who may not see its run's arguments and changes."""

from typing import Any

from sayso_core.oversight.audit import LoggedEntry

# Only what is named here is shown, so a new kind of entry starts out withheld.
_ASKED = dict.fromkeys(("through", "agent", "intent", "actions"))
_ENDED = {"error": dict.fromkeys(("code", "stage"))}  # a message may quote a row
_EFFECT = dict.fromkeys(("id", "name", "state", "reason"))
_SHOWN: dict[str, dict[str, Any]] = {
    "submitted": {**_ASKED, "reason": None},
    "simulated": {**_ASKED, "reason": None},
    "planned": {"plan": dict.fromkeys(("id", "verdict", "expires_at"))},
    "reviewed": {"review": dict.fromkeys(("digest", "generation", "quorum", "expires_at"))},
    "decided": dict.fromkeys(("through", "verdict", "digest", "only")),
    "executed": {"receipt": dict.fromkeys(("committed_at", "digest", "approvers"))},
    "answered": {"records": None},
    "cancelled": _ENDED,
    "failed": _ENDED,
    "effect": _EFFECT,
    "settled": _EFFECT,
}


def without_details(entry: LoggedEntry) -> LoggedEntry:
    detail = _only(entry.detail, _SHOWN.get(entry.kind, {}))
    return entry.model_copy(update={"detail": detail, "withheld": detail != entry.detail})


def _only(value: Any, shown: dict[str, Any] | None) -> Any:
    if shown is None:
        return value
    return {name: _only(part, shown[name]) for name, part in value.items() if name in shown}
