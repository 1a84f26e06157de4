"""Drives `Tables` the way the workers do, with the preview passing through JSON."""

import json
import re
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from uuid import UUID

import pytest
import sqlalchemy as sa

from sayso_changes import Tables, triggers
from sayso_changes.drivers.capture import Unprepared
from sayso_changes.exposure.survey import survey
from sayso_core import exact_json
from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import Catalog
from sayso_core.actions.context import Context
from sayso_core.actions.found import Found
from sayso_core.actions.signatures import action_from
from sayso_core.actions.tables import Exposure, TableOptions
from sayso_core.errors import SaysoError
from sayso_core.limits import Limits
from sayso_core.review.changes import Preview
from sayso_storage.database import Database

ALL = ("find", "create", "update", "delete")


def table(target, rows=None, operations=ALL, **options):
    options.setdefault("shared", not (rows or "tenant_column" in options))
    return Exposure(target, TableOptions(operations=operations, **options), rows)


def where(**equal):
    return [{"column": column, "op": "eq", "value": value} for column, value in equal.items()]


def having(column, op, value=None):
    return [{"column": column, "op": op, "value": value}]


def call(name, /, singular=False, **arguments):
    return Call(name=name, arguments=arguments, singular=singular)


def update(name, condition, /, **values):
    return call(f"update_{name}", where=condition, set=values)


def delete(name, condition):
    return call(f"delete_{name}", where=condition)


def create(name, /, **values):
    return call(f"create_{name}", values=values)


def brief(result):
    return [(change.op, change.table, *change.key.values()) for change in result.changes]


def counts(result):
    return [(tally.table, tally.op, tally.count, tally.source) for tally in result.tallies]


@contextmanager
def fails(code, *words):
    with pytest.raises(SaysoError) as caught:
        yield caught
    assert caught.value.code == code, caught.value.message
    for word in words:
        assert word in caught.value.message


def retried_as_by_a_worker(method):
    """A pass may find that it needs a trigger, a savepoint, or a look at another table."""

    def retrying(*arguments, **more):
        for _ in range(3):
            with suppress(Unprepared):
                return method(*arguments, **more)
        return method(*arguments, **more)

    return retrying


