"""Following an action's ORM and Core statements into the journal.

The ORM's flush sends Core statements too, so one hook on the connection sees both. What is not
understood here still runs, and is counted.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import FromStatement
from sqlalchemy.sql import functions

from sayso_changes.capture.entries import AUTOMATIC, EXPRESSION, Reached
from sayso_changes.capture.journal import Journal
from sayso_changes.schema.shapes import Shape, spelled
from sayso_changes.tables.rows import Overflow, about
from sayso_changes.tables.stored import Image

Parameters = Sequence[Mapping[str, Any]]
Afterwards = Callable[[sa.CursorResult[Any]], None]

ADDED = "sayso_returned_"  # begins the names of the columns that Sayso adds to RETURNING

_VOLATILE = {
    "now", "current_timestamp", "current_date", "current_time", "localtimestamp",
    "clock_timestamp", "gen_random_uuid", "uuid_generate_v4", "nextval", "next_value",
}  # fmt: skip


class Capture:
    def __init__(self, journal: Journal, *, scopes_only: bool = False) -> None:
        self.journal, self._rows, self._scopes_only = journal, journal.rows, scopes_only
        self.previewed = not scopes_only

    def before(self, element: Any, parameters: Parameters) -> tuple[Any, Afterwards | None]:
        """The statement to run in this one's place, and what to do with its result."""
        statement = element.element if isinstance(element, FromStatement) else element
        if not isinstance(statement, sa.Insert | sa.Update | sa.Delete):
            return element, None
        schema, table = self._rows.schema, _target(statement)
        if not isinstance(table, sa.TableClause) or (id := schema.find(table)) is None:
            return element, None
        if self._scopes_only and schema.scoped.isdisjoint({*schema.reach(id), *schema.lineage(id)}):
            return element, None
        shape = self._rows.shape(id)
        if not shape.key or shape.relation.own:
            return element, None
        follow = self._insert if isinstance(statement, sa.Insert) else self._change
        replacement, afterwards = follow(shape, statement, parameters or [{}])
        if element is not statement and replacement is not statement:
            element = element._generate()
            element.element = replacement
        elif element is statement:
            element = replacement
        return element, afterwards

    def _change(self, shape: Shape, statement: Any, sets: Parameters) -> tuple[Any, Afterwards]:
        table, where = _target(statement), statement.whereclause
        reached: list[list[Reached]] = []
        moves: set[str] = set()
        for parameters in sets:
            assigned = _assigned(shape, statement, parameters) if statement.is_update else None
            try:
                found = self._rows.matching(
                    shape,
                    [] if where is None else [about(table, where)],
                    most=self.journal.room(shape),
                    source=table,
                    parameters=parameters,
                )
            except Overflow as overflow:
                raise self.journal.too_many(shape, overflow.count) from None
            reached.append(self.journal.approach(shape, found, assigned))
            for row in reached[-1][: len(found)]:
                row.entry.model = table
            moves.update(assigned or ())
        links = self._rows.schema.incoming.get(shape.id, ())
        referred = {name for link in links if link.on_update == "cascade" for name in link.referred}
        names = list(dict.fromkeys([*shape.key, *sorted(referred & moves)]))
        read: Callable[[Any], list[Image]] | None = None
        if not moves.isdisjoint(names):
            if len(sets) == 1:
                statement, read = _returning(shape, statement, names)
            else:
                # UPDATE cannot return rows for many parameter sets, so each is tried alone.
                tried = self._try(shape, statement, names, sets)
                return statement, lambda _: self._written(reached, tried)
        return statement, lambda result: self._written(reached, [read(result)] if read else [])

    def _written(self, reached: list[list[Reached]], returned: list[list[Image]]) -> None:
        for place, rows in enumerate(reached):
            self.journal.written(rows, returned[place] if returned else ())
            for row in rows:
                row.entry.unread = bool(row.entry.shape.key)

    def _insert(self, shape: Shape, statement: Any, sets: Parameters) -> tuple[Any, Afterwards]:
        each = [_assigned(shape, statement, parameters) for parameters in sets]
        for rows in statement._multi_values:
            keys = statement.table.c.keys()
            each = [
                _assigned(
                    shape, statement, r if isinstance(r, dict) else dict(zip(keys, r, strict=False))
                )
                for r in rows
            ]
        existing = {}
        if statement._post_values_clause is not None or statement._prefixes:
            # Which rows an upsert meets is known only by running it.
            tried = self._try(shape, statement, shape.key, sets)
            found = self._rows.by_key(shape, [shape.key_of(i) for images in tried for i in images])
            assigned = _upserted(shape, statement)
            existing = {
                k: self.journal.approach(shape, [r], assigned)[:1] for k, r in found.items()
            }
        table = _target(statement)
        statement, read = _returning(shape, statement, shape.key)

        def afterwards(result: sa.CursorResult[Any]) -> None:
            images = read(result)
            if len(images) > (self.journal.room(shape) or len(images)):
                raise self.journal.too_many(shape, len(images))
            for place, image in enumerate(images):
                if reached := existing.get(shape.key_of(image)):
                    self._written([reached], [])
                else:
                    assigned = each[place if len(each) == len(images) else 0]
                    entry = self.journal.created(shape, image, assigned)
                    entry.model, entry.unread = table, True

        return statement, afterwards

    def _try(
        self, shape: Shape, statement: Any, names: Sequence[str], sets: Parameters
    ) -> list[list[Image]]:
        """What a statement would return, without keeping what it writes."""
        connection = self._rows.connection
        statement, read = _returning(shape, statement, names)
        rewind = self.journal.mark()
        savepoint = connection.begin_nested()
        tried = [read(connection.execute(statement, parameters)) for parameters in sets]
        savepoint.rollback()
        rewind()
        return tried


