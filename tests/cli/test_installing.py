"""What `migrate` adds to a database, when it refuses, and `uninstall`."""

import uuid

import psycopg
import pytest

from sayso import SaysoError
from tests.cli.test_doctor import findings

# A delete of a customer cascades to orders, so both tables need the trigger.
CONFIG = '[tables.customer]\noperations = ["find", "delete"]\ncolumns = ["id", "name"]\n'
TRIGGERS = "SELECT CAST(tgrelid::regclass AS text) FROM pg_trigger WHERE tgname ~ '_sayso_'"
SCHEMAS = "SELECT nspname FROM pg_namespace WHERE nspname ~ 'sayso'"

on_postgres = pytest.mark.parametrize("backend", ["fleet"])


@pytest.fixture
def sayso(sayso, shop):
    (sayso.folder / "sayso.toml").write_text(CONFIG)
    sayso.settings["database_url"] = shop.database_url
    return sayso


@on_postgres
def test_migrate_says_what_it_adds_and_uninstall_removes_it(sayso, shop):
    shop.sql("CREATE TABLE sayso_notes (id int)")
    assert "public.orders" in findings(sayso, status=1)["triggers"][0]
    said = sayso.run("migrate").stderr
    assert said.index("dump") < said.index("Adding a capture trigger to")
    assert ("orders",) in shop.sql(TRIGGERS)
    assert ("ledger",) not in shop.sql(TRIGGERS)
    shop.sql("ALTER TABLE orders DROP COLUMN refunded")  # as the app's own migration may

    assert "--yes" in sayso.run("uninstall", status=1).stderr
    shop.sql("CREATE VIEW my_audit AS SELECT * FROM sayso.audit")
    assert "nothing was removed" in sayso.run("uninstall", "--yes", status=2).stderr
    assert shop.sql(TRIGGERS)
    shop.sql("DROP VIEW my_audit")
    sayso.run("uninstall", "--yes")
    assert shop.sql(TRIGGERS) == shop.sql(SCHEMAS) == shop.sql("SELECT * FROM sayso_notes") == []


@pytest.mark.parametrize("backend", ["embedded"])
def test_uninstall_leaves_a_sqlite_file_as_it_was(sayso, shop):
    shop.sql("CREATE TABLE sayso_notes (id INTEGER PRIMARY KEY AUTOINCREMENT)")
    before = shop.sql("SELECT name FROM sqlite_master")
    app = shop.start()
    app.client().ask(actions=[{"name": "record"}])
    app.close()
    sayso.run("uninstall", "--yes")
    assert shop.sql("SELECT name FROM sqlite_master") == before


@on_postgres
def test_a_role_without_ddl_is_told_what_to_ask_for_and_the_script_supplies_it(sayso, shop):
    role = f"app_{uuid.uuid4().hex}"
    shop.sql(f"CREATE ROLE {role} LOGIN")
    shop.sql(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}")
    as_role = shop.database_url.replace("//postgres@", f"//{role}@")
    # The app's own migrations have not made this table yet.
    (sayso.folder / "early.toml").write_text("[tables.later]")
    sayso.run("migrate", "--role", role, app="early.toml")

    assert "only a table's owner" in sayso.run("migrate", database_url=as_role).stderr
    script = sayso.run("migrate", "--sql", "--role", role, database_url=as_role).stdout
    with psycopg.connect(shop.database_url, autocommit=True) as owner:
        owner.execute(script)
    assert findings(sayso, status=0, database_url=as_role) == {}


@on_postgres
@pytest.mark.parametrize("what", ["ALL TABLES", "TABLES IN SCHEMA sayso"])
def test_a_publication_that_would_take_in_saysos_tables_is_refused(sayso, shop, what):
    shop.sql("CREATE SCHEMA sayso")
    shop.sql("CREATE PUBLICATION harmless FOR TABLES IN SCHEMA public")
    shop.sql(f"CREATE PUBLICATION everything FOR {what}")
    with pytest.raises(SaysoError, match=r"The publication everything takes.*FOR TABLES IN SCHEMA"):
        shop.app().start(migrate=True)
    assert shop.sql("SELECT 1 FROM pg_tables WHERE schemaname ~ 'sayso'") == []
    assert "everything" in findings(sayso, status=1)["replication"][0]

    shop.sql("DROP PUBLICATION everything")
    shop.app().migrate()
    assert shop.sql(TRIGGERS)
