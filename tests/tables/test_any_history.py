"""Random batches, outside writes and subsets, checked against snapshots of whole tables."""

import random
from collections import Counter
from datetime import datetime
from decimal import Decimal

import pytest
import sqlalchemy as sa

from sayso_core.actions.refs import Ref
from sayso_core.errors import Code, SaysoError, Stale
from sayso_core.review.changes import GENERATED
from tests.tables.harness import call, create, delete, having, update, where
from tests.tables.shop import Customer, Line, Order

KEYS = {"customer": ["id"], "orders": ["id"], "line": ["order_id", "place"], "note": ["id"]}
EXPECTED = (Code.ROW_NOT_FOUND, Code.CONSTRAINT_VIOLATED, Code.TOO_MANY_ROWS)


def plain(name, value):
    """Read apart from Sayso's own reading, and spelled as a change spells it."""
    if value is not None and name == "total":
        return f"{Decimal(str(value)):.2f}"
    if value is not None and name in ("placed", "touched"):
        return datetime.fromisoformat(str(value)).isoformat()
    return value


def state(shop):
    with shop.database.reading() as connection:
        return {
            (name, *(row[part] for part in key)): {n: plain(n, v) for n, v in row.items()}
            for name, key in KEYS.items()
            for row in connection.exec_driver_sql(f"SELECT * FROM {name}").mappings()
        }


def replayed(rows, changes):
    rows = dict(rows)
    for change in changes:
        old = {} if change.op == "create" else rows.pop((change.table, *change.key.values()))
        assert old == old | (change.before or {})
        if change.op != "delete":
            new = old | change.after
            rows[change.table, *(new[part] for part in KEYS[change.table])] = new
    return rows


def assert_same(shown, done):
    assert (shown.op, shown.table) == (done.op, done.table)
    for part in ("key", "before", "after"):
        one, other = getattr(shown, part) or {}, getattr(done, part) or {}
        chosen = {name: value for name, value in one.items() if value != GENERATED}
        assert chosen == {name: v for name, v in other.items() if one.get(name) != GENERATED}


def some_call(pick, rows):
    def one(name):
        return pick.choice([key[1] for key in rows if key[0] == name] or [1])

    n, customer, order = pick.randrange(1000), one("customer"), one("orders")
    return pick.choice(
        [
            create("customer", name=f"n{n}", tenant="acme"),
            create("orders", customer_id=pick.choice([customer, customer, "$new"]), total=n / 4),
            create("line", order_id=order, place=n, sku="x"),
            create("note", customer_id=customer, body=pick.choice(["", None, "é"])),
            update("customer", having("visits", "le", n % 4), visits=n % 5),
            update("orders", where(customer_id=customer), total=n, status=f"s{n % 3}"),
            update("orders", where(id=order), id=1000 + n),
            delete("customer", where(id=customer)),
            delete("orders", having("total", "lt", n / 20)),
            call("reorder", customer=customer, lines=n % 3),
            call("merge", keep=customer, drop=one("customer")),
        ]
    )


def outside_write(pick, shop, rows):
    table, key, *_ = pick.choice(list(rows))
    column = KEYS[table][0]
    text = {"customer": "name", "orders": "code", "line": "sku", "note": "body"}[table]
    statement = pick.choice(
        [
            f"UPDATE {table} SET {text} = 'o{pick.randrange(99)}' WHERE {column} = {key}",
            f"DELETE FROM {table} WHERE {column} = {key}",
            "INSERT INTO orders (customer_id, total) SELECT min(id), 3 FROM customer",
        ]
    )
    shop.sql(statement)


def some_subset(pick, preview, batch):
    divisible = {each.id for each in batch if each.action.table}
    only = {each.id for each in batch if each.id not in divisible and pick.random() < 0.6}
    for change in preview.changes:
        if change.action in divisible and (
            change.cause in only if change.cause else pick.random() < 0.6
        ):
            only.add(change.id)
    return only or None


@pytest.mark.parametrize("seed", range(3))
def test_what_commits_is_what_was_approved_and_undo_restores_it(shop, seed):
    @shop.action
    def reorder(ctx, customer: Ref[Customer], lines: int):
        customer.visits += 1
        new = [Line(place=place, sku=customer.name) for place in range(lines)]
        ctx.db.add(Order(customer_id=customer.id, total=lines, lines=new))

    @shop.action
    def merge(ctx, keep: Ref[Customer], drop: Ref[Customer]):
        ctx.db.execute(sa.update(Order).filter_by(customer_id=drop.id).values(customer_id=keep.id))
        ctx.db.execute(sa.delete(Customer).filter_by(id=drop.id))

    pick, endings = random.Random(seed), Counter()
    for _ in range(70):
        rows = state(shop)
        if sum(key[0] == "customer" for key in rows) < 3:
            shop.sql("INSERT INTO customer (name, tenant) VALUES ('a', 'acme'), ('b', 'acme')")
            rows = state(shop)
        try:
            preview = shop.rehearse(*(some_call(pick, rows) for _ in range(pick.randint(1, 3))))
        except SaysoError as error:
            assert error.code in EXPECTED or "$new" in error.message, error.message
            preview = None
        assert state(shop) == rows
        if preview is None:
            continue
        only = some_subset(pick, preview, shop.batch) if pick.random() < 0.3 else None
        if disturbed := pick.random() < 0.4:
            outside_write(pick, shop, rows)
        before = state(shop)
        try:
            applied = shop.commit(only)
        except (Stale, SaysoError) as error:
            assert disturbed or only, error
            assert isinstance(error, Stale) or error.code in EXPECTED or only, error
            assert state(shop) == before
            endings["refused"] += 1
            continue
        approved = {c.id: c for c in preview.changes if only is None or {c.id, c.action} & only}
        assert approved.keys() == {change.id for change in applied.changes}
        for change in applied.changes:
            assert_same(approved[change.id], change)
        assert state(shop) == replayed(before, applied.changes)
        endings["committed"] += 1
        if applied.changes and pick.random() < 0.6:
            shop.undo(applied)
            assert state(shop) == before
            endings["undone"] += 1
    assert len(endings) == 3, endings
