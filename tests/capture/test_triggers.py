"""What is approved is what commits, beside triggers and raw SQL."""

import time
from unittest import mock
from uuid import uuid4

import pytest
import sqlalchemy as sa

from sayso_core.actions.database_options import DatabaseOptions
from sayso_core.errors import Code, Stale
from sayso_core.review.changes import GENERATED
from tests.capture.support import add_audit, add_credit_trigger, before_write, is_masked
from tests.tables.harness import (
    Bench,
    brief,
    call,
    counts,
    create,
    delete,
    fails,
    having,
    table,
    update,
    where,
)

PAY = update("booking", where(id=1), paid=1)


def raw(bench, *statements, preview=True):
    @bench.action(preview=preview)
    def act(ctx):
        for statement in statements:
            ctx.db.execute(sa.text(statement))

    return call("act")


def test_a_value_that_a_trigger_computes_is_shown_and_bound(bench):
    bench.sql(
        "CREATE TABLE product (id INTEGER PRIMARY KEY, price INTEGER);"
        "CREATE TABLE item (id INTEGER PRIMARY KEY, qty INTEGER, total INTEGER);"
        "INSERT INTO product VALUES (1, 10); INSERT INTO item VALUES (1, 1, 10)"
    )
    before_write(bench, "item", ["UPDATE"], "total", "NEW.qty * (SELECT price FROM product)")
    bench.expose("item")
    (change,) = bench.rehearse(update("item", where(id=1), qty=2)).changes
    assert change.after == {"qty": 2, "total": 20}
    bench.sql("UPDATE product SET price = 5000")
    with pytest.raises(Stale, match="total of item 1"):
        bench.commit()


@pytest.mark.parametrize("exposed", [["booking", "account"], ["booking"]])
def test_the_row_that_a_trigger_reaches_is_bound_whether_shown_or_counted(bench, exposed):
    add_credit_trigger(bench)
    bench.sql("CREATE TABLE route (account INTEGER); INSERT INTO route VALUES (1)")
    body = "UPDATE account SET owner = 'payee' WHERE id = (SELECT account FROM route)"
    bench.trigger("routed", "AFTER UPDATE ON booking", body)
    bench.expose(*exposed)
    preview = bench.rehearse(PAY)
    counted = [] if "account" in exposed else [("account", "update", 1, "unexposed")]
    assert (len(preview.changes), counts(preview)) == (len(exposed), counted)
    bench.sql("UPDATE route SET account = 2")
    with pytest.raises(Stale, match="account"):
        bench.commit()


@pytest.mark.parametrize("history", [True, False], ids=["shown", "counted"])
def test_a_running_total_is_bound_by_its_difference_and_so_are_its_copies(bench, history):
    add_credit_trigger(bench)
    add_audit(bench, "account")
    bench.expose("booking", "account", *["audit"] * history)
    total = bench.rehearse(PAY).changes[1]
    assert (total.deltas, total.cause) == ({"balance": "+20.00"}, "c1")
    bench.sql("UPDATE booking SET paid = 1 WHERE id = 2")
    total = bench.commit().changes[1]
    assert (total.after["balance"], total.deltas) == ("150.00", {"balance": "+20.00"})


def test_a_copy_of_a_stamp_that_other_traffic_first_sets_needs_no_second_review(bench):
    add_credit_trigger(bench)
    bench.sql("CREATE TABLE past (touched TIMESTAMP, whole JSON);UPDATE account SET touched = NULL")
    build = "json_build_object" if bench.is_postgres else "json_object"
    copy = f"INSERT INTO past VALUES (OLD.touched, {build}('touched', OLD.touched))"
    bench.trigger("keep", "AFTER UPDATE ON account", copy)
    bench.expose("booking")
    bench.rehearse(PAY)
    bench.sql("UPDATE booking SET paid = 1 WHERE id = 2")
    assert ("past", "create", 1, "unexposed") in counts(bench.commit())


def test_an_actions_own_copy_of_a_running_total_is_bound_as_shown(bench):
    add_credit_trigger(bench)
    bench.expose("booking", "account")
    pay_out = "INSERT INTO booking (amount) SELECT balance FROM account WHERE id = 1"
    bench.rehearse(raw(bench, "UPDATE booking SET paid = 1 WHERE id = 1", pay_out))
    bench.sql("UPDATE account SET balance = 9000")
    with pytest.raises(Stale, match="amount"):
        bench.commit()


