"""Finding and counting a tenant's runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sayso_core.review.row_keys import row_id
from sayso_core.search import terms
from sayso_core.search.matches import Match, all_of, any_of
from sayso_core.search.terms import Mark, mark
from sayso_core.state.runs import State
from sayso_storage.database import Database
from sayso_storage.record import figures
from sayso_storage.record.changes import Rows
from sayso_storage.record.search_sql import SearchSql

# The index has to read every match before it can sort them. If matches are common, it is quicker
# to test this many runs in order, so that is tried first.
TESTED_FIRST = 1000
_FURTHER = 10  # Each further round tests this many times as many.
_COMMON = 4  # Matches are counted by testing too, if at least one run in this many is one.
_SKEW = 6 * 3600  # An id is drawn within this many seconds of when its run is stored.

Position = tuple[float, str]  # A parked run's expiry, or else 0, and its id.


@dataclass(frozen=True, kw_only=True)
class RunFilter:
    tenant: str
    states: Sequence[State] = tuple(State)
    matches: Sequence[Match] = ()
    row: Rows | None = None
    since: datetime | None = None
    until: datetime | None = None

    @property
    def by_expiry(self) -> bool:
        return tuple(self.states) == (State.PARKED,)

    @property
    def in_states(self) -> Match:
        if len(self.states) == len(State):
            return mark(Mark.TENANT, self.tenant)
        return any_of(*(mark(Mark.STATE, f"{state} {self.tenant}") for state in self.states))

    @property
    def order(self) -> str:
        return "due_at, id" if self.by_expiry else "id DESC"


class _Tested(NamedTuple):
    position: Position
    passes: Sequence[bool]  # There is one for each of the filter's matches.


def page(
    database: Database, wanted: RunFilter, after: Position | None, limit: int
) -> list[Position]:
    """Return the newest runs first, or parked runs in the order in which they expire."""
    if wanted.row:
        return _by_index(database, wanted, (), after, limit)
    if not wanted.matches:
        sql = SearchSql(database)
        return _positions(database, sql, _in_order(sql, wanted, after, limit))
    tested, reach = _test_first(database, wanted, after), TESTED_FIRST
    found = [position for position, passes in tested if all(passes)]
    if len(tested) < reach:
        return found[:limit]
    # Nothing says how far back the next match lies. So more and more runs are tested, until the
    # index has fewer matches than that to read.
    while len(found) < limit:
        reach *= _FURTHER
        # Asking the index costs as much as it has matches, so a page that is near filling does not.
        is_near, sql = len(found) * _FURTHER >= 2 * limit, SearchSql(database)
        if not is_near and sql.count(sql.index_entries(_rare(wanted, tested)), reach) < reach:
            return _by_index(database, wanted, tested, after, limit)
        tested = []  # No match is rare, so from now on the index is asked for all of them at once.
        found = _by_testing(database, wanted, after, reach, limit)
        if len(found) < limit and _count_unmatched(database, wanted, reach) < reach:
            break
    return found[:limit]


def count(database: Database, wanted: RunFilter, most: int | None = None) -> int:
    """Counting stops at `most`, since it has to read each match."""
    if not wanted.matches and not wanted.row:
        return _count_unmatched(database, wanted, most)
    needs_sample = not wanted.row and (most or len(wanted.matches) > 1)
    tested = _test_first(database, wanted, None) if needs_sample else []
    passing = sum(all(run.passes) for run in tested)
    if most and passing and passing * _COMMON >= len(tested):
        reach = most * _COMMON
        found = len(_by_testing(database, wanted, None, reach, most))
        if found == most or _count_unmatched(database, wanted, reach) < reach:
            return found
    sql = SearchSql(database)
    if wanted.row or wanted.since or wanted.until or _common(wanted, tested):
        return sql.count(_matching(sql, wanted, tested), most)
    return sql.count(sql.index_entries(_rare(wanted, tested)), most)


def with_id(database: Database, tenant: str, part: str, limit: int) -> list[str]:
    """Return the ids that start or end with this text, also of runs that have been pruned."""
    if not (id_terms := terms.id_terms(part)):
        return []
    sql = SearchSql(database)
    found = database.read(
        f"SELECT run_id FROM {sql.rows(any_of(*id_terms))} AND tenant = :tenant LIMIT :limit",
        tenant=tenant,
        limit=limit,
        **sql.parameters,
    )
    return [id for (id,) in found]


def ids_about_row(database: Database, row: Rows) -> list[str]:
    """This includes runs that have been pruned."""
    sql = SearchSql(database)
    return [id for (id,) in database.read(_about_row(sql, row), **sql.parameters)]


def _about_row(sql: SearchSql, row: Rows) -> str:
    """Return a query for the runs that change a row, point at it, or were handed it."""
    assert row.key is not None
    mentioned = mark(Mark.ROW, f"{row.table} {row_id(row.key)}")
    return f"""SELECT run_id FROM {row.changes(sql)}
               UNION SELECT run_id FROM {sql.rows(mentioned)}
                     AND tenant = {sql.bound(row.tenant)}"""


def _by_index(
    database: Database,
    wanted: RunFilter,
    tested: Sequence[_Tested],
    after: Position | None,
    limit: int,
) -> list[Position]:
    sql = SearchSql(database)
    # The subquery's LIMIT keeps the planner from walking the runs in order after all.
    matching = f"SELECT run_id FROM {_matching(sql, wanted, tested)} LIMIT {2**62}"
    due_at = "(SELECT due_at FROM sayso.runs WHERE id = run_id)" if wanted.by_expiry else "0"
    query = f"""
        SELECT due_at, id
        FROM (SELECT {due_at} AS due_at, run_id AS id FROM ({matching}) AS matching) AS found
        WHERE {_beyond(sql, wanted, after)} ORDER BY {wanted.order} LIMIT {sql.bound(limit)}"""
    return _positions(database, sql, query)


def _by_testing(
    database: Database, wanted: RunFilter, after: Position | None, reach: int, limit: int
) -> list[Position]:
    """Return the first matches among the next `reach` runs."""
    sql = SearchSql(database)
    query = f"""SELECT due_at, id FROM ({_in_order(sql, wanted, after, reach)}) AS tested
        WHERE {sql.holds(all_of(wanted.in_states, *wanted.matches), "tested.id")}
        ORDER BY {wanted.order} LIMIT {sql.bound(limit)}"""
    return _positions(database, sql, query)


def _positions(database: Database, sql: SearchSql, query: str) -> list[Position]:
    return [(due_at, id) for due_at, id in database.read(query, **sql.parameters)]


def _count_unmatched(database: Database, wanted: RunFilter, most: int | None) -> int:
    """Count the runs in the filter's states and times, whether or not they match the rest."""
    sql = SearchSql(database)
    states = ", ".join(f"'{State(state)}'" for state in wanted.states)
    in_time = _of_tenant_in_time(sql, wanted)
    return sql.count(f"sayso.runs WHERE state IN ({states}) AND {in_time}", most)