def _target(statement: Any) -> Any:
    """For a class that maps several tables, the ORM sends one statement for each."""
    notes = statement._annotations
    return notes.get("_emit_insert_table", notes.get("_emit_update_table", statement.table))


def _returning(
    shape: Shape, statement: Any, names: Sequence[str]
) -> tuple[Any, Callable[[Any], list[Image]]]:
    """Have a statement return these columns too, without changing what its sender gets."""
    extra: list[Any] = [
        sa.literal_column(shape.stored(n)).label(f"{ADDED}{i}") for i, n in enumerate(names)
    ]

    def images(rows: Sequence[sa.Row[Any]]) -> list[Image]:
        return [
            {n: row._mapping[c.name] for n, c in zip(names, extra, strict=True)} for row in rows
        ]

    many = getattr(statement, "select", None) is not None or statement._multi_values
    if statement._return_defaults or (statement.is_insert and not (statement._returning or many)):
        if not statement._return_defaults:
            statement = statement.return_defaults(*statement.table.primary_key)
        return (
            statement.return_defaults(*statement._return_defaults_columns, supplemental_cols=extra),
            lambda result: images(result.returned_defaults_rows or ()),
        )
    # The ORM reads every column that it compiled, so the session trims its results instead.
    trimmed = 0 if "dml_strategy" in statement._annotations and statement._returning else len(extra)
    return statement.returning(*extra), partial(_peek, images, trimmed)


def _peek(images: Callable[[Any], list[Image]], added: int, result: Any) -> list[Image]:
    rows, own = result.all(), len(result.keys()) - added
    if own:
        result._rewind(rows).columns(*range(own))
    return images(rows)


def _assigned(shape: Shape, statement: Any, parameters: Mapping[Any, Any]) -> dict[str, Any]:
    columns = _target(statement).c
    given = {
        c.key: AUTOMATIC for c in columns if statement.is_update and getattr(c, "onupdate", None)
    }
    given |= dict.fromkeys(getattr(statement, "_select_names", None) or (), EXPRESSION)
    assigned = {}
    for key, value in (*given.items(), *(statement._values or {}).items(), *parameters.items()):
        column = columns.get(key) if isinstance(key, str) else key
        if name := spelled(getattr(column, "name", ""), shape.fields):
            assigned[name] = _plain(value, parameters)
    return assigned


def _upserted(shape: Shape, statement: Any) -> dict[str, Any]:
    """What an upsert assigns to a row that exists. INSERT OR REPLACE assigns every column."""
    values = getattr(statement._post_values_clause, "update_values_to_set", None)
    if values is None:
        return dict.fromkeys(shape.fields, EXPRESSION)
    return {getattr(key, "name", key): _plain(value, {}) for key, value in dict(values).items()}


def _plain(value: Any, parameters: Mapping[Any, Any]) -> Any:
    if isinstance(value, sa.BindParameter):
        return parameters.get(value.key, value.value)
    if isinstance(value, functions.Function | functions.FunctionElement):
        return AUTOMATIC if getattr(value, "name", "").lower() in _VOLATILE else EXPRESSION
    return EXPRESSION if isinstance(value, sa.ClauseElement) else value