class Bench:
    def __init__(self, url):
        self.database = Database(url)
        self.is_postgres = self.database.is_postgres
        self.identity = {"tenant": "acme"}
        self._custom = []

    def sql(self, script):
        """SERIAL and `now()` are translated for SQLite."""
        with self.database.engine.connect() as connection:
            driver = connection.connection.driver_connection
            if self.is_postgres:
                driver.execute(script)
                driver.commit()
            else:
                clock = "(strftime('%Y-%m-%d %H:%M:%f', 'now'))"
                driver.executescript(script.replace("SERIAL", "INTEGER").replace("now()", clock))

    def trigger(self, name, when, body):
        if self.is_postgres:
            self.sql(
                f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS "
                f"$$ BEGIN {body}; RETURN NEW; END $$;"
                f"CREATE TRIGGER {name} {when} FOR EACH ROW EXECUTE FUNCTION {name}()"
            )
        else:
            self.sql(f"CREATE TRIGGER {name} {when} BEGIN {body}; END")

    def stamp(self, name, column):
        if self.is_postgres:
            self.trigger(f"stamp_{name}", f"BEFORE UPDATE ON {name}", f"NEW.{column} = now()")
        else:
            body = f"UPDATE {name} SET {column} = now() WHERE rowid = NEW.rowid"
            self.trigger(f"stamp_{name}", f"AFTER UPDATE ON {name}", body)

    def rows(self, query):
        with self.database.reading() as connection:
            return [tuple(row) for row in connection.execute(sa.text(query))]

    def snapshot(self):
        with self.database.reading() as connection:
            names = sa.inspect(connection).get_table_names()
        quoted = {name: re.sub(r'"', '""', name).replace(":", r"\:") for name in names}
        return {n: sorted(map(repr, self.rows(f'SELECT * FROM "{quoted[n]}"'))) for n in names}

    def action(self, function=None, *, preview=True, kind="write"):
        def register(function):
            self._custom.append(action_from(function, kind=kind, preview=preview))
            return function

        return register(function) if function else register

    def expose(self, *exposures, **parts):
        exposures = [each if isinstance(each, Exposure) else table(each) for each in exposures]
        self._exposures, self._migrated = exposures, False
        parts.setdefault("add_triggers", self.add_triggers)
        self.tables = Tables(self.database, exposures, secret=b"test", **parts)
        return self.tables

    def survey(self):
        with self.database.reading() as connection:
            return {each.shape.id: each for each in survey(connection)}

    def add_triggers(self, tables=()):
        plan = triggers.plan(self.database, self._exposures, self._custom, also=tables)
        return triggers.install(self.database, plan)

    def bind(self, *calls):
        if self._custom and not self._migrated:  # or the action would run once more to find out
            self.add_triggers()
            self._migrated = True
        self.tables.refresh()
        own = [*self._custom, *self.tables.declared.actions]
        actions = [*self.tables.actions, self.tables.undo_action, *own]
        return Catalog(actions).bind(calls, Limits())

    def context(self, **more):
        now = datetime(2025, 3, 1, 12, tzinfo=UTC)
        self.ctx = Context(
            run_id="r1", requester="ana", now=now, seed=UUID(int=1), **self.identity, **more
        )
        return self.ctx

    def _read(self, one, **more):
        (bound,) = self.bind(one)
        with self.database.reading() as connection:
            return self.tables.read(connection, self.context(**more), bound)

    def read(self, one, **more):
        found = self._read(one, **more)
        plain = found.records if isinstance(found, Found) else found
        return exact_json.loads(exact_json.spaced(plain, allow_nan=False))

    def found(self, name, **arguments):
        return self._read(call(f"find_{name}", **arguments))

    def find(self, name, condition=(), **arguments):
        return self.read(call(f"find_{name}", where=list(condition), **arguments))

    @retried_as_by_a_worker
    def rehearse(self, *calls, **more):
        self.batch, self._more = self.bind(*calls), more
        with self.database.rehearsal() as connection:
            ctx = self.context(rehearsing=True, **more)
            preview = self.tables.rehearse(connection, ctx, self.batch)
        self.preview = Preview.model_validate_json(preview.model_dump_json())
        return self.preview

    @retried_as_by_a_worker
    def commit(self, only=None):
        """Apply the last rehearsal."""
        batch = self.batch
        if only is not None:
            chosen = {*only, *(c.action for c in self.preview.changes if c.id in only)}
            batch = [each for each in batch if each.id in chosen]
        with self.database.transaction() as connection:
            ctx = self.context(**self._more)
            return self.tables.apply(connection, ctx, batch, self.preview, only)

    def run(self, *calls, **more):
        self.rehearse(*calls, **more)
        return self.commit()

    @retried_as_by_a_worker
    def run_unseen(self, *calls, **more):
        with self.database.transaction() as connection:
            return self.tables.apply(connection, self.context(**more), self.bind(*calls), None)

    def undo(self, applied):
        assert applied.irreversible is None
        inverse = json.loads(json.dumps(applied.inverse, allow_nan=False))
        return self.run(call("undo", run="r0"), inverse=inverse)

    def round_trip(self, *calls):
        """Commit, undo, check that every table is as it was, and return the preview."""
        before = self.snapshot()
        preview = self.rehearse(*calls)
        assert self.snapshot() == before
        applied = self.commit()
        assert self.snapshot() != before
        self.undo(applied)
        assert self.snapshot() == before
        return preview

    @contextmanager
    def statements(self):
        sent = []

        def note(connection, cursor, statement, *_):
            sent.append(statement)

        sa.event.listen(self.database.engine, "before_cursor_execute", note)
        yield sent
        sa.event.remove(self.database.engine, "before_cursor_execute", note)