def _in_order(sql: SearchSql, wanted: RunFilter, after: Position | None, limit: int) -> str:
    """One short index scan for each state finds the first runs, however many there are."""
    conditions = f"{_of_tenant_in_time(sql, wanted)} AND {_beyond(sql, wanted, after)}"
    first = f"ORDER BY {wanted.order} LIMIT {sql.bound(limit)}"
    if wanted.by_expiry:
        return f"SELECT due_at, id FROM sayso.runs WHERE state = 'parked' AND {conditions} {first}"
    scans = (
        f"""SELECT * FROM (SELECT 0 AS due_at, id FROM sayso.runs
            WHERE state = '{State(state)}' AND {conditions} {first}) AS {state}"""
        for state in wanted.states
    )
    return f"{' UNION ALL '.join(scans)} {first}"


def _test_first(database: Database, wanted: RunFilter, after: Position | None) -> list[_Tested]:
    sql = SearchSql(database)
    # One subquery reads a run's terms once, and gives a digit for each match.
    digits = " || ".join(f"CASE WHEN {sql.test(m)} THEN '1' ELSE '0' END" for m in wanted.matches)
    found = database.read(
        f"""SELECT due_at, id, (
                SELECT {digits} FROM sayso.search
                WHERE run_id = tested.id AND {sql.test(wanted.in_states)})
            FROM ({_in_order(sql, wanted, after, TESTED_FIRST)}) AS tested
            ORDER BY {wanted.order}""",
        **sql.parameters,
    )
    fails = "0" * len(wanted.matches)
    return [_Tested((at, id), [d == "1" for d in passes or fails]) for at, id, passes in found]


def _common(wanted: RunFilter, tested: Sequence[_Tested]) -> list[Match]:
    """Return the matches that are much more common than the rarest, among the tested runs.

    Looking up a common word costs as much as it has runs, so it is only tested on what the
    rare ones find.
    """
    counts = [sum(run.passes[place] for run in tested) for place in range(len(wanted.matches))]
    most = 10 * (min(counts, default=0) + 1)
    return [match for match, count in zip(wanted.matches, counts, strict=True) if count > most]


def _rare(wanted: RunFilter, tested: Sequence[_Tested]) -> Match:
    """Return the part of the filter that the index is asked for."""
    common = _common(wanted, tested)
    return all_of(wanted.in_states, *(match for match in wanted.matches if match not in common))


def _matching(sql: SearchSql, wanted: RunFilter, tested: Sequence[_Tested]) -> str:
    in_time = sql.between("created_at", wanted.since, wanted.until)
    if wanted.row:
        return f"""sayso.search WHERE run_id IN ({_about_row(sql, wanted.row)})
                   AND {sql.test(all_of(wanted.in_states, *wanted.matches))} AND {in_time}"""
    common = _common(wanted, tested)
    tests = [sql.test(all_of(*common))] if common else []
    return " AND ".join([sql.rows(_rare(wanted, tested)), in_time, *tests])


def _beyond(sql: SearchSql, wanted: RunFilter, after: Position | None) -> str:
    if after is None:
        return "true"
    if wanted.by_expiry:
        return f"(due_at, id) > ({sql.bound(after[0])}, {sql.bound(after[1])})"
    return f"id < {sql.bound(after[1])}"


def _of_tenant_in_time(sql: SearchSql, wanted: RunFilter) -> str:
    """An id begins with the time at which it was drawn, which narrows the scan of the index."""
    conditions = [
        f"tenant = {sql.bound(wanted.tenant)}",
        sql.between("created_at", wanted.since, wanted.until),
    ]
    if wanted.since:
        conditions.append(f"id >= {sql.bound(figures.id_at(wanted.since.timestamp() - _SKEW))}")
    if wanted.until:
        conditions.append(f"id <= {sql.bound(figures.id_at(wanted.until.timestamp() + _SKEW))}")
    return " AND ".join(conditions)
