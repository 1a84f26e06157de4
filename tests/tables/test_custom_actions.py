from contextlib import suppress
from decimal import Decimal
from random import random
from secrets import token_urlsafe

import pytest
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session, joinedload, sessionmaker

from sayso_core.actions.refs import Ref
from sayso_core.errors import Code, Refuse, Stale
from sayso_core.review.changes import GENERATED
from tests.tables.harness import brief, call, counts, fails, table, update, where
from tests.tables.shop import Customer, Line, Note, Order

NOTES = Note.__table__


def running(bench, body, *, preview=True):
    @bench.action(preview=preview)
    def act(ctx):
        body(ctx.db)

    return call("act")


def test_orm_changes_through_a_ref_are_previewed(shop):
    @shop.action
    def refund(ctx, order: Ref[Order], amount: Decimal):
        order.total -= amount
        order.code = str(ctx.uuid())

    preview = shop.round_trip(call("refund", order=2, amount="0.5"))
    (change,) = preview.changes
    assert (change.before["total"], change.after["total"]) == ("20.50", "20.00")
    assert change.generated == ("touched",)
    assert preview.rows[0].values["total"] == "20.50"


def test_core_and_orm_statements_see_each_others_work(shop):
    def body(db):
        db.execute(sa.text("UPDATE orders SET total = 7 WHERE id = 2"))
        order = db.execute(sa.select(Order).where(Order.id == 2)).scalar_one()
        order.total += 1
        assert db.execute(sa.text("SELECT total FROM orders WHERE id = 2")).scalar() == 8

    assert shop.rehearse(running(shop, body)).changes[0].after["total"] == "8.00"


@pytest.mark.parametrize("event", ["do_orm_execute", "after_begin", "after_transaction_create"])
def test_a_listener_on_every_session_hears_of_a_core_statement(shop, event, request):
    heard = []

    def listener(*_):
        heard.append(event)

    sa.event.listen(Session, event, listener)
    request.addfinalizer(lambda: sa.event.remove(Session, event, listener))
    shop.rehearse(running(shop, lambda db: db.execute(sa.text("SELECT 1"))))
    assert heard == [event]


def test_a_new_parent_and_its_children_commit_under_new_keys(shop):
    def body(db):
        orders = [
            Order(total=n, lines=[Line(place=1, sku="a"), Line(place=2, sku="b")]) for n in (1, 2)
        ]
        db.add(Customer(name="Eve", orders=orders))

    preview = shop.round_trip(running(shop, body))
    assert brief(preview)[-1] == ("create", "line", GENERATED, 2)
    assert preview.changes[1].generated == ("id", "customer_id", "code", "placed")
    assert (len(preview.changes), preview.tallies) == (7, ())


def upsert(db):
    dialect = postgresql if db.get_bind().dialect.name == "postgresql" else sqlite
    statement = dialect.insert(NOTES).values([{"id": 1, "body": "a"}, {"id": 70, "body": "b"}])
    set_ = {"body": statement.excluded.body}
    db.execute(statement.on_conflict_do_update(index_elements=["id"], set_=set_))


def core_returning(db):
    rows = db.execute(sa.insert(NOTES).returning(NOTES.c.body), [{"body": "a"}, {"body": "b"}])
    assert rows.all() == [("a",), ("b",)]


def orm_returning(db):
    notes = db.scalars(sa.insert(Note).returning(Note), [{"body": "a"}, {"body": "b"}])
    assert [note.body for note in notes] == ["a", "b"]
    assert db.execute(sa.insert(Note).values(body="c").returning(Note.body)).one() == ("c",)
    changed = db.scalars(sa.update(Note).where(Note.id == 1).values(body="d").returning(Note))
    assert changed.one().body == "d"


def inserted_key(db):
    (key,) = db.execute(sa.insert(NOTES).values(body="a")).inserted_primary_key
    assert db.get(Note, key).body == "a"


def rekey(db):
    for line in db.get(Order, 1).lines:
        line.place += 10


def own_transaction(db):
    db.get(Note, 1)
    with db.begin():
        db.add(Note(body="a"))


def savepoints(db):
    with suppress(sa.exc.IntegrityError), db.begin_nested():
        db.get(Note, 1).body = "taken back"
        db.add(Note(body="taken back"))
        db.flush()
        db.execute(sa.text("DELETE FROM line"))
        db.add(Customer(name="Twin", email="bo@a.example"))
    db.begin_nested()
    db.add(Note(body="kept"))
    db.commit()


