"""Searching the audit, as one caller may see it."""

from collections.abc import Iterator, Sequence
from typing import Any

from sayso_core.access.identity import Acting, Scope
from sayso_core.errors import Code, SaysoError
from sayso_core.oversight.audit import LARGEST_PAGE, AuditPage, AuditSearch, LoggedEntry
from sayso_policies import access
from sayso_policies.audit_views import without_details
from sayso_runs.runtime import Runtime
from sayso_storage.record import audit_search


def search(runtime: Runtime, acting: Acting, asked: AuditSearch) -> AuditPage:
    if not (access.holds(acting, Scope.READ) or access.holds(acting, Scope.APPROVE)):
        raise SaysoError(Code.FORBIDDEN, f"This needs the scope {Scope.READ}.")
    return _page(runtime, acting, asked)


def timeline(runtime: Runtime, acting: Acting, run_id: str) -> AuditPage:
    """All of one run's entries, oldest first."""
    run = access.readable(acting, runtime.store.queries.load([run_id], work=False).get(run_id))
    entries: list[LoggedEntry] = []
    after = None
    while True:
        page = _page(runtime, acting, AuditSearch(run=run.id, limit=LARGEST_PAGE, after=after))
        entries += page.entries
        if (after := page.next) is None:
            return AuditPage(entries=tuple(reversed(entries)))


def _page(runtime: Runtime, acting: Acting, asked: AuditSearch) -> AuditPage:
    """Neither the entries nor `next` depend on withheld text, so a search cannot probe it."""
    database, tenant = runtime.store.database, acting.principal.tenant
    low, high, has_older = audit_search.stretch(database, tenant, asked)
    text = (asked.text or "").strip().lower()
    size = LARGEST_PAGE if text else asked.limit + 1
    entries: list[LoggedEntry] = []
    while len(entries) <= asked.limit:
        found = audit_search.candidates(database, tenant, asked, low, high, size)
        entries += (e for e in _as_seen(runtime, acting, found) if not text or _holds(e, text))
        if len(found) < size:
            break
        high = found[-1].id
    if len(entries) > asked.limit:
        return AuditPage(
            entries=tuple(entries[: asked.limit]), next=str(entries[asked.limit - 1].id)
        )
    return AuditPage(entries=tuple(entries), next=str(low) if has_older else None)


def _as_seen(
    runtime: Runtime, acting: Acting, entries: Sequence[LoggedEntry]
) -> Sequence[LoggedEntry]:
    if not entries or access.holds(acting, Scope.APPROVE):
        return entries
    runs = runtime.store.queries.load({e.run_id for e in entries if e.run_id}, work=False)
    own = {id for id, run in runs.items() if access.sees_details(acting, run)}
    return [e if e.run_id is None or e.run_id in own else without_details(e) for e in entries]


def _holds(entry: LoggedEntry, text: str) -> bool:
    values = _values([entry.run_id, entry.kind, entry.actor, entry.detail])
    return any(text in value.lower() for value in values)


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _values(part)
    elif value is not None:
        yield str(value)