def test_a_running_total_that_would_change_its_sign_is_stale(bench):
    add_credit_trigger(bench)
    bench.expose("booking", "account")
    bench.rehearse(update("booking", where(id=1), paid=-1))
    bench.sql("UPDATE account SET balance = 5")
    with pytest.raises(Stale, match="balance of account 1"):
        bench.commit()


def test_a_part_of_an_action_commits_its_share_of_what_triggers_write(bench):
    add_credit_trigger(bench)
    add_audit(bench, "booking", "account")
    bench.expose("booking", "account")
    preview = bench.rehearse(update("booking", having("id", "gt", 0), paid=1))
    assert [change.deltas for change in preview.changes[3:]] == [
        {"balance": "+50.00"},
        {"balance": "+7.00"},
    ]
    assert counts(bench.commit(only=["c2"])) == [("audit", "create", 2, "unexposed")]
    assert [row["balance"] for row in bench.find("account")] == ["130.00", "500.00"]


@pytest.mark.parametrize("shown", [True, False])
def test_an_audit_trigger_needs_no_second_review_from_another_worker(shop, shown):
    add_audit(shop, "customer", "orders", "line", "note")
    shop.stamp("orders", "touched")
    tables = ["customer", "orders", "line", "note", *["audit"] * shown]
    shop.expose(*tables)
    preview = shop.rehearse(
        create("orders", customer_id=2, total=5),
        create("line", order_id="$new", place=5, sku="5"),
        update("orders", where(customer_id=2), status="paid"),
        delete("customer", where(id=1)),
    )
    shop.sql("INSERT INTO orders (customer_id, total) VALUES (3, 1)")
    if shop.is_postgres:
        name = shop.database.url.database
        shop.sql(f"ALTER DATABASE {name} SET timezone = 'Asia/Tokyo'")
        shop.sql(f"ALTER DATABASE {name} SET application_name = 'another worker'")
    shop.database.close()
    time.sleep(1.01)  # This lets a time that is rounded to the second move.
    assert len(shop.commit().changes) == len(preview.changes)
    if shown:
        logged = next(change.after for change in preview.changes if change.table == "audit")
        assert (logged["row_id"], logged["at"], logged["new"]["id"]) == (GENERATED,) * 3
        assert (logged["op"], logged["new"]["customer_id"]) == ("INSERT", 2)


def test_a_number_that_only_equals_a_new_key_is_shown(bench):
    bench.sql(
        "CREATE TABLE orders (id SERIAL PRIMARY KEY, n INTEGER);"
        "CREATE TABLE cart (id INTEGER PRIMARY KEY, item_id INTEGER);"
        "INSERT INTO cart VALUES (5, 9)"
    )
    bench.expose("orders", "cart")
    bench.run(raw(bench, "INSERT INTO orders (n) VALUES (1)", "UPDATE cart SET item_id = 1"))
    assert [c.after for c in bench.preview.changes] == [{"id": GENERATED, "n": 1}, {"item_id": 1}]


def test_fresh_values_are_masked_and_those_copied_from_another_row_are_bound(bench):
    @bench.action
    def invite(ctx):
        ctx.db.execute(
            sa.text("INSERT INTO invite SELECT 1, :link, token, until FROM plan"),
            {"link": f"https://shop.example/{uuid4()}?n=7"},
        )

    bench.sql(
        "CREATE TABLE invite (id INTEGER PRIMARY KEY, link TEXT, plan TEXT, until TIMESTAMP);"
        "CREATE TABLE plan (token TEXT, until TIMESTAMP);"
        f"INSERT INTO plan VALUES ('{(token := uuid4())}', '2030-05-01 12:00:00')"
    )
    bench.expose(table("invite", columns=["id", "link", "plan", "until"]))
    for moved in ("until = '2030-05-01 12:00:01'", f"token = '{uuid4()}'", None):
        after = bench.rehearse(call("invite")).changes[0].after
        assert after["link"] == f"https://shop.example/{GENERATED}?n=7"
        if moved:
            assert after["plan"] == str(token)
            bench.sql(f"UPDATE plan SET {moved}")
            with pytest.raises(Stale):
                bench.commit()
    bench.commit()


def test_a_number_that_a_trigger_draws_is_masked_and_money_that_follows_the_clock_is_not(postgres):
    postgres.sql("CREATE TABLE loan (id int PRIMARY KEY, ref text, due numeric); CREATE SEQUENCE s")
    before_write(
        postgres, "loan", ["INSERT"], "ref", "'INV-1-' || lpad(nextval('s')::text, 4, '0')"
    )
    postgres.expose("loan")
    postgres.run(create("loan", id=1))
    assert postgres.preview.changes[0].after["ref"] == f"INV-1-{GENERATED}"
    interest = "extract(epoch FROM now() - '2020-01-01') / 1000"
    before_write(postgres, "loan", ["UPDATE"], "due", interest)
    assert not is_masked(postgres.rehearse(update("loan", where(id=1), ref="x")).changes[0].after)
    with pytest.raises(Stale, match="due"):
        postgres.commit()


