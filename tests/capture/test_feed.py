"""The contract of a capture driver. Every database must pass all of it."""

import random
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from sayso_changes.capture.entries import net
from sayso_changes.capture.setups import DRIVERS
from sayso_changes.drivers.capture import Writer
from sayso_changes.drivers.cells import Digest, same
from sayso_changes.schema.snapshot import Schema
from tests.tables.harness import update, where


@contextmanager
def feeding(bench, *tables, room=1000):
    bench.expose()
    bench.add_triggers(tables)
    with bench.database.rehearsal() as connection:
        schema = Schema(connection, ())
        driver = DRIVERS[connection.dialect.name](connection, schema)
        feed = driver.feed(connection)
        feed.start(room)
        yield connection, feed, driver
        feed.close()


def netted(writes):
    return [(entry.before, entry.after) for entry in net(writes)]


@pytest.fixture
def plain(bench):
    bench.sql(
        "CREATE TABLE t (id SERIAL PRIMARY KEY, a TEXT UNIQUE); INSERT INTO t VALUES (50, 'x')"
    )
    return bench


def test_each_write_is_reported_once_and_nothing_else_is_missed(plain):
    with feeding(plain, "t") as (connection, feed, _):
        connection.exec_driver_sql("INSERT INTO t VALUES (60, 'y')")
        connection.exec_driver_sql("UPDATE t SET a = 'z' WHERE id = 50")
        connection.exec_driver_sql("DELETE FROM t WHERE id = 60")
        writes = feed.take()
        assert [write.op for write in writes] == ["create", "update", "delete"]
        assert [(old["a"], new["a"]) for old, new in netted(writes)] == [("x", "z")]
        assert (feed.take(), feed.finish(writes)) == ([], {})


def test_a_reported_row_is_the_row_as_it_is_read(bench):
    odd = ['a "b", (c) \\d', "", None, " ", "é\n", ")", '\\"']
    bench.sql(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, s TEXT, ok BOOLEAN DEFAULT true, c CHAR(4) DEFAULT"
        " 'ab', ip INET DEFAULT '10.0.0.1', r REAL DEFAULT 0.1,"
        ' j JSON DEFAULT \'{"b": 1,  "a": 2}\')'
    )
    with feeding(bench, "t") as (connection, feed, driver):
        rows = [{"id": id, "s": s} for id, s in enumerate(odd)]
        connection.execute(sa.text("INSERT INTO t (id, s) VALUES (:id, :s)"), rows)
        writes = feed.take()
        shape = writes[0].shape
        query = f"SELECT {', '.join(driver.selection(shape, ()))} FROM t ORDER BY t.id"
        read = [driver.image(shape, (), row) for row in connection.exec_driver_sql(query)]
    assert [write.new for write in writes] == read
    assert [image["s"] for image in read] == odd


def test_what_was_rolled_back_is_neither_reported_nor_missed(plain):
    with feeding(plain, "t") as (connection, feed, _):
        with pytest.raises(sa.exc.IntegrityError), connection.begin_nested():
            connection.exec_driver_sql("UPDATE t SET a = 'y'")
            connection.exec_driver_sql("INSERT INTO t (a) VALUES ('y')")
        assert (feed.take(), feed.finish([])) == ([], {})


def test_a_triggers_writes_are_told_apart_and_chained_in_any_order(bench):
    bench.sql(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER, m INTEGER);"
        "CREATE TABLE log (n INTEGER); INSERT INTO t VALUES (1, 0, 0), (2, 0, 0)"
    )
    body = "INSERT INTO log VALUES (1); UPDATE t SET m = m + 1 WHERE id = 2"
    bench.trigger("other", "AFTER UPDATE OF n ON t", body)
    with feeding(bench, "t", "log") as (connection, feed, _):
        connection.exec_driver_sql("UPDATE t SET n = 5")
        writes = feed.take()
    assert {w.writer for w in writes if w.shape.id == "log"} == {Writer.CASCADE_OR_TRIGGER}
    rows = [
        [list(map(int, image.values())) for image in pair] for pair in netted(writes) if pair[0]
    ]
    assert sorted(rows) == [[[1, 0, 0], [1, 5, 0]], [[2, 0, 0], [2, 5, 2]]]


def test_a_large_value_is_a_digest_unless_it_changes(bench):
    large = "".join(map(str, range(20_000)))
    bench.sql(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER, body TEXT);"
        f"INSERT INTO t VALUES (1, 0, '{large}')"
    )
    with feeding(bench, "t") as (connection, feed, _):
        connection.exec_driver_sql("UPDATE t SET n = 1")
        connection.exec_driver_sql("UPDATE t SET body = 'small'")
        kept, changed = writes = feed.take()
    assert type(kept.old["body"]) is Digest and same(kept.new["body"], large)
    assert changed.old["body"] == netted(writes)[0][0]["body"] == large


def test_a_drawn_key_is_told_from_a_chosen_one(plain):
    with feeding(plain, "t") as (connection, feed, _):
        connection.exec_driver_sql("INSERT INTO t (a) VALUES ('drawn')")
        connection.exec_driver_sql("INSERT INTO t VALUES (70, 'chosen')")
        writes = feed.take()
        feed.surroundings()
        assert [feed.was_drawn(w.shape, "id", w.new["id"]) for w in writes] == [True, False]


def test_the_database_stops_an_action_that_uses_up_its_room(plain):
    with feeding(plain, "t", room=5) as (connection, _, driver):
        with pytest.raises(sa.exc.DBAPIError) as caught:
            connection.exec_driver_sql(
                "INSERT INTO t (id) WITH RECURSIVE n(i) AS"
                " (SELECT 100 UNION ALL SELECT i + 1 FROM n WHERE i < 200) SELECT i FROM n"
            )
        assert driver.stopped_by_feed(caught.value)


def test_nothing_is_left_behind_by_a_commit(plain):
    plain.stamp("t", "a")
    plain.expose("t")
    plain.add_triggers(["t"])
    plain.run_unseen(update("t", where(id=50), a="y"))
    left = "sayso_capture.writes" if plain.is_postgres else "sqlite_temp_master"
    assert plain.rows(f"SELECT * FROM {left}") == []


def test_many_writes_keep_their_order_and_lose_what_was_rolled_back(plain):
    """PostgreSQL keeps an action's first writes in a setting, and the rest in a table."""
    wide = random.Random(1).randbytes(20_000).hex()  # It must not compress.
    plain.sql("CREATE TABLE u (id INTEGER PRIMARY KEY, a TEXT)")

    def insert(ids, value="x"):
        rows = [{"id": id, "a": value} for id in ids]
        connection.execute(sa.text("INSERT INTO u VALUES (:id, :a)"), rows)

    with feeding(plain, "u") as (connection, feed, _):
        insert([1])
        insert([2], wide)
        with connection.begin_nested() as savepoint:
            insert(range(1000, 1300))
            savepoint.rollback()
        insert(range(3, 400))
        writes = feed.take()
        assert [int(write.new["id"]) for write in writes] == list(range(1, 400))
        insert([400])
        last = feed.take()
        assert [int(write.new["id"]) for write in last] == [400]
        assert feed.finish(writes + last) == {}
