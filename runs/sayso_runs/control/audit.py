"""Searching the audit, as one caller may see it."""

import re
import time
from collections.abc import Iterator, Sequence

from sayso_core import exact_json
from sayso_core.access.identity import Acting, Scope
from sayso_core.errors import Code, SaysoError
from sayso_core.oversight.audit import (
    LARGEST_PAGE,
    AuditFilter,
    AuditPage,
    AuditSearch,
    LoggedEntry,
)
from sayso_core.search.terms import SHORTEST_ID, Mark, mark, matches_word
from sayso_core.search.words import folded, texts_in, words_of
from sayso_policies import access, searches
from sayso_policies.audit_views import without_details
from sayso_runs.reading.row_names import rows_named
from sayso_runs.runtime import Runtime
from sayso_storage.record import audit_search, run_search
from sayso_storage.record.audit_search import Batch, EntryFilter
from sayso_storage.record.changes import RECEIPT

_MAX_RUNS = 1000  # A part of an id may match this many runs.
LONGEST_SEARCH = 3  # After this many seconds, a page ends, and says where to go on.


def search(runtime: Runtime, acting: Acting, asked: AuditSearch) -> AuditPage:
    wanted, limit = entry_filter(runtime, acting, asked), asked.limit
    before = int(asked.after) if asked.after else None
    size = 4 * limit if asked.text else limit + 1  # Not every entry of a run holds its words.
    entries: list[LoggedEntry] = []
    deadline = time.monotonic() + LONGEST_SEARCH
    for batch in _batches(runtime, acting, wanted, asked.text, before, size):
        entries += batch.entries
        if len(entries) > limit:
            return AuditPage(entries=tuple(entries[:limit]), next=str(entries[limit - 1].id))
        if time.monotonic() > deadline:
            return AuditPage(entries=tuple(entries), next=str(batch.reached))
    return AuditPage(entries=tuple(entries))


def timeline(runtime: Runtime, acting: Acting, run_id: str) -> AuditPage:
    """Return all of one run's entries, oldest first."""
    run = access.readable(acting, runtime.store.queries.load([run_id], work=False).get(run_id))
    entries = found(runtime, acting, EntryFilter(tenant=run.tenant, run_ids=[run.id]))
    return AuditPage(entries=tuple(reversed(list(entries))))


def entry_filter(runtime: Runtime, acting: Acting, asked: AuditFilter) -> EntryFilter:
    if not access.sees_all_runs(acting):
        raise SaysoError(Code.FORBIDDEN, f"This needs the scope {Scope.READ} or {Scope.AUDIT}.")
    tenant, commits = acting.principal.tenant, asked.commits or asked.table is not None
    if commits and not access.sees_all_values(acting):
        raise access.values_withheld("The history of rows")
    matches = searches.with_words(acting, asked.text or "")
    if commits and asked.actor:
        # Sayso is the actor of every commit, so here the filter means who asked or decided.
        matches.append(mark(Mark.PERSON, asked.actor.casefold()))
    return EntryFilter(
        tenant=tenant,
        run_ids=_runs_named(runtime, tenant, asked.run) if asked.run else None,
        actor=None if commits else asked.actor,
        kind=asked.kind,
        since=asked.since,
        until=asked.until,
        matches=matches,
        fragment=_fragment(asked.text or ""),
        commits=commits,
        rows=rows_named(runtime, tenant, asked.table, asked.key) if asked.table else None,
    )


def found(
    runtime: Runtime, acting: Acting, wanted: EntryFilter, text: str | None = None
) -> Iterator[LoggedEntry]:
    for batch in _batches(runtime, acting, wanted, text, None, LARGEST_PAGE):
        yield from batch.entries


def _batches(
    runtime: Runtime,
    acting: Acting,
    wanted: EntryFilter,
    text: str | None,
    before: int | None,
    size: int,
) -> Iterator[Batch]:
    """The text is looked for only in what the caller is shown, so it cannot probe the rest."""
    for entries, reached in audit_search.batches(runtime.store.database, wanted, before, size):
        if wanted.commits:
            shown = _as_commits(runtime, wanted, entries)
        else:
            shown = _as_seen(runtime, acting, entries)
        yield Batch([entry for entry in shown if not text or _holds(entry, text)], reached)


def _runs_named(runtime: Runtime, tenant: str, part: str) -> list[str]:
    part = part.lower()
    ids = run_search.with_id(runtime.store.database, tenant, part, _MAX_RUNS + 1)
    if len(ids) > _MAX_RUNS or len(part) < SHORTEST_ID:
        message = "run: give more of the id, such as its last eight characters"
        raise SaysoError(Code.INVALID_REQUEST, message)
    return ids or [part]


def _as_seen(
    runtime: Runtime, acting: Acting, entries: Sequence[LoggedEntry]
) -> Sequence[LoggedEntry]:
    if access.sees_all_values(acting):
        return entries
    runs = runtime.store.queries.load({e.run_id for e in entries if e.run_id}, work=False)
    own = {id for id, run in runs.items() if access.sees_details(acting, run)}
    return [e if e.run_id is None or e.run_id in own else without_details(e) for e in entries]


def _as_commits(
    runtime: Runtime, wanted: EntryFilter, entries: Sequence[LoggedEntry]
) -> Sequence[LoggedEntry]:
    """Add each commit's request, and keep only its changes to the rows that were asked about."""
    store, rows = runtime.store, wanted.rows
    requests = audit_search.requests(store.database, {e.run_id for e in entries if e.run_id})

    def completed(entry: LoggedEntry, run_id: str) -> LoggedEntry:
        receipt = dict(entry.detail["receipt"])
        if rows and rows.key:
            changes = list(store.changes.each(run_id, RECEIPT, rows))
            receipt["changes"] = exact_json.plain(changes, exclude_none=True)
            receipt.pop("summary", None)
        elif rows and "summary" not in receipt:
            receipt["changes"] = [c for c in receipt.get("changes", ()) if c["table"] == rows.table]
        detail = {**requests.get(run_id, {}), "receipt": receipt}
        return entry.model_copy(update={"detail": detail})

    return [completed(entry, entry.run_id) if entry.run_id else entry for entry in entries]


def _fragment(text: str) -> str:
    """Return part of the text that JSON does not escape, and that both databases fold alike."""
    parts = re.findall(r"[a-z0-9]+", text.lower()) or re.findall(r"[!#-\[\]-~]+", text)
    return str(max(parts, key=len, default=""))


def _holds(entry: LoggedEntry, text: str) -> bool:
    """Each part of the text must be there as typed, and its words must start where words do."""
    shown = folded("\n".join(texts_in([entry.kind, entry.actor, entry.detail])))
    words = set(words_of(shown))

    def is_there(part: str) -> bool:
        if len(part) >= SHORTEST_ID and part in (entry.run_id or ""):
            return True
        return part in shown and all(matches_word(word, words) for word in words_of(part))

    return all(map(is_there, folded(text).split()))