def test_the_error_names_the_setting_that_accepts_a_random_value(bench):
    bench.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, code TEXT)")
    before_write(bench, "t", ["INSERT"], "code", "'k' || random()")
    add_audit(bench, "t")
    bench.expose("t")
    with fails(Code.NOT_REPEATABLE, "`generated`"):
        bench.run(create("t", id=1))
    bench.expose(table("t", generated=["code"]))
    assert bench.run(create("t", id=1)).changes[0].generated == ("code",)


@pytest.mark.parametrize("preview", [True, False])
@pytest.mark.parametrize(
    "scope",
    [{"tenant_column": "tenant"}, {"rows": lambda ctx, t: t.c.tenant == ctx.tenant}],
    ids=["column", "rows"],
)
def test_raw_sql_keeps_to_the_scope(shop, scope, preview):
    shop.expose(table("customer", **scope))
    shop.sql("UPDATE customer SET name = 'stale' WHERE id = 3")
    purge = raw(shop, "DELETE FROM customer WHERE name = 'stale'", preview=preview)
    assert brief(shop.rehearse(purge)) == [("delete", "customer", 3)] * preview
    shop.sql("UPDATE customer SET name = 'stale' WHERE id = 4")
    with fails(Code.DENIED, "scope"):
        shop.commit()


def test_a_trigger_keeps_to_the_scope_and_to_tables_that_the_tenant_may_reach(shop):
    shop.trigger("spill", "AFTER UPDATE ON note", "UPDATE customer SET visits = 1")
    for customers in (table("customer", tenant_column="tenant"), table("customer", shared=False)):
        shop.expose("note", customers)
        with fails(Code.DENIED, "customer"):
            shop.rehearse(update("note", where(id=1), body="x"))


def test_raw_sql_and_triggers_keep_to_max_rows(shop):
    shop.trigger("spill", "AFTER UPDATE ON note", "UPDATE orders SET total = 0")
    shop.expose("note", table("orders", max_rows=3))
    with fails(Code.TOO_MANY_ROWS, "4 rows through triggers", "orders is 3"):
        shop.rehearse(update("note", where(id=1), body="x"))
    with fails(Code.TOO_MANY_ROWS, "4 rows"):
        shop.rehearse(raw(shop, "UPDATE orders SET total = 1"))


def test_a_trigger_that_runs_away_is_stopped_early(bench):
    bench.sql(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER); INSERT INTO t VALUES (1, 0);"
        "CREATE TABLE many AS WITH RECURSIVE n(i) AS"
        " (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30000) SELECT i FROM n"
    )
    bench.trigger("spill", "AFTER UPDATE ON t", "UPDATE many SET i = i + 1")
    bench.expose("t")
    bench.add_triggers()
    with fails(Code.TOO_MANY_ROWS, "stopped"):
        bench.rehearse(update("t", where(id=1), n=1))


def test_a_column_in_the_filter_is_never_ignored(shop):
    shop.expose(table("customer", ignore=["visits"]))
    shop.rehearse(delete("customer", where(id=3, visits=0)))
    shop.sql("UPDATE customer SET visits = 1")
    with pytest.raises(Stale, match="customer 3 has changed: visits"):
        shop.commit()


def test_a_row_that_no_longer_matches_through_a_relation_is_stale(shop):
    idle = [{"via": ["orders"], "none": True}]
    shop.rehearse(update("customer", idle, name="Idle"))
    shop.sql("INSERT INTO orders (customer_id, total) VALUES (3, 1)")
    with pytest.raises(Stale, match="customer 3"):
        shop.commit()


@pytest.mark.parametrize("migration", ["ADD extra TEXT DEFAULT 'x'", "RENAME body TO words"])
def test_a_change_of_columns_opens_a_new_review(shop, migration):
    shop.identity["tenant"] = "default"
    shop.expose()
    shop.rehearse(raw(shop, "DELETE FROM note"))
    shop.sql(f"ALTER TABLE note {migration}")
    with pytest.raises(Stale, match="columns of note"):
        shop.commit()
    assert len(shop.run(call("act")).changes) == 1


