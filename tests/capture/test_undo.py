"""Undo beside triggers: exact, or the review says what will not come back."""

import pytest

from sayso_changes.undo.restore import Undo
from sayso_core.errors import Code
from tests.capture.support import add_audit, add_credit_trigger, before_write, without
from tests.tables.harness import call, create, delete, fails, having, table, update, where

PEOPLE = """
CREATE TABLE person (id INTEGER PRIMARY KEY, phrase TEXT, created TIMESTAMP);
INSERT INTO person VALUES (1, 'hashed', '2020-01-01 10:00:00');
"""


def test_undo_works_beside_an_audit_trigger_whose_rows_stay(shop):
    add_audit(shop, "customer", "orders", "line", "note")
    shop.expose("customer", "orders")
    before = without(shop.snapshot(), "audit")
    applied = shop.run(create("orders", customer_id=2, total=1), delete("customer", where(id=1)))
    logged = shop.rows("SELECT count(*) FROM audit")[0][0]
    shop.undo(applied)
    assert without(shop.snapshot(), "audit") == before
    assert shop.rows("SELECT count(*) FROM audit") == [(2 * logged,)]
    assert shop.preview.losses == ("The rows that triggers added to audit stay.",)


def test_what_an_insert_trigger_rewrites_is_put_back(bench):
    bench.sql(PEOPLE)
    before_write(bench, "person", ["INSERT"], "phrase", "NEW.phrase || '#'")
    before_write(bench, "person", ["INSERT"], "created", "now()")
    bench.expose(table("person", hide=["phrase"]))
    bench.round_trip(delete("person", where(id=1)))
    assert bench.preview.losses == ()


def test_what_cannot_be_put_back_is_said_or_refused_if_it_is_hidden(bench):
    bench.sql(PEOPLE)
    before_write(bench, "person", ["INSERT", "UPDATE"], "phrase", "NEW.phrase || '#'")
    bench.expose(table("person", hide=["phrase"]))
    applied = bench.run(delete("person", where(id=1)))
    with fails(Code.CANNOT_UNDO, "hidden column of person 1"):
        bench.undo(applied)
    bench.expose("person")
    bench.undo(applied)
    assert bench.preview.losses == ("Because of triggers, phrase of person 1 will not come back.",)


def test_a_stamp_that_is_set_again_is_said(shop):
    shop.stamp("orders", "touched")
    shop.undo(shop.run(update("orders", where(id=1), total=1)))
    assert "touched of orders 1 will not come back" in shop.preview.losses[0]


@pytest.mark.parametrize("exposed", [["booking", "account"], ["booking"]])
def test_undo_inverts_the_difference_of_a_total_that_has_moved_on(bench, exposed):
    add_credit_trigger(bench)
    credit = "UPDATE account SET balance = balance + NEW.amount WHERE id = NEW.account_id"
    bench.trigger("one_way", "AFTER INSERT ON booking", credit)
    bench.expose(*exposed)
    applied = bench.run(
        update("booking", where(id=1), paid=1), create("booking", account_id=1, amount=3)
    )
    bench.sql("UPDATE account SET balance = balance + 1000")
    bench.undo(applied)
    assert [int(row[0]) for row in bench.rows("SELECT balance FROM account ORDER BY id")] == [
        1100,
        1500,
    ]


def test_a_total_that_only_the_undos_trigger_moves_ends_as_it_was(shop):
    body = "UPDATE customer SET visits = visits + 1 WHERE id = NEW.customer_id"
    shop.trigger("visit", "AFTER INSERT ON orders", body)
    shop.round_trip(delete("orders", where(id=1)))
    shop.round_trip(delete("customer", where(id=1)))


def test_rows_that_triggers_deleted_or_tied_to_a_new_row_are_undone(bench):
    bench.sql(
        "CREATE TABLE person (id INTEGER PRIMARY KEY);"
        "CREATE TABLE profile (id INTEGER PRIMARY KEY REFERENCES person, theme TEXT);"
        "INSERT INTO person VALUES (1); INSERT INTO profile VALUES (1, 'dark')"
    )
    bench.trigger("made", "AFTER INSERT ON person", "INSERT INTO profile VALUES (NEW.id, 'light')")
    gone = "DELETE FROM profile WHERE id = OLD.id" + "; RETURN OLD" * bench.is_postgres
    bench.trigger("gone", "BEFORE DELETE ON person", gone)
    bench.expose("person")
    bench.round_trip(create("person", id=2))
    bench.round_trip(delete("person", having("id", "gt", 0)))


def test_a_history_keeps_exactly_one_open_row(bench):
    bench.sql(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER); INSERT INTO t VALUES (1, 0);"
        "CREATE TABLE past (id SERIAL PRIMARY KEY, n INTEGER, open INTEGER);"
        "INSERT INTO past (n, open) VALUES (0, 1)"
    )
    body = "UPDATE past SET open = 0; INSERT INTO past (n, open) VALUES (NEW.n, 1)"
    bench.trigger("keep", "AFTER UPDATE ON t", body)
    bench.expose("t")
    bench.undo(bench.run(update("t", where(id=1), n=5)))
    assert bench.rows("SELECT n, open FROM past ORDER BY id") == [(0, 0), (5, 0), (0, 1)]


def test_undo_is_not_offered_once_a_large_object_is_gone(postgres):
    postgres.sql(
        "CREATE TABLE t (id int PRIMARY KEY, file oid); INSERT INTO t VALUES (1, lo_create(0))"
    )
    postgres.trigger("manage", "AFTER DELETE ON t", "PERFORM lo_unlink(OLD.file)")
    postgres.expose("t")
    assert "large object" in postgres.run(delete("t", where(id=1))).irreversible


