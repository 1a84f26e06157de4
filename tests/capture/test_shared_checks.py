"""Actions in a row share PostgreSQL's check for missed writes, and it still holds for each."""

import pytest
import sqlalchemy as sa

from sayso_core.actions.context import Context
from sayso_core.errors import Code
from tests.tables.harness import call, fails

BUMP = "UPDATE t SET n = n + 1 WHERE id = 1"


@pytest.fixture
def rehearse(postgres):
    """Rehearse one action for each statement."""
    postgres.sql(
        "CREATE TABLE t (id int PRIMARY KEY, n int); "
        "INSERT INTO t SELECT generate_series(1, 900), 0"
    )

    @postgres.action
    def run(ctx: Context, sql: str) -> None:
        """Run a statement."""
        ctx.db.execute(sa.text(sql))

    postgres.identity["tenant"] = "default"
    postgres.expose(add_triggers=None)
    postgres.bind(call("run", sql=BUMP))  # This adds the triggers.
    return lambda *statements: postgres.rehearse(*(call("run", sql=sql) for sql in statements))


def test_the_first_actions_missed_write_is_caught(postgres, rehearse):
    postgres.sql("CREATE TABLE late (n int)")
    with fails(Code.MISCONFIGURED, "run writes to late"):
        rehearse("INSERT INTO late VALUES (1)", BUMP, BUMP)


def test_a_large_object_counts_toward_the_action_that_made_it(postgres, rehearse):
    preview = rehearse(BUMP, "SELECT lo_create(0)", BUMP)
    assert [(each.action, each.count) for each in preview.tallies] == [(postgres.batch[1].id, 1)]


def test_each_action_has_room_of_its_own(rehearse):
    many = "DO $$ BEGIN FOR i IN 1..7 LOOP UPDATE t SET n = n; END LOOP; END $$"
    assert len(rehearse(many, many, BUMP).changes) == 1