def test_a_value_that_is_already_so_is_told_from_one_that_a_trigger_keeps(shop):
    shop.stamp("orders", "touched")
    assert shop.rehearse(update("orders", where(id=1), total=10)).already_so
    assert not shop.rehearse(update("orders", where(customer_id=1), total=10)).already_so
    if shop.is_postgres:
        before_write(shop, "orders", ["UPDATE"], "total", "OLD.total")
        with fails(Code.REFUSED, "drops the write"):
            shop.rehearse(update("orders", where(id=1), total=11))


def test_secrets_of_a_table_that_is_not_exposed_stay_out_of_the_review(bench):
    token = "e8ae06f1c2d94b7a8c3e5d1f0a9b8c7d6e5f4a3b"
    bench.sql(
        "CREATE TABLE member (id INTEGER PRIMARY KEY, name TEXT, password TEXT);"
        "CREATE TABLE authtoken_token (key TEXT PRIMARY KEY, user_id INTEGER);"
        "INSERT INTO member VALUES (1, 'Ana', 'pbkdf2$HASH');"
        f"INSERT INTO authtoken_token VALUES ('{token}', 1)"
    )
    bench.identity["tenant"] = "default"
    bench.expose()
    preview = bench.round_trip(raw(bench, "DELETE FROM authtoken_token", "DELETE FROM member"))
    assert [change.before for change in preview.changes] == [{"id": 1, "name": "Ana"}]
    assert counts(preview) == [("authtoken_token", "delete", 1, "unexposed")]
    assert token not in repr(bench.preview.changes)


def test_a_triggers_copy_of_a_hidden_column_is_never_shown(shop):
    shop.sql(
        "ALTER TABLE customer ADD pin INTEGER DEFAULT 731;"
        "CREATE TABLE latest (id INTEGER PRIMARY KEY, doc JSON, words TEXT, old_pin INTEGER);"
        "INSERT INTO latest (id) VALUES (1)"
    )
    build = "json_build_object" if shop.is_postgres else "json_object"
    shop.trigger(
        "keep",
        "AFTER UPDATE ON customer",
        f"UPDATE latest SET doc = {build}('name', NEW.name, 'pin', NEW.pin, 'other', NEW.tax_id),"
        " words = 'was ' || OLD.tax_id, old_pin = OLD.pin",
    )
    everything = ["id", "doc", "words", "old_pin"]
    shop.expose(table("customer", hide=["tax_id", "pin"]), table("latest", columns=everything))
    applied = shop.run(update("customer", where(id=1), name="Anna"))
    for changes in (shop.preview.changes, applied.changes):
        assert changes[1].after == {
            "doc": {"name": "Anna", "pin": "[redacted]", "other": "[redacted]"},
            "words": "[redacted]",
            "old_pin": "[redacted]",
        }
    assert "TAX-" not in shop.preview.model_dump_json()


@pytest.mark.parametrize("backend", ["embedded"])
def test_sqlite_shows_a_row_that_replace_displaces(bench):
    bench.sql(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, code TEXT UNIQUE, n INTEGER);"
        "INSERT INTO t VALUES (1, 'a', 0), (2, 'b', 0), (3, 'c', 0)"
    )
    bench.expose("t")
    act = raw(
        bench, "REPLACE INTO t VALUES (1, 'b', 5)", "INSERT OR IGNORE INTO t VALUES (9,'c',0)"
    )
    assert sorted(brief(bench.round_trip(act))) == [("delete", "t", 2), ("update", "t", 1)]


@pytest.fixture
def limited(postgres):
    """A worker whose role owns nothing, and may not run DDL."""
    role = f"{postgres.database.url.database}_role"
    postgres.sql(
        f"CREATE ROLE {role} LOGIN; CREATE SCHEMA sayso; CREATE TABLE sayso.runs (id int);"
        f"GRANT UPDATE ON sayso.runs TO {role}"
    )
    worker = Bench(postgres.database.url.set(username=role))
    worker.grant = lambda what: postgres.sql(f"GRANT {what} TO {role}")
    yield worker
    worker.database.close()


def test_a_write_that_no_trigger_reports_fails_and_names_the_command(postgres, limited):
    add_credit_trigger(postgres)
    limited.grant("ALL ON booking, account")
    limited.expose("booking", add_triggers=None)
    with fails(Code.MISCONFIGURED, "`sayso migrate --watch account`"):
        limited.rehearse(PAY)
    limited.expose("booking", add_triggers=None, options=DatabaseOptions(unwatched=["account"]))
    applied = limited.run(PAY)
    assert counts(applied) == [("account", "update", 1, "trigger or raw SQL")]
    assert "unwatched" in applied.irreversible


