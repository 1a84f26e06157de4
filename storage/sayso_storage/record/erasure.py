"""Finding and rewriting stored text, for an erasure. Nothing else may alter the audit."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from sayso_core.errors import Contended
from sayso_core.review.paged import in_pages
from sayso_core.state.events import AuditEntry
from sayso_core.values import JsonObject
from sayso_storage.database import Database, as_json
from sayso_storage.record import audit, indexing, pages
from sayso_storage.record.search_sql import SearchSql

_PAGE = 500
# PostgreSQL's time for each row grows with the pattern, so a longer one is matched here instead.
LONGEST_SENT_PATTERN = 1000
_CHANGED = "The record changed while it was being erased. Try again."


class Place(NamedTuple):
    """A table whose text can hold a row's values."""

    table: str
    key: tuple[str, ...]
    columns: tuple[str, ...]
    run_id: str = "NULL"  # This column names the run that a row belongs to.
    has_tenant: bool = True


_CONVERSATION = ("tenant", "requester", "conversation")
RUNS = Place("runs", ("id",), ("request", "work", "review", "outcome", "events"), "id")
AUDIT = Place("audit", ("id",), ("detail",), "run_id")
CHANGES = Place("changes", ("run_id", "generation", "position"), ("change",), "run_id")
PAGES = Place("pages", ("run_id", "part", "number"), ("content",), "run_id")
EXCHANGES = Place("exchanges", (*_CONVERSATION, "run_id"), ("exchange",), "run_id")
FACTS = Place("facts", _CONVERSATION, ("facts",))
PLANS = Place("plans", ("id",), ("request", "work"))
HALTS = Place("halts", ("tenant", "agent"), ("reason",))
ANSWERS = Place("idempotency", ("id",), ("answer",), has_tenant=False)


class Stored(NamedTuple):
    place: Place
    key: tuple[Any, ...]
    run_id: str | None
    texts: dict[str, str]  # The keys are columns. Those that are NULL are left out.


class Rewrite(NamedTuple):
    stored: Stored
    texts: dict[str, str] | None  # None deletes the row.


def matching(database: Database, place: Place, tenant: str, pattern: str) -> Iterator[Stored]:
    """Yield the rows that match a regular expression. This reads the whole table, on purpose."""
    sql = SearchSql(database)
    if len(pattern) > LONGEST_SENT_PATTERN:
        search = re.compile(pattern, re.DOTALL).search
        everything = _each(database, place, tenant, sql, "true")
        return (stored for stored in everything if any(map(search, stored.texts.values())))
    condition = " OR ".join(sql.matches_pattern(column, pattern) for column in place.columns)
    return _each(database, place, tenant, sql, f"({condition})")


def of_runs(
    database: Database, place: Place, tenant: str, run_ids: Collection[str], rows: Collection[str]
) -> Iterator[Stored]:
    """A paged change mentions no other row, so only those about `rows`, by id, are yielded."""
    sql = SearchSql(database)
    condition = f"{place.run_id} $in({sql.bound(as_json(list(run_ids)))})"
    if place is CHANGES:
        ids = f"$in({sql.bound(as_json(list(rows)))})"
        condition += f" AND (change_group IS NULL OR row_id || '' {ids} OR new_row_id || '' {ids})"
    return _each(database, place, tenant, sql, condition, ordered=False)


def erase(
    database: Database,
    tenant: str,
    actor: str,
    detail: JsonObject,
    rewrites: Sequence[Rewrite],
    losing_pages: Collection[str],
) -> AuditEntry:
    """Store the rewrites together with their entry. Raises Contended if a row changed meanwhile."""
    with database.transaction() as connection:
        database.lock_tenant(connection, tenant)
        entry = audit.note(database, connection, tenant, "erased", actor, **detail)
        ((erasure_id,),) = database.run(
            connection,
            "SELECT max(id) FROM sayso.audit WHERE tenant = :tenant AND kind = 'erased'",
            tenant=tenant,
        )
        pages.drop(database, connection, losing_pages)
        for page in in_pages(each for each in rewrites if each.stored.place is CHANGES):
            _store_changes(database, connection, page)
        for rewrite in (each for each in rewrites if each.stored.place is not CHANGES):
            _store(database, connection, rewrite, erasure_id)
        run_ids = {run_id for (_, _, run_id, _), _ in rewrites if run_id}
        indexing.rebuild(database, connection, run_ids)
        if run_ids and (purge := database.driver.text_search.purge):
            database.run(connection, purge)
    return entry


def _each(
    database: Database,
    place: Place,
    tenant: str,
    sql: SearchSql,
    condition: str,
    *,
    ordered: bool = True,
) -> Iterator[Stored]:
    key, size = ", ".join(place.key), len(place.key)
    query = f"""SELECT {key}, {place.run_id}, {", ".join(place.columns)} FROM sayso.{place.table}
        WHERE {condition} {f"AND tenant || '' = {sql.bound(tenant)}" if place.has_tenant else ""}"""
    beyond = f"AND ({key}) > ({', '.join(f':after_{n}' for n in range(size))})"
    limit = 1 if place is PAGES else _PAGE
    paging = f"ORDER BY {key} LIMIT {limit}" if ordered else ""
    after: dict[str, Any] = {}
    while True:
        found = database.read(
            f"{query} {beyond if after else ''} {paging}", **sql.parameters | after
        )
        for row in found:
            texts = zip(place.columns, row[size + 1 :], strict=True)
            yield Stored(place, tuple(row[:size]), row[size], {n: t for n, t in texts if t})
        if not ordered or len(found) < limit:
            return
        after = {f"after_{n}": value for n, value in enumerate(found[-1][:size])}


def _store_changes(database: Database, connection: Connection, rewrites: list[Rewrite]) -> None:
    """There can be thousands, and the tenant's commits wait until they are stored."""
    rows = [
        dict(zip(CHANGES.key, key, strict=True), was=old["change"], change=new["change"])
        for (_, key, _, old), new in rewrites
        if new
    ]
    stored = database.run(
        connection,
        """UPDATE sayso.changes AS kept SET change = given.change
           FROM $rows(:rows, run_id text, generation integer, position integer, was text,
               change text)
           WHERE kept.run_id = given.run_id AND kept.generation = given.generation
           AND kept.position = given.position AND kept.change = given.was RETURNING 1""",
        rows=as_json(rows),
    )
    if len(stored) < len(rewrites):
        raise Contended(_CHANGED)


def _store(database: Database, connection: Connection, rewrite: Rewrite, erasure_id: int) -> None:
    (place, key, _, old), new = rewrite
    sql, table = SearchSql(database), f"sayso.{rewrite.stored.place.table}"
    as_read = [*zip(place.key, key, strict=True), *old.items()]
    where = " AND ".join(f"{column} = {sql.bound(value)}" for column, value in as_read)
    if new is None:
        database.run(connection, f"DELETE FROM {table} WHERE {where}", **sql.parameters)
        return
    if place is AUDIT:
        statement = f"SELECT 1 FROM {table} WHERE {where}"
    else:
        settings = [f"{column} = {sql.bound(text)}" for column, text in new.items()]
        settings += ["version = version + 1"] if place is RUNS else []
        statement = f"UPDATE {table} SET {', '.join(settings)} WHERE {where} RETURNING 1"
    if not database.run(connection, statement, **sql.parameters):
        raise Contended(_CHANGED)
    if place is AUDIT:
        for step in database.driver.erase_from_audit:
            database.run(connection, step, erasure=erasure_id, id=key[0], detail=new["detail"])
