"""Finding and counting a tenant's runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sayso_core.review.row_keys import row_id
from sayso_core.search import terms
from sayso_core.search.matches import Match, all_of, any_of
from sayso_core.search.terms import Mark, mark
from sayso_core.state.runs import State
from sayso_storage.database import Database
from sayso_storage.record.changes import Rows
from sayso_storage.record.search_sql import SearchSql

# The index has to read every match before it can sort them. If matches are common, it is quicker
# to test this many runs in order, so that is tried first.
TESTED_FIRST = 1000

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
    def match(self) -> Match:
        if len(self.states) == len(State):
            return all_of(mark(Mark.TENANT, self.tenant), *self.matches)
        states = (mark(Mark.STATE, f"{state} {self.tenant}") for state in self.states)
        return all_of(any_of(*states), *self.matches)


def page(
    database: Database, wanted: RunFilter, after: Position | None, limit: int
) -> list[Position]:
    """Return the newest runs first, or parked runs in the order in which they expire."""
    sql = SearchSql(database)
    order = "due_at, id" if wanted.by_expiry else "id DESC"

    def read(statement: str) -> list[Position]:
        found = database.read(f"{statement} LIMIT :limit", limit=limit, **sql.parameters)
        return [(due_at, id) for due_at, id in found]

    if not wanted.matches and not wanted.row:
        return read(f"{_in_order(sql, wanted, after, limit)} ORDER BY {order}")
    if not wanted.row:
        first = f"{_in_order(sql, wanted, after, TESTED_FIRST)} ORDER BY {order}"
        found = read(
            f"""SELECT due_at, id FROM ({first} LIMIT {TESTED_FIRST}) AS tested
                WHERE {sql.holds(wanted.match, "tested.id")} ORDER BY {order}"""
        )
        if len(found) == limit:
            return found
    # The subquery's LIMIT keeps the planner from walking the runs in order after all.
    matching = f"SELECT run_id FROM {_matching(sql, wanted)} LIMIT {2**62}"
    due_at = "(SELECT due_at FROM sayso.runs WHERE id = run_id)" if wanted.by_expiry else "0"
    return read(
        f"""SELECT due_at, id
            FROM (SELECT {due_at} AS due_at, run_id AS id FROM ({matching}) AS matching) AS found
            WHERE {_beyond(sql, wanted, after)} ORDER BY {order}"""
    )


def count(database: Database, wanted: RunFilter) -> int:
    sql = SearchSql(database)
    if not wanted.matches and not wanted.row:
        states = ", ".join(f"'{State(state)}'" for state in wanted.states)
        source = f"""sayso.runs WHERE tenant = {sql.bound(wanted.tenant)}
                     AND state IN ({states}) AND {_in_time(sql, wanted)}"""
    elif wanted.row or wanted.since or wanted.until:
        source = _matching(sql, wanted)
    else:
        source = sql.index_entries(wanted.match)
    return int(database.read(f"SELECT count(*) FROM {source}", **sql.parameters)[0][0])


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
    return f"""SELECT run_id FROM sayso.changes WHERE {row.condition(sql)}
               UNION SELECT run_id FROM {sql.rows(mentioned)}
                     AND tenant = {sql.bound(row.tenant)}"""


def _in_order(sql: SearchSql, wanted: RunFilter, after: Position | None, limit: int) -> str:
    """One short index scan for each state finds the first runs, however many there are."""
    conditions = f"""tenant = {sql.bound(wanted.tenant)}
        AND {_beyond(sql, wanted, after)} AND {_in_time(sql, wanted)}"""
    if wanted.by_expiry:
        return f"SELECT due_at, id FROM sayso.runs WHERE state = 'parked' AND {conditions}"
    most = sql.bound(limit)
    return " UNION ALL ".join(
        f"""SELECT * FROM (
            SELECT 0 AS due_at, id FROM sayso.runs WHERE state = '{State(state)}' AND {conditions}
            ORDER BY id DESC LIMIT {most}) AS {state}"""
        for state in wanted.states
    )


def _matching(sql: SearchSql, wanted: RunFilter) -> str:
    if wanted.row is None:
        return f"{sql.rows(wanted.match)} AND {_in_time(sql, wanted)}"
    return f"""sayso.search AS candidate WHERE run_id IN ({_about_row(sql, wanted.row)})
               AND {sql.holds(wanted.match, "candidate.run_id")} AND {_in_time(sql, wanted)}"""


def _beyond(sql: SearchSql, wanted: RunFilter, after: Position | None) -> str:
    if after is None:
        return "true"
    if wanted.by_expiry:
        return f"(due_at, id) > ({sql.bound(after[0])}, {sql.bound(after[1])})"
    return f"id < {sql.bound(after[1])}"


def _in_time(sql: SearchSql, wanted: RunFilter) -> str:
    return sql.between("created_at", wanted.since, wanted.until)