REGISTER = """SET LOCAL sayso.capture = 'on'; SET LOCAL sayso.capture_room = 100;
    SELECT set_config('sayso.capture_role', current_user, true)"""
# PostgreSQL counts what a savepoint took back, so the guard must then rely on the triggers.
TAKEN_BACK = "SAVEPOINT s; UPDATE booking SET amount = 1; ROLLBACK TO s"


def test_a_role_that_does_not_run_sayso_cannot_capture_nor_write_unseen(postgres, limited):
    add_credit_trigger(postgres)
    limited.grant("ALL ON booking, account")
    postgres.expose("booking")
    postgres.add_triggers(["booking"])
    postgres.sql(f"REVOKE UPDATE ON sayso.runs FROM {limited.database.url.username}")
    act = raw(limited, TAKEN_BACK, "UPDATE booking SET paid = 1")
    limited.expose("booking", "account", add_triggers=None)
    with fails(Code.DATABASE_ERROR, "grant"):
        limited.rehearse(act)


def test_the_trigger_function_of_another_release_is_not_relied_on(postgres):
    add_credit_trigger(postgres)
    act = raw(postgres, TAKEN_BACK, "UPDATE booking SET paid = 1 WHERE id = 1")
    postgres.expose("booking", "account")
    expected = brief(postgres.rehearse(act))
    postgres.sql(
        "CREATE OR REPLACE FUNCTION sayso_capture.record() RETURNS trigger LANGUAGE plpgsql"
        " AS 'BEGIN RETURN NULL; END'; COMMENT ON SCHEMA sayso_capture IS 'Another release'"
    )
    assert brief(postgres.rehearse(act)) == expected != []


def test_a_session_cannot_capture_with_the_grants_of_a_role_that_it_lacks(postgres, limited):
    add_credit_trigger(postgres)
    limited.grant("ALL ON booking, account")
    postgres.expose("booking")
    postgres.add_triggers()
    borrow = "SET LOCAL sayso.capture_role = pg_read_all_data"
    with fails(Code.DATABASE_ERROR, "grant"), limited.database.rehearsal() as connection:
        connection.exec_driver_sql(f"{REGISTER}; {borrow}; UPDATE booking SET paid = 1")


def test_a_function_that_takes_another_role_does_not_lend_its_grants(postgres, limited):
    add_credit_trigger(postgres)
    role = limited.database.url.username
    postgres.sql(
        f"ALTER ROLE {role} NOINHERIT; CREATE ROLE {role}_bank ROLE {role};"
        f"GRANT ALL ON account TO {role}_bank; ALTER FUNCTION credit() SET role = {role}_bank"
    )
    limited.grant("ALL ON booking")
    postgres.expose("booking")
    postgres.add_triggers()
    limited.expose("booking", add_triggers=None)
    applied = limited.run(PAY)
    assert counts(applied) == [("account", "update", 1, "unexposed")]
    assert "120.00" not in repr(applied)


def test_a_role_reads_no_value_that_its_grants_forbid_and_is_still_bound_to_it(postgres, limited):
    add_credit_trigger(postgres)
    add_audit(postgres, "booking", "account")
    postgres.sql("ALTER FUNCTION credit() SECURITY DEFINER")
    limited.grant("ALL ON booking, booking_id_seq")
    postgres.expose("booking")
    postgres.add_triggers()
    limited.expose("booking", add_triggers=None)
    limited.rehearse(create("booking", account_id=1, amount=5), PAY)
    limited.database.close()
    limited.commit()
    with limited.database.rehearsal() as connection:
        connection.exec_driver_sql(f"{REGISTER}; UPDATE booking SET paid = 2")
        taken = connection.exec_driver_sql("SELECT * FROM sayso_capture.take()").all()
        latest = connection.exec_driver_sql("SHOW sayso.capture_rows").scalar()
    assert len(taken) > 8 and "Ana" not in f"{taken} {latest}"
    with fails(Code.DATABASE_ERROR, "grant"):
        limited.rows("SELECT * FROM sayso_capture.secret")
    limited.rehearse(update("booking", where(id=2), paid=1))
    postgres.sql("UPDATE account SET owner = 'Eve'")
    with pytest.raises(Stale, match="audit"):
        limited.commit()


