"""In a large SQLite schema a pass watches the tables that its action is known to reach."""

import pytest
import sqlalchemy as sa

from sayso_core.actions.context import Context
from tests.tables.harness import Bench, call


@pytest.fixture
def tables_changed_by(tmp_path):
    bench = Bench(f"sqlite:///{tmp_path}/many.db")
    bench.sql(
        "".join(f"CREATE TABLE t{n} (id INTEGER PRIMARY KEY, n INTEGER);" for n in range(25))
        + "CREATE TABLE child (id INTEGER PRIMARY KEY, t INTEGER REFERENCES t1 ON DELETE CASCADE);"
        "CREATE TRIGGER copy AFTER INSERT ON t2 BEGIN INSERT INTO T3 VALUES (NULL, 1); END;"
        "INSERT INTO t1 VALUES (1, 0); INSERT INTO child VALUES (1, 1)"
    )

    @bench.action
    def run(ctx: Context, sql: str) -> None:
        """Run a statement."""
        ctx.db.execute(sa.text(sql))

    bench.expose("t0", "t1", "t2", "t3", "child")
    yield lambda sql: {change.table for change in bench.rehearse(call("run", sql=sql)).changes}
    bench.database.close()


@pytest.mark.parametrize(
    ("first", "then", "tables"),
    [
        ("INSERT INTO t0 VALUES (1, 1)", "UPDATE T1 SET n = 1", {"t1"}),
        ("UPDATE t1 SET n = 1", "DELETE FROM t1", {"t1", "child"}),
        ("UPDATE t2 SET n = 1", "INSERT INTO t2 VALUES (1, 1)", {"t2", "t3"}),
    ],
)
def test_a_write_to_another_table_is_seen_on_a_second_try(tables_changed_by, first, then, tables):
    assert tables_changed_by(first) == tables_changed_by(first)
    assert tables_changed_by(then) == tables
