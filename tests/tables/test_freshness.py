from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from sayso_core.errors import Code, Stale
from tests.tables.harness import (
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

VISIT_ALL = update("customer", where(tenant="acme"), visits=5)


def test_a_row_that_starts_to_match_is_not_touched(shop):
    shop.rehearse(VISIT_ALL)
    shop.sql("UPDATE customer SET tenant = 'acme' WHERE id = 4")
    shop.commit()
    assert shop.rows("SELECT id FROM customer WHERE visits = 0") == [(4,)]


@pytest.mark.parametrize(
    ("outside", "sentence"),
    [
        ("UPDATE customer SET email = 'x' WHERE id = 2", "customer 2 has changed: email."),
        ("UPDATE customer SET email = '' WHERE id = 3", "customer 3 has changed: email."),
        ("DELETE FROM customer WHERE id = 3", "customer 3 is no longer there."),
        (
            "UPDATE customer SET tax_id = 'x' WHERE id = 1",
            "customer 1 has changed: a column that is not shown.",
        ),
    ],
)
def test_a_reviewed_row_that_changes_or_goes_is_stale(shop, outside, sentence):
    shop.expose(table("customer", hide=["tax_id"]))
    shop.rehearse(VISIT_ALL)
    shop.sql(outside)
    with pytest.raises(Stale) as caught:
        shop.commit()
    assert caught.value.differences == (sentence,)
    assert shop.rows("SELECT max(visits) FROM customer") == [(0,)]


def test_an_ignored_column_does_not_make_a_review_stale(shop):
    shop.expose(table("customer", ignore=["visits"]))
    shop.rehearse(update("customer", where(id=1), name="Anna"), delete("customer", where(id=3)))
    shop.sql("UPDATE customer SET visits = 9")
    assert len(shop.commit().changes) == 2


@pytest.mark.parametrize("exposed", [("customer",), ("customer", "orders")])
def test_a_cascade_that_grows_is_stale(shop, exposed):
    shop.expose(*exposed)
    shop.rehearse(delete("customer", where(id=2)))
    shop.sql("INSERT INTO orders (customer_id, total) VALUES (2, 1)")
    with pytest.raises(Stale, match=r"delete_customer.*orders"):
        shop.commit()


def test_a_cascade_added_after_start_up_is_seen(shop):
    shop.rehearse(delete("customer", where(id=3)))
    shop.sql(
        "CREATE TABLE card (id INT PRIMARY KEY, owner INT REFERENCES customer ON DELETE CASCADE);"
        "INSERT INTO card VALUES (1, 3)"
    )
    with pytest.raises(Stale, match="card"):
        shop.commit()


def test_only_commits_the_chosen_changes_and_ignores_the_other_rows(shop):
    shop.rehearse(VISIT_ALL, create("note", body="x"), delete("orders", where(id=2)))
    shop.sql("UPDATE customer SET name = 'Bob' WHERE id = 2")
    applied = shop.commit(only=["c3", "a3"])
    assert [change.id for change in applied.changes] == ["c3", "c5", "c6"]
    assert shop.rows("SELECT id FROM customer WHERE visits = 5") == [(3,)]
    assert len(shop.find("note")) == 1


def test_a_subset_that_yields_other_changes_does_not_commit(shop):
    shop.rehearse(
        update("customer", where(id=1), visits=1), update("customer", where(id=1), visits=2)
    )
    with pytest.raises(Stale, match="visits"):
        shop.commit(only=["a2"])


def test_a_subset_takes_its_share_of_a_counted_cascade(shop):
    shop.expose("customer")
    shop.rehearse(delete("customer", having("id", "in", [2, 4])))
    assert counts(shop.commit(only=["c1"])) == [("orders", "delete", 1, "cascade")]


def test_a_subset_cannot_hide_a_grown_cascade_in_the_dropped_rows_share(shop):
    shop.expose("customer")
    shop.rehearse(delete("customer", having("id", "in", [2, 4])))
    shop.sql("INSERT INTO orders (customer_id, total) VALUES (2, 1)")
    with pytest.raises(Stale, match="orders"):
        shop.commit(only=["c1"])


def test_pins_of_another_format_open_a_new_review(shop):
    preview = shop.rehearse(VISIT_ALL)
    shop.preview = preview.model_copy(update={"pins": {"version": 99}})
    with pytest.raises(Stale, match="release"):
        shop.commit()


def test_of_two_batches_on_the_same_rows_the_later_goes_stale(shop):
    reviews = []
    for visits, order in ((1, (1, 2)), (2, (2, 1))):
        preview = shop.rehearse(*(update("customer", where(id=id), visits=visits) for id in order))
        reviews.append((shop.batch, preview))
    start = Barrier(2)

    def commit(review):
        start.wait()
        try:
            with shop.database.transaction() as connection:
                return len(shop.tables.apply(connection, shop.context(), *review).changes)
        except Stale:
            return 0

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(commit, reviews)) == [0, 2]


def test_the_check_waits_for_a_writer_that_holds_the_row(postgres):
    postgres.sql(
        "CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1, 0, 0)"
    )
    postgres.expose("t")
    postgres.rehearse(delete("t", where(id=1)))
    with ThreadPoolExecutor(1) as pool:
        with postgres.database.transaction() as writer:
            writer.exec_driver_sql("UPDATE t SET b = 1")
            commit = pool.submit(postgres.commit)
            while not (commit.done() or postgres.rows("SELECT 1 FROM pg_locks WHERE NOT granted")):
                pass
        with pytest.raises(Stale, match="t 1 has changed: b"):
            commit.result()


def test_a_batch_allowed_unseen_still_has_changes_and_an_inverse(shop):
    before = shop.snapshot()
    applied = shop.run_unseen(delete("orders", where(id=2)))
    assert brief(applied) == [("delete", "orders", 2), ("delete", "line", 2, 1)]
    shop.undo(applied)
    assert shop.snapshot() == before


@pytest.mark.parametrize(
    ("done", "since"),
    [
        (update("customer", where(id=1), visits=1), "UPDATE customer SET name = 'x' WHERE id = 1"),
        (update("customer", where(id=3), visits=1), "DELETE FROM customer WHERE id = 3"),
        (delete("note", where(id=1)), "INSERT INTO note (id) VALUES (1)"),
        (delete("note", where(id=1)), "DELETE FROM customer WHERE id = 1"),
        (create("orders", id=50, customer_id=1, total=1), "INSERT INTO line VALUES (50, 1, 'x')"),
    ],
)
def test_undo_refuses_when_a_row_has_changed_since(shop, done, since):
    applied = shop.run(done)
    shop.sql(since)
    before = shop.snapshot()
    with fails(Code.CANNOT_UNDO):
        shop.run_unseen(call("undo", run="r0"), inverse=applied.inverse)
    assert shop.snapshot() == before


def test_an_undo_can_be_undone(shop):
    applied = shop.run(delete("customer", where(id=1)))
    after = shop.snapshot()
    shop.undo(shop.undo(applied))
    assert shop.snapshot() == after