STATEMENTS = {
    "bulk update": (
        lambda db: db.execute(
            sa.update(Order).where(Order.total > 15).values(total=Order.total * 2)
        ),
        "uuu",
    ),
    "update by keys": (
        lambda db: db.execute(
            sa.update(Customer), [{"id": 1, "visits": 1}, {"id": 2, "visits": 2}]
        ),
        "uu",
    ),
    "update from": (
        lambda db: db.execute(
            sa.update(Customer)
            .where(Customer.id == Order.customer_id, Order.total < 25)
            .values(visits=1)
        ),
        "u",
    ),
    "query update": (lambda db: db.query(Note).update({"body": "x"}), "u"),
    "now": (
        lambda db: db.execute(sa.update(Order).filter_by(id=1).values(touched=sa.func.now())),
        "u",
    ),
    "bulk delete": (lambda db: db.execute(sa.delete(Order).where(Order.customer_id == 1)), "ddddd"),
    "orm delete": (lambda db: db.delete(db.get(Order, 1)), "ddd"),
    "insert many": (lambda db: db.execute(sa.insert(NOTES), [{"body": "a"}, {"body": "b"}]), "cc"),
    "orm insert many": (
        lambda db: db.execute(sa.insert(Note), [{"body": "a"}, {"body": "b"}]),
        "cc",
    ),
    "insert values": (
        lambda db: db.execute(sa.insert(Note).values([{"body": "a"}, {"body": "b"}])),
        "cc",
    ),
    "insert select": (
        lambda db: db.execute(sa.insert(NOTES).from_select(["body"], sa.select(Customer.name))),
        "cccc",
    ),
    "light table": (
        lambda db: db.execute(sa.table("note", sa.column("body")).insert().values(body="a")),
        "c",
    ),
    "connection": (lambda db: db.connection().execute(NOTES.delete()), "d"),
    "upsert": (upsert, "uc"),
    "core returning": (core_returning, "cc"),
    "orm returning": (orm_returning, "cccu"),
    "inserted key": (inserted_key, "c"),
    "new keys": (rekey, "uu"),
    "orm new key": (lambda db: db.execute(sa.update(Order).filter_by(id=2).values(id=50)), "uu"),
    "shifted keys": (
        lambda db: db.execute(sa.update(Line).filter_by(place=1).values(place=9)),
        "uuu",
    ),
    "merge": (lambda db: db.merge(Note(id=1, body="m")), "u"),
    "bulk save": (lambda db: db.bulk_save_objects([Note(body="a"), Note(body="b")]), "cc"),
    "own transaction": (own_transaction, "c"),
    "savepoints": (savepoints, "c"),
}


@pytest.mark.parametrize("name", STATEMENTS)
def test_each_kind_of_statement_is_captured_row_by_row(shop, name):
    body, ops = STATEMENTS[name]
    preview = shop.round_trip(running(shop, body))
    assert ("".join(change.op[0] for change in preview.changes), preview.tallies) == (ops, ())


def test_writes_to_a_table_that_is_not_exposed_still_show_as_rows(shop):
    shop.identity["tenant"] = "default"
    shop.expose()
    preview = shop.rehearse(running(shop, lambda db: db.execute(sa.delete(Order).filter_by(id=1))))
    assert brief(preview) == [("delete", "orders", 1)]
    assert counts(preview) == [("line", "delete", 2, "cascade")]


def test_the_row_limit_holds_across_an_actions_statements(shop):
    shop.expose(table(Note, max_rows=2))
    with fails(Code.TOO_MANY_ROWS, "3 rows"):
        shop.rehearse(running(shop, lambda db: [db.execute(NOTES.insert()) for _ in range(3)]))


def test_raw_sql_is_shown_compared_and_undone_row_by_row(shop):
    raw = running(
        shop, lambda db: db.execute(sa.text("UPDATE orders SET total = 0 WHERE total > 15"))
    )
    assert brief(shop.rehearse(raw)) == [("update", "orders", id) for id in (2, 3, 4)]
    shop.sql("UPDATE orders SET total = 99 WHERE id = 1")
    with pytest.raises(Stale, match="now also updates orders 1"):
        shop.commit()
    shop.round_trip(raw)