def test_a_row_that_was_only_counted_is_only_counted_when_undo_mends_it(bench):
    add_credit_trigger(bench)
    credit = "UPDATE account SET balance = balance + NEW.amount WHERE id = NEW.account_id"
    bench.trigger("one_way", "AFTER INSERT ON booking", credit)
    bench.expose("booking")
    bench.undo(bench.run(create("booking", account_id=1, amount=5)))
    assert [change.table for change in bench.preview.changes] == ["booking"]
    assert [tally.table for tally in bench.preview.tallies] == ["account"]


def add_numbering(bench, step, number="'INV-' || last", start=41):
    bench.sql(
        "CREATE TABLE counter (id INTEGER PRIMARY KEY, last INTEGER, made INTEGER);"
        f"INSERT INTO counter VALUES (1, {start}, 0);"
        "CREATE TABLE invoice (id SERIAL PRIMARY KEY, note TEXT, amount INTEGER, number TEXT)"
    )
    count = f"UPDATE counter SET last = last + {step}, made = made + 1"
    number = f"(SELECT {number} FROM counter)"
    if bench.is_postgres:
        bench.trigger("numbered", "BEFORE INSERT ON invoice", f"{count}; NEW.number = {number}")
    else:
        body = f"{count}; UPDATE invoice SET number = {number} WHERE id = NEW.id"
        bench.trigger("numbered", "AFTER INSERT ON invoice", body)
    bench.expose("invoice", "counter")


@pytest.mark.parametrize(
    ("start", "step", "moved_on"), [(41, 1, False), (41, 1, True), (40, 10, True), (0, 10, True)]
)
def test_a_counter_that_numbered_the_row_goes_back_only_if_it_has_not_moved_on(
    bench, start, step, moved_on
):
    add_numbering(bench, step, start=start)
    applied = bench.run(create("invoice", note="mine"))
    if moved_on:
        bench.sql("INSERT INTO invoice (note) VALUES ('theirs')")
    bench.undo(applied)
    expected = (start + 2 * step, 1) if moved_on else (start, 0)
    assert bench.rows("SELECT last, made FROM counter") == [expected]
    assert ("not set back: last of counter 1." in str(bench.preview.losses)) == moved_on


def test_a_total_that_a_ledger_line_copies_goes_back_and_the_approver_is_told(bench):
    add_numbering(bench, "NEW.amount", "last")
    applied = bench.run(create("invoice", amount=20))
    bench.sql("INSERT INTO invoice (amount) VALUES (5)")
    bench.undo(applied)
    assert bench.rows("SELECT last FROM counter") == [(46,)]
    (note,) = bench.preview.losses
    assert "is lowered by what the run added" in note
    assert "last of counter 1" in note


def test_a_counter_that_numbered_a_row_which_stays_never_goes_back(bench):
    add_numbering(bench, 1)
    bench.sql("CREATE TABLE sale (id INTEGER PRIMARY KEY)")
    bench.trigger("billed", "AFTER INSERT ON sale", "INSERT INTO invoice (note) VALUES ('sold')")
    bench.expose("sale")
    bench.undo(bench.run(create("sale", id=7)))
    assert bench.rows("SELECT number, last FROM invoice, counter") == [("INV-42", 42)]
    assert "not set back: a number of" in bench.preview.losses[0]


SHELVES = """
CREATE TABLE shelf (id INTEGER PRIMARY KEY);
CREATE TABLE box (id INTEGER PRIMARY KEY, shelf_id INTEGER REFERENCES shelf ON DELETE CASCADE,
                  weight INTEGER, code INTEGER UNIQUE,
                  twin INTEGER REFERENCES box (code) ON UPDATE CASCADE);
INSERT INTO shelf VALUES (1);
WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 120)
INSERT INTO box SELECT n, 1, n, n, NULL FROM up;
"""


def add_to(column, amount=1000):
    adjust = [{"column": column, "op": "add", "value": amount}]
    return call("update_box", where=having("id", "gt", 0), adjust=adjust)


@pytest.fixture
def alone(monkeypatch):
    """These are the tables of the steps that were reverted one by one."""
    tables, revert = set(), Undo._revert

    def noting(undo, step):
        tables.add(step.shape.name)
        revert(undo, step)

    monkeypatch.setattr(Undo, "_revert", noting)
    return tables


def test_many_like_steps_are_reverted_together_and_triggers_see_each(bench, alone):
    bench.sql(SHELVES)
    add_audit(bench, "box")
    bench.expose(table("box", max_rows=200))
    before = without(bench.snapshot(), "audit")
    undone = bench.undo(bench.run(add_to("weight")))
    assert without(bench.snapshot(), "audit") == before
    assert bench.rows("SELECT count(*) FROM audit") == [(240,)]
    assert [change.after for change in undone.changes] == [{"weight": n} for n in range(1, 121)]
    assert not alone


def test_the_rows_of_a_cascade_come_back_together(bench, alone):
    bench.sql(SHELVES)
    bench.expose(table("shelf", max_rows=200), table("box", max_rows=200))
    bench.round_trip(delete("shelf", where(id=1)))
    assert alone == {"shelf"}


@pytest.mark.parametrize("calls", [[add_to("weight"), add_to("weight", 5)], [add_to("code")]])
def test_steps_that_bear_on_one_another_are_reverted_one_by_one(bench, alone, calls):
    bench.sql(SHELVES)
    bench.expose(table("box", max_rows=200))
    bench.round_trip(*calls)
    assert alone == {"box"}
