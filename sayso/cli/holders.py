"""Picking tokens or sessions by what an operator typed: an id, or their holder's name."""

from collections.abc import Mapping

from sayso_core.access.identity import Principal
from sayso_core.errors import Code, SaysoError
from sayso_core.text.redaction import redact
from sayso_core.values import did_you_mean

SHORT_ID = 12  # A listing may show only this many characters of an id.


def pick(which: str, holders: Mapping[str, Principal], kind: str) -> tuple[list[str], Principal]:
    """Return the ids that `which` names, and their one holder. `kind` is "token" or "session"."""
    ids = [id for id in holders if which in (id, id[:SHORT_ID])] or [
        id for id, holder in holders.items() if holder.name.casefold() == which.casefold()
    ]
    if not ids:
        names = (holder.name for holder in holders.values())
        advice = did_you_mean(which, names) or f" See `sayso {kind} list`."
        raise SaysoError(Code.NOT_FOUND, f"There is no {kind} {redact(which)!r}.{advice}")
    if len(tenants := sorted({holders[id].tenant for id in ids})) > 1:
        raise SaysoError(
            Code.INVALID_REQUEST,
            f"{which} has {kind}s in {' and '.join(tenants)}. Choose one with --tenant.",
        )
    return ids, holders[ids[0]]