def test_a_change_in_a_row_that_the_action_only_read_opens_a_new_review(shop):
    @shop.action
    def copy_name(ctx, note: Ref[Note]):
        note.body = ctx.db.get(Customer, 2).name
        ctx.after_commit(print)

    shop.rehearse(call("copy_name", note=1))
    shop.sql("UPDATE customer SET name = 'Bob' WHERE id = 2")
    with pytest.raises(Stale, match="copy_name changes body of note 1"):
        shop.commit()


@pytest.mark.parametrize("value", [random, token_urlsafe])
def test_an_action_that_never_does_the_same_twice_fails(shop, value):
    shop.rehearse(running(shop, lambda db: db.add(Note(body=str(value())))))
    with fails(Code.NOT_REPEATABLE, "act", "body", "`generated`"):
        shop.commit()


def test_an_action_that_acts_differently_when_rehearsed_fails(shop):
    shop.rehearse(running(shop, lambda db: db.info["rehearsing"] or db.execute(NOTES.delete())))
    with fails(Code.NOT_REPEATABLE, "deletes note 1"):
        shop.commit()
    assert shop.find("note")


@pytest.mark.parametrize("first", [True, False])
def test_in_a_mixed_batch_previewed_actions_are_held_to_their_changes(shop, first):
    blind = running(
        shop, lambda db: db.execute(sa.text("UPDATE customer SET visits = 7")), preview=False
    )
    seen = update("customer", where(id=1), visits=1)
    shop.rehearse(*((blind, seen) if first else (seen, blind)))
    with fails(Code.NOT_REPEATABLE, "visits"):
        shop.commit()
    assert (
        "act has no preview" in shop.run(blind, update("note", where(id=1), body="")).irreversible
    )


def test_an_action_without_preview_does_not_run_early_but_its_refs_are_held(shop):
    ran = []

    @shop.action(preview=False)
    def ship(ctx, line: Ref[Line]):
        ran.append(line.sku)

    preview = shop.rehearse(call("ship", line={"order_id": 1, "place": 2}))
    assert (ran, preview.changes, preview.rows[0].values["sku"]) == ([], (), "ink")
    shop.commit()
    shop.sql("UPDATE line SET sku = 'x'")
    with pytest.raises(Stale, match="line 1, 2 has changed: sku"):
        shop.commit()
    assert ran == ["ink"]


def test_actions_without_preview_or_refs_cost_no_statement(shop):
    act = running(shop, lambda db: db.execute(sa.text("DELETE FROM note")), preview=False)
    shop.rehearse(act, act, act)
    with shop.statements() as sent:
        shop.commit()
    assert [sql for sql in sent if "BEGIN" not in sql] == ["DELETE FROM note"] * 3


def swallowed_flush(db):
    db.add(Customer(name="Twin", email="bo@a.example"))
    db.flush()


ESCAPES = {
    "connection commit": lambda db: db.connection().commit(),
    "transaction commit": lambda db: db.connection().get_transaction().commit(),
    "pooled commit": lambda db: db.connection().connection.commit(),
    "pooled rollback": lambda db: db.connection().connection.rollback(),
    "connection rollback": lambda db: db.connection().rollback(),
    "connection close": lambda db: db.connection().close(),
    "rollback": lambda db: db.rollback(),
    "close": lambda db: db.close(),
    "COMMIT": lambda db: db.execute(sa.text("/* done */ commit")),
    "second statement": lambda db: db.connection().exec_driver_sql("SELECT ';'; END"),
    "TRUNCATE": lambda db: db.execute(sa.text("TRUNCATE line")),
    "failed flush": swallowed_flush,
}


@pytest.mark.parametrize("preview", [True, False])
def test_an_action_cannot_end_the_transaction_even_if_it_swallows_the_error(shop, preview):
    @shop.action(preview=preview)
    def escape(ctx, way: str):
        ctx.db.execute(NOTES.delete())
        with suppress(Exception):
            ESCAPES[way](ctx.db)
        with suppress(Exception):
            ctx.db.execute(sa.text("UPDATE customer SET visits = 1"))

    before = shop.snapshot()
    for way in ESCAPES:
        with fails(Code.ACTION_FAILED, "escape"):
            shop.run(call("escape", way=way))
        assert shop.snapshot() == before, way


