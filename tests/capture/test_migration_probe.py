"""A connection that skips the catalog while its probe is quiet still notices every migration."""

import pytest

from sayso_changes.drivers.postgres import migration_probe
from sayso_changes.schema.snapshot import Schema
from tests.tables.harness import table

MIGRATIONS = [
    "ALTER TABLE t RENAME n TO m",
    "ALTER TABLE t ALTER m SET NOT NULL",
    "ALTER TABLE t ALTER m TYPE bigint",
    "ALTER TABLE t ADD more text",
    "ALTER TABLE t DROP more",
    "ALTER TABLE other ADD FOREIGN KEY (id) REFERENCES t ON DELETE CASCADE",
    "CREATE TRIGGER same BEFORE UPDATE ON other FOR EACH ROW"
    " EXECUTE FUNCTION suppress_redundant_updates_trigger()",
    "DROP TRIGGER same ON other",
    "CREATE RULE quiet AS ON DELETE TO other DO INSTEAD NOTHING",
    "ALTER TYPE mood ADD VALUE 'glad'",
    "CREATE TABLE late (id int)",
    "DROP TABLE other",
]


@pytest.fixture
def settled(postgres, monkeypatch):
    """Take a snapshot, and check it on one connection until the catalog is no longer read."""
    postgres.sql(
        "CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE other (id int PRIMARY KEY);"
        "CREATE TABLE t (id int PRIMARY KEY, n int, mood mood)"
    )
    sent, fetch = [], migration_probe.fetch
    monkeypatch.setattr(migration_probe, "fetch", lambda c, sql: sent.append(sql) or fetch(c, sql))

    def settle(connection):
        schema = Schema(connection, [table("t")])
        for _ in range(5):
            connection.commit()
            sent.clear()
            assert not schema.outdated(connection)
        connection.commit()
        assert len(sent) == 1
        return schema

    return settle


def test_each_migration_is_noticed_at_once_and_from_then_on(postgres, settled):
    with postgres.database.engine.connect() as connection:
        for migration in MIGRATIONS:
            schema = settled(connection)
            postgres.sql(migration)
            for _ in range(3):
                assert schema.outdated(connection), migration
                connection.commit()


def test_a_migration_right_after_the_probe_was_parsed_is_noticed(postgres, settled):
    with postgres.database.engine.connect() as connection:
        schema = settled(connection)
        postgres.sql("ALTER TABLE other SET (fillfactor = 90)")
        assert not schema.outdated(connection)
        postgres.sql(MIGRATIONS[0])
        connection.exec_driver_sql("SELECT FROM t")
        assert schema.outdated(connection)
