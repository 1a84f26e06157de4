"""The changed rows of each review and receipt. They are kept for as long as their run's audit."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from sayso_core.review.changes import GENERATED, Change
from sayso_core.review.paged import PAGE_ROWS, items_of, lines_of
from sayso_core.review.row_keys import row_id
from sayso_core.state.records import Record
from sayso_core.state.runs import State
from sayso_core.values import JsonObject
from sayso_storage.database import Database
from sayso_storage.record.search_sql import SearchSql

RECEIPT = 0  # A receipt's changes have this generation. Reviews count from 1.

_SEARCHED_AT_ONCE = 10_000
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
    # Paged changes are stored by their stage, in the transition's transaction.
    if run.review and run.generation > before.generation and not run.review.summary:
        yield from as_rows(run.tenant, run.id, run.generation, run.review.changes)
    if (
        before.state is not State.EXECUTED
        and result
        and result.receipt
        and not result.receipt.summary
    ):
        yield from as_rows(run.tenant, run.id, RECEIPT, result.receipt.changes)


def as_rows(
    tenant: str, run_id: str, generation: int, changes: Iterable[Change]
) -> Iterator[dict[str, Any]]:
    for position, change in enumerate(changes, 1):
        old_id, new_id = _row_ids(change.key, change.after)
        yield {
            "run_id": run_id,
            "generation": generation,
            "position": position,
            "tenant": tenant,
            "table_name": change.table,
            "row_id": old_id,
            "new_row_id": new_id,
            "change": change.model_dump_json(exclude_defaults=True),
        }


def _row_ids(key: JsonObject, after: JsonObject | None) -> tuple[str | None, str | None]:
    """Return the row's id, and its new one if the change gives it another key."""
    if not after or after.keys().isdisjoint(key):
        return _known_row_id(key), None
    new_key = {name: after.get(name, value) for name, value in key.items()}
    return _known_row_id(key), None if new_key == key else _known_row_id(new_key)


def _known_row_id(key: JsonObject) -> str | None:
    return row_id(key) if key and GENERATED not in key.values() else None


class Changes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append_page(
        self,
        connection: Connection,
        run: Record,
        generation: int,
        start: int,
        page: str,
        groups: Sequence[int],
    ) -> int:
        """Store the changes that come after the first `start`, and return how many they are."""
        rows = []
        for at, (line, item) in enumerate(zip(lines_of(page), items_of(page), strict=True), start):
            ids = _row_ids(item["key"], item.get("after"))
            rows.append(
                (run.id, generation, at + 1, run.tenant, item["table"], *ids, line, groups[at])
            )
        self._database.append(
            connection, "sayso.changes", [*_COLUMNS.split(", "), "change_group"], rows
        )
        return len(rows)

    def copy_to_receipt(self, connection: Connection, run: Record) -> None:
        copied = _COLUMNS.replace("generation", str(RECEIPT))
        self._database.run(
            connection,
            f"""INSERT INTO sayso.changes ({_COLUMNS}, change_group)
                SELECT {copied}, change_group FROM sayso.changes
                WHERE run_id = :id AND generation = :generation""",
            id=run.id,
            generation=run.generation,
        )

    def texts(
        self,
        run_id: str,
        generation: int,
        among: Rows | None = None,
        group: int | None = None,
        after: int = 0,
        size: int = PAGE_ROWS,
    ) -> Iterator[tuple[int, str]]:
        """Yield each change's position and JSON in order, with only `size` of them in memory."""
        sql = SearchSql(self._database)
        query = f"""SELECT position, change {_of_run(sql, run_id, generation, among, group)}
            AND position > :after AND position <= :until ORDER BY position LIMIT :size"""
        # Just after a large insert, the planner would sort all that lies beyond `after` each time.
        step = _SEARCHED_AT_ONCE if among or group else size
        last = self._last_position(run_id, generation)
        while after < last:
            until = after + step
            found = self._database.read(
                query, after=after, until=until, size=size, **sql.parameters
            )
            yield from found
            after = found[-1][0] if len(found) == size else until

    def each(self, run_id: str, generation: int, among: Rows | None = None) -> Iterator[Change]:
        """Yield all the changes of a review or receipt, with only one page in memory."""
        return (
            Change.model_validate_json(text) for _, text in self.texts(run_id, generation, among)
        )

    def at(self, run_id: str, generation: int, position: int) -> Change | None:
        found = next(self.texts(run_id, generation, after=position - 1, size=1), None)
        return Change.model_validate_json(found[1]) if found else None

    def count(
        self, run_id: str, generation: int, among: Rows | None = None, group: int | None = None
    ) -> int:
        if not (among or group):
            return self._last_position(run_id, generation)
        sql = SearchSql(self._database)
        statement = f"SELECT count(*) {_of_run(sql, run_id, generation, among, group)}"
        return int(self._database.read(statement, **sql.parameters)[0][0])

    def groups(
        self, run_id: str, generation: int, positions: Sequence[int] | None = None
    ) -> list[int]:
        """Return the group of each paged change, or of those at some positions."""
        sql = SearchSql(self._database)
        where = "AND change_group IS NOT NULL"
        if positions is not None:
            where += f" AND position IN (0{''.join(f', {sql.bound(at)}' for at in positions)})"
        query = f"SELECT change_group {_of_run(sql, run_id, generation)} {where} ORDER BY position"
        return [number for (number,) in self._database.read(query, **sql.parameters)]

    def _last_position(self, run_id: str, generation: int) -> int:
        sql = SearchSql(self._database)
        statement = f"SELECT max(position) {_of_run(sql, run_id, generation)}"
        return int(self._database.read(statement, **sql.parameters)[0][0] or 0)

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


def _of_run(
    sql: SearchSql,
    run_id: str,
    generation: int,
    among: Rows | None = None,
    group: int | None = None,
) -> str:
    return f"""FROM sayso.changes
        WHERE run_id = {sql.bound(run_id)} AND generation = {sql.bound(generation)}
        {f"AND {among.test(sql)}" if among else ""}
        {f"AND change_group = {sql.bound(group)}" if group else ""}"""
