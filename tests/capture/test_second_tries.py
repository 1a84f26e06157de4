"""A pass skips what its action has never needed, and is tried again if it does need it."""

import pytest
import sqlalchemy as sa

from sayso_core.actions.context import Context
from sayso_core.errors import Code
from sayso_core.review.changes import GENERATED
from tests.tables.harness import call, fails

BUMP = "UPDATE t SET n = n + 1"


@pytest.fixture
def ran(postgres):
    """The list gains an item each time that the action `run` is called."""
    postgres.sql(
        "CREATE TABLE t (id int PRIMARY KEY, n int, code text); INSERT INTO t VALUES (1, 0, '');"
        "CREATE TABLE other (n int)"
    )
    statements = []

    @postgres.action
    def run(ctx: Context, sql: str) -> None:
        """Run a statement."""
        statements.append(sql)
        ctx.db.execute(sa.text(sql))

    postgres.identity["tenant"] = "default"
    postgres.expose("t", add_triggers=None)
    postgres.run(call("run", sql=BUMP))
    statements.clear()
    return statements


def test_an_action_that_keeps_to_its_habits_runs_once_in_each_pass(postgres, ran):
    postgres.run(call("run", sql=BUMP))
    assert len(ran) == 2


def test_the_apps_earlier_writes_on_a_connection_are_not_taken_for_missed_ones(postgres, ran):
    # PostgreSQL goes on counting these as the next transaction's, for up to a second.
    postgres.sql("SELECT pg_stat_force_next_flush()")
    postgres.sql("INSERT INTO other VALUES (1), (2)")
    preview = postgres.rehearse(call("run", sql="INSERT INTO other VALUES (3)"))
    assert [change.after for change in preview.changes] == [{"n": 3}]


def test_a_missed_write_to_a_table_that_is_new_to_the_action_is_caught(postgres, ran):
    [(name,)] = postgres.rows("SELECT tgname FROM pg_trigger WHERE tgrelid = 'other'::regclass")
    postgres.sql(f'DROP TRIGGER "{name}" ON other')
    with fails(Code.MISCONFIGURED, "run writes to other"):
        postgres.rehearse(call("run", sql="INSERT INTO other VALUES (3)"))


def test_a_function_cannot_drop_a_table_unseen(postgres, ran):
    postgres.sql(
        "CREATE FUNCTION tidy() RETURNS void LANGUAGE plpgsql AS 'BEGIN DROP TABLE other; END'"
    )
    with fails(Code.ACTION_FAILED, "alters other"):
        postgres.rehearse(call("run", sql="SELECT tidy()"))


def test_an_action_that_first_needs_a_second_rehearsal_gets_one(postgres, ran):
    applied = postgres.run(call("run", sql="UPDATE t SET code = gen_random_uuid()"))
    assert postgres.preview.changes[0].after == {"code": GENERATED}
    assert postgres.rows("SELECT code FROM t") == [(applied.changes[0].after["code"],)]


def test_an_action_that_first_differs_at_its_commit_is_found_not_to_repeat(postgres, ran):
    with fails(Code.NOT_REPEATABLE, "`generated`"):
        postgres.run(call("run", sql="UPDATE t SET code = 'k' || random()"))
    assert postgres.rows("SELECT code FROM t") == [("",)]
