"""A commit reads a row that it has locked again only if an earlier action may have changed it."""

from unittest.mock import patch

import pytest

from sayso_changes.capture.reading import Reader
from tests.capture.test_triggers import limited
from tests.tables.harness import table, update, where

__all__ = ["limited"]

TASKS = """
    CREATE TABLE tasks (id INTEGER PRIMARY KEY, size INTEGER);
    INSERT INTO tasks VALUES (1, 0), (2, 0);
"""
EACH_TASK = [update("tasks", where(id=id), size=5) for id in (1, 2)]


def reads_in_commit(bench, *calls):
    """Count the reads that take a lock."""
    bench.rehearse(*calls)
    with patch.object(Reader, "matching", autospec=True, side_effect=Reader.matching) as reads:
        bench.commit()
    return sum(lock for (_, _, _, _, lock, *_), _ in reads.call_args_list)


def test_rows_that_nothing_has_written_are_read_once(bench):
    bench.sql(TASKS)
    bench.expose("tasks")
    assert reads_in_commit(bench, *EACH_TASK) == 1


def test_a_row_that_is_written_twice_is_read_in_between(bench):
    bench.sql(TASKS)
    bench.expose("tasks")
    applied = bench.run(*(update("tasks", where(id=1), size=size) for size in (5, 6)))
    assert [change.before for change in applied.changes] == [{"size": 0}, {"size": 5}]


def test_a_row_that_a_trigger_has_written_is_read_again(bench):
    bench.sql(TASKS)
    body = "UPDATE tasks SET size = 3 WHERE id = 2 AND NEW.id = 1"
    bench.trigger("follow", "AFTER UPDATE ON tasks", body)
    bench.expose("tasks")
    assert reads_in_commit(bench, *EACH_TASK) == 2


def test_a_scope_in_code_is_asked_again(bench):
    bench.sql(TASKS)
    bench.expose(table("tasks", rows=lambda ctx, tasks: tasks.c.size < 9))
    assert reads_in_commit(bench, *EACH_TASK) == 2


@pytest.mark.parametrize("names", [("sale", "sale_1"), ("sale_1", "sale")])
def test_a_row_that_may_go_by_another_name_is_read_again(postgres, names):
    postgres.sql(
        """
        CREATE TABLE sale (id int PRIMARY KEY, size int) PARTITION BY LIST (id);
        CREATE TABLE sale_1 PARTITION OF sale FOR VALUES IN (1, 2);
        INSERT INTO sale VALUES (1, 0), (2, 0)
        """
    )
    postgres.expose(*names)
    calls = [update(name, where(id=id), size=5) for id, name in enumerate(names, 1)]
    assert reads_in_commit(postgres, *calls) == 3


def test_row_security_is_asked_again(postgres, limited):
    postgres.sql(
        f"{TASKS} ALTER TABLE tasks ENABLE ROW LEVEL SECURITY;"
        "CREATE POLICY small ON tasks USING (size < 9);"
        "CREATE TABLE teams (id int PRIMARY KEY, size int); INSERT INTO teams VALUES (1, 0)"
    )
    limited.grant("ALL ON tasks, teams")
    limited.expose("tasks", "teams", add_triggers=None)
    assert reads_in_commit(limited, update("teams", where(id=1), size=5), EACH_TASK[0]) == 3