@pytest.mark.parametrize("precision", [0, 3, 6])
def test_in_a_row_that_the_role_may_not_read_a_stamp_is_free_and_another_time_is_bound(
    postgres, limited, precision
):
    kind = f"timestamptz({precision})"
    postgres.sql(
        "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0);"
        f"CREATE TABLE term (due {kind}); INSERT INTO term VALUES ('2031-05-06 10:00');"
        f"CREATE TABLE job (id int PRIMARY KEY, due {kind}, at {kind}, expires {kind}, note text);"
        "INSERT INTO job (id, at) VALUES (1, '2020-01-01 10:00')"
    )
    postgres.trigger(
        "plan",
        "AFTER UPDATE ON t",
        "UPDATE job SET due = (SELECT due FROM term), at = clock_timestamp(),"
        " expires = now() + interval '30 days', note = '2025-02-31 25:61 until ' || now()",
    )
    postgres.sql("ALTER FUNCTION plan() SECURITY DEFINER")
    limited.grant("ALL ON t")
    postgres.expose("t")
    postgres.add_triggers()
    limited.expose("t", add_triggers=None)
    limited.rehearse(update("t", where(id=1), n=1))
    postgres.sql("UPDATE term SET due = '2031-05-06 11:00'")
    with pytest.raises(Stale, match="job"):
        limited.commit()
    limited.rehearse(update("t", where(id=1), n=1))
    postgres.sql("UPDATE job SET at = '2021-01-01 10:00'")
    if precision == 0:
        postgres.sql("SELECT pg_sleep(1)")  # The stamps must come out different.
    assert counts(limited.commit()) == [("job", "update", 1, "unexposed")]


def test_row_security_that_drops_a_write_is_named_and_rows_that_it_hides_are_counted(
    postgres, limited
):
    postgres.sql(
        """
        CREATE TABLE a (id int PRIMARY KEY, n int); INSERT INTO a VALUES (1, 0), (2, 0);
        CREATE TABLE b (id int PRIMARY KEY, a int REFERENCES a ON DELETE CASCADE, word text);
        INSERT INTO b VALUES (1, 1, 'mine'), (2, 1, 'THEIRS');
        ALTER TABLE a ENABLE ROW LEVEL SECURITY; ALTER TABLE b ENABLE ROW LEVEL SECURITY;
        CREATE POLICY see ON a FOR SELECT USING (true); CREATE POLICY own ON a USING (id = 1);
        CREATE POLICY own ON b USING (word = 'mine')
        """
    )
    limited.grant("ALL ON a, b")
    postgres.expose("a")
    postgres.add_triggers()
    limited.expose("a", "b", add_triggers=None)
    with fails(Code.REFUSED, "row security"):
        limited.rehearse(update("a", where(id=2), n=1))
    (note,) = limited.rehearse(update("a", where(n=0), n=1)).losses
    assert "only 1 of the 2 rows that match: row security" in note
    applied = limited.run(delete("a", where(id=1)))
    assert brief(applied) == [("delete", "a", 1), ("delete", "b", 1)]
    assert (counts(applied), applied.inverse) == ([("b", "delete", 1, "cascade")], None)
    assert "THEIRS" not in limited.preview.model_dump_json()


HIDING = {
    "reset": ("RESET ALL; UPDATE note SET body = 'x'", Code.MISCONFIGURED),
    "asleep": (
        "SET LOCAL sayso.capture = off; UPDATE note SET body = 'x'; SET LOCAL sayso.capture = 'on'",
        Code.MISCONFIGURED,
    ),
    "truncate": ("TRUNCATE note", Code.ACTION_FAILED),
    "disabled": (
        "ALTER TABLE note DISABLE TRIGGER USER; UPDATE note SET body = 'x';"
        "ALTER TABLE note ENABLE TRIGGER USER",
        Code.ACTION_FAILED,
    ),
}


@pytest.mark.parametrize("backend", ["fleet"])
def test_a_function_cannot_hide_its_writes(shop):
    act = raw(shop, "SELECT hide()")
    shop.expose("note", add_triggers=None)
    function = (
        "CREATE OR REPLACE FUNCTION hide() RETURNS void LANGUAGE plpgsql AS $$BEGIN {}; END$$"
    )
    for body, code in HIDING.values():
        shop.sql(function.format(body))
        with fails(code, "note"):
            shop.rehearse(act)
    shop.sql(function.format("SET LOCAL session_replication_role = replica; DELETE FROM note"))
    assert brief(shop.rehearse(act)) == [("delete", "note", 1)]


