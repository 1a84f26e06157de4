"""The changed rows of each review and receipt. They are kept for as long as their run's audit."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sayso_core.review.changes import GENERATED, Change
from sayso_core.review.row_keys import row_id
from sayso_core.state.records import Record
from sayso_core.state.runs import State
from sayso_core.values import JsonObject
from sayso_storage.database import Database
from sayso_storage.record.search_sql import SearchSql

RECEIPT = 0  # A receipt's changes have this generation. Reviews count from 1.

_COLUMNS = "run_id, generation, position, tenant, table_name, row_id, new_row_id, change"
APPEND = f"""
    INSERT INTO sayso.changes ({_COLUMNS})
    SELECT {_COLUMNS} FROM $rows(:changes, run_id text, generation integer, position integer,
        tenant text, table_name text, row_id text, new_row_id text, change text)
    WHERE {{only}} ON CONFLICT DO NOTHING"""


class Rows(NamedTuple):
    """One of a tenant's tables, or with a key, one of its rows."""

    tenant: str
    table: str
    key: JsonObject | None = None

    def changes(self, sql: SearchSql) -> str:
        """Return their changes as a table, which is read by the indexes on rows."""
        table = f"""SELECT * FROM sayso.changes
            WHERE tenant = {sql.bound(self.tenant)} AND table_name = {sql.bound(self.table)}"""
        if self.key is None:
            return f"({table}) AS changes"
        row = sql.bound(row_id(self.key))
        return f"({table} AND row_id = {row} UNION ALL {table} AND new_row_id = {row}) AS changes"

    def test(self, sql: SearchSql) -> str:
        """Return a condition on the changes of one run, which does not use those indexes."""
        table = f"table_name || '' = {sql.bound(self.table)}"
        if self.key is None:
            return table
        return f"{table} AND {sql.bound(row_id(self.key))} IN (row_id, new_row_id)"


def made_by(run: Record) -> Iterator[dict[str, Any]]:
    """Yield the rows that a transition adds: those of its new review, or of its receipt."""
    before, result = run.before, run.outcome.result
    if run.review and run.generation > before.generation:
        yield from as_rows(run.tenant, run.id, run.generation, run.review.changes)
    if before.state is not State.EXECUTED and result and result.receipt:
        yield from as_rows(run.tenant, run.id, RECEIPT, result.receipt.changes)


def as_rows(
    tenant: str, run_id: str, generation: int, changes: Iterable[Change]
) -> Iterator[dict[str, Any]]:
    for position, change in enumerate(changes, 1):
        key, after = change.key, change.after or {}
        new_key = {name: after.get(name, value) for name, value in key.items()}
        yield {
            "run_id": run_id,
            "generation": generation,
            "position": position,
            "tenant": tenant,
            "table_name": change.table,
            "row_id": _known_row_id(key),
            "new_row_id": None if new_key == key else _known_row_id(new_key),
            "change": change.model_dump_json(exclude_defaults=True),
        }


def _known_row_id(key: JsonObject) -> str | None:
    return row_id(key) if key and GENERATED not in key.values() else None


class Changes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def page(
        self, run_id: str, generation: int, among: Rows | None, after: int, limit: int
    ) -> list[tuple[int, Change]]:
        """Return changes with their positions, in the order in which the batch made them."""
        sql = SearchSql(self._database)
        found = self._database.read(
            f"""SELECT position, change {_of_run(sql, run_id, generation, among)}
                AND position > :after ORDER BY position LIMIT :limit""",
            after=after,
            limit=limit,
            **sql.parameters,
        )
        return [(position, Change.model_validate_json(change)) for position, change in found]

    def each(self, run_id: str, generation: int, among: Rows | None = None) -> Iterator[Change]:
        """Yield all the changes of a review or receipt, with only one page in memory."""
        after, size = 0, 1000
        while True:
            page = self.page(run_id, generation, among, after, size)
            yield from (change for _, change in page)
            if len(page) < size:
                return
            after = page[-1][0]

    def count(self, run_id: str, generation: int, among: Rows | None) -> int:
        sql = SearchSql(self._database)
        statement = f"SELECT count(*) {_of_run(sql, run_id, generation, among)}"
        return int(self._database.read(statement, **sql.parameters)[0][0])

    def holding(self, rows: Rows) -> list[tuple[str, int, Change]]:
        """Return every change to a row, proposed or committed, with its run and generation."""
        sql = SearchSql(self._database)
        found = self._database.read(
            f"SELECT run_id, generation, change FROM {rows.changes(sql)}",
            **sql.parameters,
        )
        return [(id, generation, Change.model_validate_json(c)) for id, generation, c in found]

    def key_columns(self, tenant: str, table: str) -> tuple[str, ...] | None:
        """Return the key of a table that may no longer be exposed, if it has ever been changed."""
        found = self._database.read(
            """SELECT change FROM sayso.changes WHERE tenant = :tenant AND table_name = :table
               LIMIT 1""",
            tenant=tenant,
            table=table,
        )
        return tuple(Change.model_validate_json(found[0][0]).key) if found else None


def _of_run(sql: SearchSql, run_id: str, generation: int, among: Rows | None) -> str:
    return f"""FROM sayso.changes
        WHERE run_id = {sql.bound(run_id)} AND generation = {sql.bound(generation)}
        {f"AND {among.test(sql)}" if among else ""}"""
