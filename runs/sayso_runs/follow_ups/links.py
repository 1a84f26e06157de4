"""Linking a run to the one that it follows, answers, retries or undoes."""

from sayso_core.errors import Code, SaysoError
from sayso_core.state.payloads import Link, LinkKind
from sayso_core.state.records import Record
from sayso_core.state.runs import OPEN, FirstRequest
from sayso_runs.runtime import Runtime

_LONGEST_INTENT = 2000  # Every later run of the chain carries this many characters at most.


def link_to(earlier: Record, kind: LinkKind) -> Link:
    """A run may have any number of follow-ups, and one live answer, retry or undo."""
    request = earlier.request
    own = FirstRequest(id=earlier.id, intent=_shortened(request.shown_intent))
    succeeds = None if kind == "follow-up" else earlier.id
    if kind == "retry":
        # A retry takes the expired run's place, so a chain of retries has one successor in all.
        succeeds = (request.link and request.link.succeeds) or request.undoes or earlier.id
    first = request.link.first if request.link else own
    return Link(kind=kind, run_id=earlier.id, first=first, succeeds=succeeds)


def existing_successor(runtime: Runtime, new: Record) -> Record | SaysoError | None:
    """Return the open run that took the new one's place, or the refusal if that run has ended."""
    link = new.request.link
    if not (link and link.succeeds and (found := runtime.store.queries.successor(link.succeeds))):
        return None
    if found.state in OPEN and (link.kind != "answer" or _ask_the_same(found, new)):
        return found
    done = {"undo": "undone", "retry": "retried"}.get(link.kind, "answered")
    code = Code.CANNOT_UNDO if link.kind == "undo" else Code.CONFLICT
    return SaysoError(code, f"The run was already {done}, by the run {found.id}.")


def _ask_the_same(one: Record, other: Record) -> bool:
    first, second = one.request.submission, other.request.submission
    return (first.intent, first.actions) == (second.intent, second.actions)


def _shortened(intent: str | None) -> str | None:
    return f"{intent[:_LONGEST_INTENT]}…" if intent and len(intent) > _LONGEST_INTENT else intent