def test_large_values_are_not_fetched_and_are_still_bound(bench):
    large = "".join(map(str, range(30_000)))
    bench.sql(
        "CREATE TABLE doc (id INTEGER PRIMARY KEY, n INTEGER, body TEXT);"
        f"INSERT INTO doc VALUES (1, 0, '{large}')"
    )
    bench.expose("doc")
    assert len(repr(bench.run(update("doc", where(id=1), n=1)))) < 1000
    bench.rehearse(raw(bench, "UPDATE doc SET n = 2"))
    bench.sql("UPDATE doc SET body = body || '.'")
    with pytest.raises(Stale, match="doc 1 has changed: body"):
        bench.commit()
    bench.round_trip(call("act"), update("doc", where(id=1), body="x"))
    bench.round_trip(update("doc", where(id=1), n=7), delete("doc", where(id=1)))


def test_rules_statement_triggers_and_procedures_are_seen(postgres):
    postgres.sql(
        """
        CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0);
        CREATE TABLE log (id serial PRIMARY KEY, what text, at timestamptz DEFAULT now());
        CREATE RULE gone AS ON DELETE TO t DO ALSO
            INSERT INTO log (what) VALUES ('gone ' || OLD.id);
        CREATE FUNCTION sums() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN INSERT INTO log (what) SELECT sum(n) FROM changed; RETURN NULL; END $$;
        CREATE TRIGGER sums AFTER UPDATE ON t REFERENCING NEW TABLE AS changed
            FOR EACH STATEMENT EXECUTE FUNCTION sums();
        CREATE PROCEDURE bump() LANGUAGE sql AS 'UPDATE t SET n = n + 100'
        """
    )
    postgres.expose("t", "log")
    everything = update("t", having("id", "gt", 0), n=40)
    applied = postgres.run(everything, raw(postgres, "CALL bump()"), delete("t", where(id=2)))
    shown = [change.after["what"] for change in postgres.preview.changes if change.table == "log"]
    assert shown == ["80", "280", "gone 2"]
    postgres.undo(applied)
    assert postgres.rows("SELECT * FROM t ORDER BY id") == [(1, 0), (2, 0)]


@pytest.mark.parametrize("backend", ["embedded"])
def test_sqlite_views_and_full_text_indexes(bench):
    bench.sql(
        """
        CREATE TABLE post (id INTEGER PRIMARY KEY, body TEXT); INSERT INTO post VALUES (1, 'a');
        CREATE VIRTUAL TABLE search USING fts5(body);
        CREATE TRIGGER indexed AFTER UPDATE ON post
            BEGIN INSERT INTO search (body) VALUES (NEW.body); END;
        CREATE VIEW posts AS SELECT * FROM post;
        CREATE TRIGGER through INSTEAD OF UPDATE ON posts BEGIN UPDATE post SET body = NEW.body; END
        """
    )
    bench.expose("post", add_triggers=None)

    @bench.action
    def act(ctx, sql: str):
        ctx.db.execute(sa.text(sql))

    applied = bench.run(call("act", sql="UPDATE posts SET body = 'b'"))
    assert brief(applied) == [("update", "post", 1)]
    bench.undo(applied)
    assert bench.rows("SELECT body FROM post") == [("a",)]
    with fails(Code.MISCONFIGURED, "search", "`unwatched`"):
        bench.rehearse(call("act", sql="DELETE FROM search"))


