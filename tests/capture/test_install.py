"""Where the capture triggers go, and what adding them does to the app."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from sayso_changes import triggers
from sayso_changes.drivers.postgres import installer
from sayso_core.actions.signatures import action_from
from sayso_core.errors import Code
from tests.tables.harness import Bench, fails, table
from tests.tables.shop import SHOP


def act(ctx):
    """Do anything."""


PREVIEWED = [action_from(act, kind="write", preview=True)]


def needed(bench, *exposures, actions=(), **more):
    plan = triggers.plan(bench.database, exposures, actions, **more)
    return [name.removeprefix("public.") for name in plan.needed]


def test_only_tables_that_something_else_writes_to_need_a_trigger(postgres):
    postgres.sql(SHOP + "CREATE TABLE log (id int); CREATE TABLE other (id int)")
    postgres.stamp("orders", "touched")
    plain = table("customer", operations=("find", "update"))
    assert triggers.plan(postgres.database, [plain, table("line")], ()).complete
    assert needed(postgres, table("orders")) == ["line"]
    postgres.trigger("tell", "AFTER DELETE ON line", "INSERT INTO log VALUES (1)")
    assert needed(postgres, table("customer")) == ["line", "log", "note", "orders"]
    assert needed(postgres, table("orders"), unwatched=["LOG"], also=["other"]) == ["line", "other"]
    assert len(needed(postgres, actions=PREVIEWED)) == 6
    with fails(Code.MISCONFIGURED, "Did you mean 'log'"):
        needed(postgres, unwatched=["logs"])


def test_install_is_repeatable_and_uninstall_leaves_nothing(bench):
    bench.sql(SHOP + 'CREATE TABLE "it\'s 50%" (id int)')
    database = bench.database
    added = triggers.install(database, triggers.plan(database, (), PREVIEWED))
    assert len(added) == (5 if bench.is_postgres else 0)
    plan = triggers.plan(database, (), PREVIEWED)
    assert (plan.complete, triggers.install(database, plan)) == (True, [])
    assert len(triggers.uninstall(database)) == len(added)
    if bench.is_postgres:
        assert not bench.rows("SELECT 1 FROM pg_trigger WHERE NOT tgisinternal")
        assert not bench.rows("SELECT 1 FROM pg_namespace WHERE nspname LIKE 'sayso%'")


@pytest.mark.parametrize("online", [True, False])
def test_the_script_installs_the_same_and_mends_a_disabled_trigger(postgres, online):
    postgres.sql(SHOP)
    database = postgres.database
    script = triggers.script(database, triggers.plan(database, (), PREVIEWED) if online else None)
    postgres.sql(script)
    postgres.sql("ALTER TABLE note DISABLE TRIGGER USER")
    assert triggers.plan(database, (), PREVIEWED).missing == ("public.note",)
    postgres.sql(script)
    assert triggers.plan(database, (), PREVIEWED).complete


def test_the_apps_own_migrations_and_writes_still_work(postgres):
    postgres.sql(
        "CREATE TABLE whole (id int, a text) PARTITION BY LIST (id);"
        "CREATE TABLE part (id int, a text)"
    )
    triggers.install(postgres.database, triggers.plan(postgres.database, (), PREVIEWED))
    postgres.sql(
        "ALTER TABLE whole ATTACH PARTITION part DEFAULT; ALTER TABLE whole DROP a, ADD b int;"
        "ALTER TABLE whole ALTER b TYPE text; SET LOCAL sayso.capture = 'on';"
        "INSERT INTO whole VALUES (1, 'x')"
    )
    assert postgres.rows("SELECT count(*) FROM sayso_capture.writes") == [(0,)]
    assert triggers.uninstall(postgres.database) == ["part", "whole"]


def test_a_busy_table_is_not_held_up_and_is_named(postgres, postgres_url, monkeypatch):
    monkeypatch.setattr(installer, "_ATTEMPTS", 3)
    postgres.sql(SHOP)
    plan = triggers.plan(postgres.database, (), PREVIEWED)
    with psycopg.connect(postgres_url) as long, ThreadPoolExecutor(1) as pool:
        long.execute("UPDATE note SET body = 'held'")
        installing = pool.submit(triggers.install, postgres.database, plan)
        while not installing.done():
            postgres.sql("SET LOCAL lock_timeout = '2s'; INSERT INTO note (body) VALUES ('x')")
        with fails(Code.MISCONFIGURED, "public.note locked"):
            installing.result()
    assert triggers.plan(postgres.database, (), PREVIEWED).missing == ("public.note",)


def test_a_role_that_does_not_own_a_table_adds_no_trigger(postgres):
    role = f"{postgres.database.url.database}_role"
    postgres.sql(f"CREATE TABLE t (id int); CREATE ROLE {role} LOGIN; GRANT ALL ON t TO {role}")
    other = Bench(postgres.database.url.set(username=role)).database
    with fails(Code.MISCONFIGURED, "public.t", "owner"):
        triggers.install(other, triggers.plan(other, (), PREVIEWED))
    other.close()
    assert not postgres.rows("SELECT 1 FROM pg_trigger")
