"""Searching runs, and paging through one run's changes."""

from sayso_core.access.identity import Acting
from sayso_core.errors import Code, SaysoError
from sayso_core.inputs import RunsQuery
from sayso_core.search.matches import Match, any_of
from sayso_core.search.terms import Mark, mark
from sayso_core.state.runs import Page, State
from sayso_policies import access, searches
from sayso_policies.views import view
from sayso_runs.deciding.votes import without_revoked_votes
from sayso_runs.reading.row_names import rows_named
from sayso_runs.runtime import Runtime
from sayso_storage.record import run_search
from sayso_storage.record.run_search import Position, RunFilter

MAX_COUNTED = 10_000  # Counting reads each match, so it stops here, except among parked runs.


def list_runs(runtime: Runtime, acting: Acting, query: RunsQuery) -> Page:
    """The newest come first. Parked runs come in the order in which they expire."""
    access.check_acting(acting)
    if (wanted := _filter(runtime, acting, query)) is None:
        return Page(runs=(), total=0)
    database, limit = runtime.store.database, query.limit
    found = run_search.page(database, wanted, _position(query.after, wanted), limit + 1)
    loaded = runtime.store.queries.load([id for _, id in found[:limit]], work=False)
    # A run may have moved on, or been pruned, since it was found.
    runs = [loaded[id] for _, id in found if id in loaded and loaded[id].state in wanted.states]
    runs = without_revoked_votes(runtime.store, runs)
    total = more_than = None
    if query.after is None and len(found) <= limit:
        total = len(runs)
    elif query.after is None and wanted.by_expiry:  # Every waiting review is someone's to-do.
        total = run_search.count(database, wanted)
    elif query.after is None:
        counted = run_search.count(database, wanted, MAX_COUNTED + 1)
        total, more_than = (counted, None) if counted <= MAX_COUNTED else (None, MAX_COUNTED)
    return Page(
        runs=tuple(view(acting, access.in_reach(acting, run)) for run in runs),
        next=_cursor(found[limit - 1], wanted) if len(found) > limit else None,
        total=total,
        more_than=more_than,
    )


def _filter(runtime: Runtime, acting: Acting, query: RunsQuery) -> RunFilter | None:
    """None means that no run can match."""
    tenant = acting.principal.tenant
    matches = searches.with_words(acting, query.q or "")
    if (query.q or "").strip() and not matches:
        raise SaysoError(Code.INVALID_REQUEST, "q: give a word or a number to search for")
    only_own = query.mine or not access.sees_all_runs(acting)
    if only_own:
        matches.append(searches.owned_by(acting))
    if query.person:
        matches.append(mark(Mark.PERSON, query.person.casefold()))
    if query.in_conversation:
        matches.append(mark(Mark.CONVERSATION, query.in_conversation))
    if query.decidable:
        if (decidable := searches.decidable_by(acting)) is None:
            return None
        matches.append(decidable)
    rows = rows_named(runtime, tenant, query.table, query.key) if query.table else None
    if rows and rows.key is None:
        matches.append(_about_table(runtime, rows.table))
    elif rows and not (only_own or access.sees_all_values(acting)):
        raise access.values_withheld("Searching other people's runs by row")
    states = [state for state in State if _is_wanted(state, query)]
    wanted = RunFilter(
        tenant=tenant,
        states=states,
        matches=matches,
        row=rows if rows and rows.key else None,
        since=query.since,
        until=query.until,
    )
    return wanted if states else None


def _is_wanted(state: State, query: RunsQuery) -> bool:
    kind = "lookup" if state is State.ANSWERED else "change"
    may_be_decided = state is State.PARKED or not query.decidable
    return may_be_decided and query.state in (None, state) and query.kind in (None, kind)


def _about_table(runtime: Runtime, table: str) -> Match:
    """A find changes no rows, so it is known by its action's name."""
    actions = [a.name for a in runtime.catalog.actions if a.table and a.table.name == table]
    return any_of(mark(Mark.TABLE, table), *(mark(Mark.ACTION, name) for name in actions))


def _position(after: str | None, wanted: RunFilter) -> Position | None:
    if not after:
        return None
    expiry, _, id = after.rpartition("_")
    if not id.isalnum() or expiry.replace(".", "", 1).isdecimal() != wanted.by_expiry:
        raise SaysoError(Code.INVALID_REQUEST, "`after` must be the `next` of an earlier page.")
    return (float(expiry) if wanted.by_expiry else 0), id


def _cursor(position: Position, wanted: RunFilter) -> str:
    return f"{position[0]!r}_{position[1]}" if wanted.by_expiry else position[1]
