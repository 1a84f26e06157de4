"""Statements that go past psycopg's cursor give what the cursor would."""

import threading
from contextlib import closing

import psycopg
import pytest

from sayso import SaysoError
from sayso_core.errors import Code, Unavailable
from sayso_storage.database import Database, fetch
from tests.support.shop import eventually

ECHO = "SELECT %(word)s, '100%%', %(number)s + 1, %(word)s || '!', %(list)s::int[], %(none)s::text"
OFTEN = 4  # psycopg has prepared a statement by then.


@pytest.fixture(params=["direct", "pooled"])
def database(request, postgres_url):
    url = postgres_url
    if request.param == "pooled":
        pooler = request.getfixturevalue("pgbouncer")
        with psycopg.connect(url) as owner:
            owner.execute(f"GRANT CREATE ON SCHEMA public TO {pooler.ROLE}")
        url = f"{pooler.url}/{url.rpartition('/')[2]}"
    with closing(Database(url)) as database:
        yield database


def echo(connection, number=1):
    given = {"word": "é %(list)s $1", "number": number, "list": [1, 2], "none": None}
    expected = [(given["word"], "100%", number + 1, given["word"] + "!", [1, 2], None)]
    assert fetch(connection, ECHO, given) == expected


def test_values_of_each_type_and_size_come_back_unchanged(database):
    with database.transaction() as connection:
        for number in [1, 2**20, 2**40, 0.5] * OFTEN:
            echo(connection, number)
            assert fetch(connection, "SELECT '100%'") == [("100%",)]


def test_a_statement_that_is_used_often_needs_no_cursor(database, monkeypatch):
    with database.transaction() as connection:
        for _ in range(OFTEN):
            echo(connection)
        fetch(connection, "SAVEPOINT one")
        fetch(connection, "ROLLBACK TO SAVEPOINT one")
        monkeypatch.delattr(psycopg, "RawCursor")
        echo(connection)


def test_a_statement_still_runs_after_psycopg_has_dropped_those_it_prepared(database):
    with database.transaction() as connection:
        for _ in range(OFTEN):
            echo(connection)
        connection.begin_nested().rollback()
        echo(connection)


def test_the_first_statement_begins_the_transaction(database):
    database.write("CREATE TABLE t (n int)")
    for _ in range(OFTEN):
        with pytest.raises(ZeroDivisionError), database.transaction() as connection:
            fetch(connection, "SET LOCAL lock_timeout = 1000")
            fetch(connection, "INSERT INTO t VALUES (1)")
            raise ZeroDivisionError
    assert database.read("SELECT count(*) FROM t") == [(0,)]


def test_a_refusal_is_explained_and_leaves_the_connection_usable(database):
    database.write("CREATE TABLE t (n int PRIMARY KEY)")
    for n in range(OFTEN):
        database.write("INSERT INTO t VALUES (:n)", n=n)
    with pytest.raises(SaysoError, match="unique constraint t_pkey") as caught:
        database.write("INSERT INTO t VALUES (:n)", n=1)
    assert caught.value.code is Code.CONSTRAINT_VIOLATED
    assert database.read("SELECT count(*) FROM t") == [(OFTEN,)]


def test_a_lost_connection_is_an_outage_and_is_replaced(database):
    with pytest.raises(Unavailable), database.transaction() as connection:
        for _ in range(OFTEN):
            [(pid,)] = fetch(connection, "SELECT pg_backend_pid()")
        database.read("SELECT pg_terminate_backend(:pid, 30000)", pid=pid)
        fetch(connection, "SELECT pg_backend_pid()")
    with database.transaction() as connection:
        echo(connection)


def test_other_threads_run_while_a_statement_waits(database):
    lock = "SELECT pg_advisory_xact_lock(%(key)s)"
    waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"

    def wait_for_the_lock():
        with database.transaction() as connection:
            for key in [2] * OFTEN + [1]:
                fetch(connection, lock, {"key": key})

    with database.transaction() as connection:
        fetch(connection, lock, {"key": 1})
        thread = threading.Thread(target=wait_for_the_lock)
        thread.start()
        eventually(lambda: database.read(waiting) == [(1,)])
    thread.join()
