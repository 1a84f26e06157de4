"""What every storage driver must do. A new driver joins the `database_url` fixture."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest

from sayso import SaysoError
from sayso_storage.database import Database, as_json
from sayso_storage.record import migrations

ODD = ["plain", "it's", '"quoted"', "100%", ":name", "$now", "sayso.runs", "ünï\n"]
INSERT = "INSERT INTO note (id, words) SELECT id, words FROM $rows(:notes, id text, words text)"


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as database:
        database.write(
            "CREATE TABLE note (id text PRIMARY KEY, words text CHECK (words <> 'hush'))"
        )
        database.write("CREATE TABLE mention (run_id text NOT NULL REFERENCES note (id))")
        yield database


def notes(*ids, words=None):
    return as_json([{"id": id, "words": words} for id in ids])


def stored(database, column="id", table="note"):
    return sorted(value for (value,) in database.read(f"SELECT {column} FROM {table}"))


def test_the_clock_is_in_seconds_since_the_epoch(database):
    assert database.read("SELECT $now")[0][0] == pytest.approx(time.time(), abs=60)


def test_lists_and_rows_pass_through_one_parameter_unchanged(database):
    database.write(INSERT, notes=notes(*ODD, "other"))
    found = database.read("SELECT id, words FROM note WHERE id $in(:ids)", ids=as_json(ODD))
    assert dict(map(tuple, found)) == dict.fromkeys(ODD)
    assert not database.read("SELECT id FROM note WHERE id $in(:ids)", ids=as_json([]))
    assert database.read("SELECT count(*) FROM note WHERE id LIKE 'o%'")[0][0] == 1


def test_a_transaction_commits_whole_or_not_at_all(database):
    with pytest.raises(ZeroDivisionError), database.transaction() as connection:
        database.run(connection, INSERT, notes=notes("lost"))
        raise ZeroDivisionError
    with database.transaction() as connection:
        database.run(connection, INSERT, notes=notes("kept"))
    assert stored(database) == ["kept"]


def test_a_rehearsal_sees_and_counts_its_writes_and_keeps_none(database):
    with database.rehearsal() as connection:
        ((before,),) = database.run(connection, database.driver.rows_written)
        database.run(connection, INSERT, notes=notes("a", "b"))
        assert len(database.run(connection, "SELECT id FROM note $lock(FOR UPDATE)")) == 2
        assert database.run(connection, database.driver.rows_written)[0][0] == before + 2
    assert stored(database) == []


def test_a_reading_transaction_refuses_writes_and_leaves_its_connection_writable(database):
    with pytest.raises(SaysoError, match="refused"), database.reading() as connection:
        database.run(connection, INSERT, notes=notes("refused"))
    with database.transaction() as connection:
        database.run(connection, INSERT, notes=notes("allowed"))
    assert stored(database) == ["allowed"]


def test_followers_are_written_for_just_the_runs_that_moved_and_commit_with_them(database):
    def write(*ids, follower):
        statement = f"{INSERT} WHERE true ON CONFLICT DO NOTHING RETURNING id"
        mentions = as_json([{"run_id": id} for id in ids])
        follower = f"INSERT INTO mention SELECT {follower} FROM $rows(:mentions, run_id text)"
        return database.write_together(
            None, statement, (follower + " WHERE {only}",), notes=notes(*ids), mentions=mentions
        )

    database.write(INSERT, notes=notes("old"))
    assert [id for (id,) in write("old", "new", follower="run_id")] == ["new"]
    with pytest.raises(SaysoError):
        write("doomed", follower="NULL")
    assert stored(database) == ["new", "old"]
    assert stored(database, "run_id", "mention") == ["new"]


def test_a_violation_is_reported_without_the_row(database):
    with pytest.raises(SaysoError) as checked:
        database.write(INSERT, notes=notes("private", words="hush"))
    with pytest.raises(SaysoError) as dangling:
        database.write("INSERT INTO mention VALUES ('private')")
    for raised in (checked, dangling):
        assert raised.value.code == "constraint_violated"
        assert "private" not in raised.value.message


def test_the_tenant_lock_waits_for_a_commit_in_flight(database):
    asking = threading.Event()

    def halt():
        asking.set()
        with database.transaction() as connection:
            database.lock_tenant(connection, "acme")
            return len(database.run(connection, "SELECT id FROM note"))

    with ThreadPoolExecutor(1) as thread:
        with database.transaction() as connection:
            database.lock_tenant(connection, "acme", shared=True)
            database.run(connection, INSERT, notes=notes("in flight"))
            halting = thread.submit(halt)
            assert asking.wait(30) and not wait([halting], 0.2).done
        assert halting.result(30) == 1


def test_it_can_tell_whether_it_has_been_migrated(database):
    with pytest.raises(SaysoError, match="no Sayso tables yet"):
        migrations.check_migrated(database)
    migrations.migrate(database)
    migrations.check_migrated(database)
    assert database.read("SELECT count(*) FROM sayso.runs")[0][0] == 0
