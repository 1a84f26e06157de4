"""Statements that are compiled once behave as they would through SQLAlchemy."""

import pytest
import sqlalchemy as sa

from sayso_changes.capture.statements import Statement, mark, numbered
from sayso_changes.tables.stored import STORED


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
