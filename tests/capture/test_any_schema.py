"""Random schemas with triggers, raw SQL and outside writers, checked against whole snapshots."""

import random
from collections import Counter

import pytest
import sqlalchemy as sa

from sayso_core.errors import Code, SaysoError, Stale
from sayso_core.review.changes import GENERATED
from tests.capture.support import before_write
from tests.tables.harness import call, create, delete, having, table, update, where

TABLES = ["t0", "t1", "t2", "t3"]
EXPECTED = (Code.ROW_NOT_FOUND, Code.CONSTRAINT_VIOLATED, Code.TOO_MANY_ROWS)


def build(bench, pick):
    """Each table refers to an earlier one, and its triggers write to that one and to a log."""
    bench.sql("CREATE TABLE log (id SERIAL PRIMARY KEY, row_id INTEGER, n INTEGER, at TIMESTAMP)")
    for place, name in enumerate(TABLES):
        parent = pick.choice(TABLES[:place] or [None])
        reaction = pick.choice(["CASCADE", "CASCADE", "SET NULL", "NO ACTION"])
        link = f"REFERENCES {parent} ON DELETE {reaction} ON UPDATE CASCADE" if parent else ""
        rows = ", ".join(f"({pick.randint(1, 4)}, {pick.randint(1, 6)}, 'w')" for _ in range(4))
        bench.sql(
            f"CREATE TABLE {name} (id SERIAL PRIMARY KEY, up INTEGER {link}, n INTEGER NOT NULL,"
            " word TEXT, total INTEGER NOT NULL DEFAULT 100, twice INTEGER, at TIMESTAMP);"
            f"INSERT INTO {name} (up, n, word) VALUES {rows}"
        )
        events = {"INSERT": "NEW.n", "UPDATE OF n": "NEW.n - OLD.n", "DELETE": "-OLD.n"}
        for number, (event, moved) in enumerate(events.items()):
            row, when = "OLD" if event == "DELETE" else "NEW", f"AFTER {event} ON {name}"
            if pick.random() < 0.5:
                log = f"INSERT INTO log (row_id, n, at) VALUES ({row}.id, {row}.n, now())"
                bench.trigger(f"log_{name}_{number}", when, log)
            if parent and pick.random() < 0.5:
                total = f"UPDATE {parent} SET total = total + {moved} WHERE id = {row}.up"
                bench.trigger(f"sum_{name}_{number}", when, total)
        if pick.random() < 0.4:
            before_write(bench, name, ["INSERT", "UPDATE OF n"], "twice", "NEW.n * 2")
        if pick.random() < 0.3:
            before_write(bench, name, ["UPDATE OF word"], "at", "now()")


def state(bench):
    with bench.database.reading() as connection:
        return {
            (name, row["id"]): {**row, "at": row["at"] and str(row["at"]).replace(" ", "T")[:19]}
            for name in [*TABLES, "log"]
            for row in connection.exec_driver_sql(f"SELECT * FROM {name}").mappings()
        }


def to_the_second(values):
    return {name: v[:19] if name == "at" and v else v for name, v in (values or {}).items()}


def replayed(rows, changes):
    rows = dict(rows)
    for change in changes:
        old = {} if change.op == "create" else rows.pop((change.table, change.key["id"]))
        assert old == old | to_the_second(change.before)
        if change.op != "delete":
            new = old | to_the_second(change.after)
            rows[change.table, new["id"]] = new
    return rows


def some_sql(pick, rows):
    name, id = pick.choice([key for key in rows if key[0] != "log"])
    n = pick.randint(1, 6)
    return pick.choice(
        [
            f"UPDATE {name} SET n = n + {n} WHERE id = {id}",
            f"UPDATE {name} SET word = 'w{n}' WHERE n < {n}",
            f"UPDATE {name} SET n = (SELECT count(*) FROM {name}) WHERE id = {id}",
            f"DELETE FROM {name} WHERE id = {id}",
            f"INSERT INTO {name} (up, n) SELECT up, n + 1 FROM {name} WHERE id = {id}",
            f"INSERT INTO {name} (n) VALUES ({n})",
        ]
    )


def some_call(pick, rows):
    name, id = pick.choice([key for key in rows if key[0] != "log"])
    n = pick.randint(1, 6)
    return pick.choice(
        [
            create(name, n=n, up=rows[name, id]["up"]),
            update(name, having("n", "le", n), n=n + 1, word=f"v{n}"),
            update(name, where(id=id), id=-pick.randint(1, 10**6)),
            delete(name, having("n", "eq", n)),
            call("raw", sql=some_sql(pick, rows)),
            call("raw", sql=some_sql(pick, rows)),
        ]
    )


def assert_as_approved(shown, done):
    assert (shown.op, shown.table) == (done.op, done.table)
    free = {*shown.deltas, "at"}
    for part in ("key", "before", "after"):
        one, other = getattr(shown, part) or {}, getattr(done, part) or {}
        bound = {name for name in {*one, *other} - free if one.get(name) != GENERATED}
        assert {n: one[n] for n in bound} == {n: other[n] for n in bound}
    assert shown.deltas == done.deltas


@pytest.mark.parametrize("seed", range(4))
def test_whole_snapshots_equal_the_approved_changes(bench, seed):
    @bench.action
    def raw(ctx, sql: str):
        ctx.db.execute(sa.text(sql))

    pick, endings = random.Random(seed), Counter()
    build(bench, pick)
    bench.expose(*(table(name, max_rows=60) for name in [*TABLES, "log"]))
    for _ in range(30):
        bench.sql("DELETE FROM log; INSERT INTO t0 (n) VALUES (1)")
        rows = state(bench)
        try:
            preview = bench.rehearse(*(some_call(pick, rows) for _ in range(pick.randint(1, 2))))
        except SaysoError as error:
            assert error.code in EXPECTED, error.message
            continue
        assert state(bench) == rows
        if disturbed := pick.random() < 0.4:
            try:
                bench.sql(some_sql(pick, rows))
            except Exception as error:
                assert "foreign key" in str(error).lower()
        before = state(bench)
        try:
            applied = bench.commit()
        except (Stale, SaysoError) as error:
            assert disturbed and (isinstance(error, Stale) or error.code in EXPECTED), error
            assert state(bench) == before
            endings["refused"] += 1
            continue
        approved = {change.id: change for change in preview.changes}
        assert approved.keys() == {change.id for change in applied.changes}
        for change in applied.changes:
            assert_as_approved(approved[change.id], change)
        assert state(bench) == replayed(before, applied.changes)
        endings["committed"] += 1
        if applied.inverse and pick.random() < 0.6:
            bench.undo(applied)
            after, said = state(bench), " ".join(bench.preview.losses)
            for (name, id), row in before.items():
                lost = [column for column in row if row[column] != after[name, id][column]]
                assert not lost or f" of {name} {id} " in said or "more" in said, (name, id, lost)
            assert {key for key in after.keys() - before.keys() if key[0] != "log"} == set()
            endings["undone"] += 1
    assert len(endings) >= 2 and endings["undone"], endings