def test_a_swallowed_error_that_killed_the_transaction_is_noticed(shop):
    @shop.action(preview=False)
    def careless(ctx):
        with suppress(sa.exc.DBAPIError):
            verb = "INSERT" if shop.is_postgres else "INSERT OR ROLLBACK"
            ctx.db.execute(sa.text(f"{verb} INTO note (id) VALUES (1)"))

    with fails(Code.ACTION_FAILED, "careless carried on"):
        shop.run(call("careless"))


def test_a_previewed_action_cannot_change_the_schema(shop):
    with fails(Code.ACTION_FAILED, "DROP"):
        shop.rehearse(running(shop, lambda db: db.execute(sa.text("DROP TABLE note"))))


def test_nothing_is_kept_when_the_third_action_raises_after_the_second_committed(shop):
    second = running(shop, lambda db: (db.add(Note(body="x")), db.commit()), preview=False)

    @shop.action(preview=False)
    def third(ctx):
        raise Refuse("No.")

    before = shop.snapshot()
    with fails(Code.REFUSED) as caught:
        shop.run(update("customer", where(id=1), visits=1), second, call("third"))
    assert (caught.value.__notes__, shop.snapshot()) == (["third"], before)


def test_the_apps_listeners_fire_and_can_tell_a_rehearsal(shop):
    maker, heard = sessionmaker(sa.create_engine("sqlite://"), info={"app": 1}), []
    sa.event.listen(maker, "before_flush", lambda session, *_: heard.append(dict(session.info)))
    shop.expose(sessionmaker=maker)
    shop.run(running(shop, lambda db: db.add(Note(body="x"))))
    assert heard == [{"app": 1, "rehearsing": True}, {"app": 1, "rehearsing": False}]


def test_a_hidden_column_can_be_selected_beside_a_joined_collection(shop):
    query = sa.select(Customer, Customer.tax_number).options(joinedload(Customer.orders))
    shop.expose(table("customer", hide=["tax_id"]))
    ctx = shop.context()
    with shop.database.reading() as connection, shop.tables.with_db(connection, ctx):
        assert ctx.db.execute(query.where(Customer.id == 1)).unique().one()[0].name == "Ana"


def test_with_db_opens_a_session_only_for_its_block(shop):
    ctx = shop.context()
    with shop.database.reading() as connection, shop.tables.with_db(connection, ctx):
        assert ctx.db.get(Customer, 1).name == "Ana"
    with fails(Code.MISCONFIGURED):
        ctx.db.get(Customer, 1)


def test_a_row_that_a_cascade_reached_is_shown_once_the_action_writes_it_too(shop):
    def body(db):
        db.execute(sa.delete(Customer).filter_by(id=1))
        db.execute(NOTES.update().values(body="orphan"))

    shop.identity["tenant"] = "default"
    shop.expose()
    assert shop.round_trip(running(shop, body)).changes[1].after == {
        "customer_id": None,
        "body": "orphan",
    }


def test_a_table_made_after_start_up_is_captured(shop):
    shop.sql("CREATE TABLE late (id INTEGER PRIMARY KEY)")
    insert = sa.table("late", sa.column("id")).insert().values(id=1)
    assert brief(shop.rehearse(running(shop, lambda db: db.execute(insert)))) == [
        ("create", "late", 1)
    ]


def test_a_look_up_cannot_write_inside_a_batchs_transaction(shop):
    @shop.action(kind="read", preview=False)
    def meddle(ctx):
        with suppress(sa.exc.DBAPIError):
            ctx.db.execute(NOTES.delete())

    with shop.database.transaction() as connection:
        shop.tables.read(connection, shop.context(), shop.bind(call("meddle"))[0])
        connection.execute(NOTES.insert())
    assert len(shop.find("note")) == 2


def test_a_new_key_copied_without_a_foreign_key_does_not_make_the_review_stale(shop):
    def body(db):
        for row in (Note(), Note(), Note(), Note(), Customer(name="Eve"), Customer(name="Flo")):
            db.add(row)
            db.flush()
            pointer = sa.table("log", sa.column("entity_id"))
            db.execute(pointer.insert().values(entity_id=row.id))

    shop.sql("CREATE TABLE log (id SERIAL PRIMARY KEY, entity_id INTEGER)")
    applied = shop.run(running(shop, body))
    # SQLite draws the same key again, so there the review can show it.
    shown = GENERATED if shop.is_postgres else applied.changes[0].key["id"]
    assert shop.preview.changes[1].after == {"id": GENERATED, "entity_id": shown}
    assert applied.changes[1].after["entity_id"] == applied.changes[0].key["id"]