@pytest.mark.parametrize("backend", ["embedded"])
@pytest.mark.parametrize("module", ["fts5(a, b, c)", "fts4(a, b, c)", "rtree(a, b, c)"])
def test_what_a_trigger_writes_to_a_virtual_table_is_counted_and_bound(bench, module):
    bench.sql(
        f"""
        CREATE TABLE post (id INTEGER PRIMARY KEY, n INTEGER); CREATE TABLE rate (n INTEGER);
        INSERT INTO post VALUES (1, 0); INSERT INTO rate VALUES (500);
        CREATE VIRTUAL TABLE kept USING {module};
        WITH RECURSIVE up (n) AS (SELECT 1 UNION SELECT n + 1 FROM up WHERE n < 51)
        INSERT INTO kept SELECT n, n, n FROM up;
        CREATE VIRTUAL TABLE mirror USING fts5(n, content=post);
        CREATE TRIGGER keep AFTER UPDATE ON post BEGIN
            INSERT INTO kept SELECT 100 + NEW.n, 7, n FROM rate UNION SELECT 200 + NEW.n, 8, 9;
            DELETE FROM kept WHERE rowid = 1;
            INSERT INTO mirror (rowid, n) VALUES (NEW.id, NEW.n);
        END
        """
    )
    bench.expose("post")
    change = update("post", where(id=1), n=1)
    expected = [("kept", "create", 2, "unexposed"), ("kept", "delete", 1, "unexposed")]
    assert sorted(counts(bench.rehearse(change))) == expected
    bench.sql("UPDATE rate SET n = 600")
    with pytest.raises(Stale, match="kept"):
        bench.commit()
    bench.undo(bench.run(change))
    assert bench.preview.losses == ("Only triggers can set back what changed in kept.",)
    assert bench.rows("SELECT count(*) FROM kept") == [(54,)]
    assert bench.rows("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("backend", ["embedded"])
def test_a_trigger_may_write_to_another_kind_of_virtual_table_only_if_it_is_unwatched(bench):
    bench.sql(
        """
        CREATE TABLE post (id INTEGER PRIMARY KEY, n INTEGER); INSERT INTO post VALUES (1, 0);
        CREATE VIRTUAL TABLE kept USING fts5(n);
        CREATE TRIGGER keep AFTER UPDATE ON post BEGIN INSERT INTO kept VALUES (NEW.n); END
        """
    )
    # Python's SQLite has no other module that can be written to.
    with mock.patch("sayso_changes.drivers.sqlite.feed.can_be_logged", return_value=False):
        bench.expose("post", add_triggers=None)
        with fails(Code.MISCONFIGURED, "kept", "`unwatched`"):
            bench.rehearse(update("post", where(id=1), n=1))
        bench.expose("post", options=DatabaseOptions(unwatched=["kept"]))
        applied = bench.run(update("post", where(id=1), n=1))
    assert counts(applied) == [("kept", "create", 1, "trigger or raw SQL")]


def copy_the_balance(bench, name, **values):
    add_credit_trigger(bench)
    columns = ", ".join(f"{column} NUMERIC(12,2)" for column in values)
    bench.sql(f"CREATE TABLE {name} (id SERIAL PRIMARY KEY, {columns})")
    insert = f"INSERT INTO {name} ({', '.join(values)}) VALUES ({', '.join(values.values())})"
    bench.trigger("copies", "AFTER UPDATE ON account", insert)
    bench.expose("booking", "account", name)
    copy = next(change for change in bench.rehearse(PAY).changes if change.table == name)
    bench.sql("UPDATE account SET balance = 9000")
    return copy


@pytest.mark.parametrize("more", [{}, {"account": "NEW.id"}], ids=["alone", "with the key"])
def test_a_running_total_that_a_trigger_pays_out_is_bound_as_shown(bench, more):
    assert copy_the_balance(bench, "payout", worth="NEW.balance", **more).follows == {}
    with pytest.raises(Stale, match="worth"):
        bench.commit()


@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("account_history", {"account": "NEW.id"}),
        ("movement", {"account": "NEW.id", "moved": "NEW.balance - OLD.balance"}),
        ("steps", {"was": "OLD.balance"}),
    ],
)
def test_a_historys_copy_of_a_running_total_is_shown_as_following_it(bench, name, more):
    copy = copy_the_balance(bench, name, amount="NEW.balance", **more)
    assert copy.follows == dict.fromkeys({"amount", *more.keys() & {"was"}}, "account.balance")
    done = next(change for change in bench.commit().changes if change.table == name)
    assert (done.after["amount"], done.follows) == ("9020.00", copy.follows)


@pytest.mark.parametrize("backend", ["embedded"])
def test_a_row_that_replace_displaces_through_an_index_on_expressions_is_shown(bench):
    bench.sql(
        "CREATE TABLE person (id INTEGER PRIMARY KEY, email TEXT, town TEXT);"
        """CREATE UNIQUE INDEX "by (email)" ON person (lower(email) DESC, coalesce(town, ')'));"""
        "INSERT INTO person VALUES (1, 'Ana@x.example', NULL), (2, 'bo@x.example', NULL)"
    )
    bench.expose("person")
    replace = raw(bench, "INSERT OR REPLACE INTO person VALUES (3, 'ana@x.example', NULL)")
    changes = bench.rehearse(replace).changes
    assert sorted((c.op, c.key["id"]) for c in changes) == [("create", 3), ("delete", 1)]


def test_a_time_that_is_written_as_fourteen_digits_is_generated(bench):
    bench.sql("CREATE TABLE item (id INTEGER PRIMARY KEY, qty INTEGER, stamp TEXT)")
    bench.sql("INSERT INTO item VALUES (1, 1, NULL)")
    digits = "strftime('%Y%m%d%H%M%S')"
    if bench.is_postgres:
        digits = "to_char(now(), 'YYYYMMDDHH24MISS')"
    before_write(bench, "item", ["UPDATE"], "stamp", digits)
    bench.expose("item")
    (change,) = bench.rehearse(update("item", where(id=1), qty=2)).changes
    assert change.after == {"qty": 2, "stamp": GENERATED}
