"""Statements that are compiled once behave as they would through SQLAlchemy."""

import pytest
import sqlalchemy as sa

from sayso_changes.capture.statements import Statement, mark, numbered
from sayso_changes.tables.stored import STORED
from tests.tables.harness import table, update, where


class Shouted(sa.TypeDecorator):
    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value, dialect):
        return value.upper()


@pytest.fixture
def connection(bench):
    bench.sql('CREATE TABLE notes ("a%b:c" TEXT, author TEXT)')
    with bench.database.transaction() as connection:
        yield connection


def inserting(connection, type=STORED, **author):
    columns = sa.Column("a%b:c", STORED), sa.Column("author", STORED, **author)
    table = sa.Table("notes", sa.MetaData(), *columns)
    source = sa.insert(table).values({columns[0]: mark(0, type)}).returning(*columns)
    return Statement(source, connection.dialect)


def test_a_plain_statement_goes_past_sqlalchemy(connection, monkeypatch):
    monkeypatch.delattr(sa.Connection, "execute")
    assert inserting(connection).run(connection, numbered(["5%"])) == [("5%", None)]


def test_the_apps_types_apply(connection):
    assert inserting(connection, Shouted()).run(connection, numbered(["hi"])) == [("HI", None)]


def test_the_apps_defaults_apply(connection):
    statement = inserting(connection, default=lambda: "ana")
    assert statement.run(connection, numbered(["hi"])) == [("hi", "ana")]


def test_the_apps_listeners_hear_the_statement(bench):
    bench.sql('CREATE TABLE notes ("a%b:c" TEXT, author TEXT)')
    with bench.statements() as sent, bench.database.transaction() as connection:
        inserting(connection).run(connection, numbered(["hi"]))
    assert sent[-1].startswith("INSERT INTO notes")


def test_a_plain_filter_on_a_tenants_table_is_compiled_once(bench, monkeypatch):
    bench.sql(
        "CREATE TABLE tasks (id INTEGER PRIMARY KEY, org TEXT, owner TEXT, size INTEGER);"
        "INSERT INTO tasks VALUES (1, 'acme', 'ana', 1), (2, 'acme', 'bo', 1), (3, 'x', 'bo', 1)"
    )
    bench.expose(table("tasks", tenant_column="org"))
    bench.run(update("tasks", where(owner="ana"), size=2))
    monkeypatch.setattr(sa.Select, "where", lambda *_: pytest.fail("A query was built."))
    bench.run(update("tasks", where(owner="bo"), size=3))
    assert bench.rows("SELECT size FROM tasks ORDER BY id") == [(2,), (3,), (1,)]
