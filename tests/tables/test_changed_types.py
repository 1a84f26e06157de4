"""A statement that was prepared before a migration must not go on using a column's old type."""

import psycopg
import pytest

from tests.tables.harness import update, where


@pytest.mark.parametrize("noticed_elsewhere", [False, True])
def test_a_value_is_stored_as_its_columns_new_type(postgres, postgres_url, noticed_elsewhere):
    postgres.sql("CREATE TABLE t (id int PRIMARY KEY, code int); INSERT INTO t VALUES (1, 0)")
    postgres.expose("t")
    for code in range(1, 5):
        postgres.run(update("t", where(id=1), code=code))
    with psycopg.connect(postgres_url) as migration:
        migration.execute("ALTER TABLE t ALTER code TYPE text")
    if noticed_elsewhere:
        with postgres.database.engine.connect():  # The pool must open another connection.
            postgres.tables.refresh()
    postgres.run(update("t", where(id=1), code="007"))
    assert postgres.rows("SELECT code FROM t") == [("007",)]
