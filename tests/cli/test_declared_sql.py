"""SQL that is declared in sayso.toml, from the file to a commit."""

import json

import pytest

from sayso import App, Call, SaysoError, from_toml
from tests.cli.support import sqlite
from tests.tables.harness import Bench

SHOP = """
CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customer, total INT);
INSERT INTO customer VALUES (3, 'Ana'), (4, 'Ana L');
INSERT INTO orders VALUES (1, 3, 10), (2, 4, 5);
"""
TOML = '''\
[tables.customer]
[tables.orders]

[actions.merge_customers]
description = "Move one customer's orders to another, and delete the first."
parameters = { drop = "customer", keep = "customer" }
sql = [
    "UPDATE orders SET customer_id = :keep WHERE customer_id = :drop",
    "DELETE FROM customer WHERE id = :drop",
]

[lookups.spending]
parameters = { customer = "customer" }
page_size = 1
sql = """
SELECT id, total FROM orders
WHERE customer_id = :customer
ORDER BY id"""
'''


@pytest.fixture
def load(database_url, redis_url, tmp_path):
    bench = Bench(database_url)
    bench.sql(SHOP)
    bench.database.close()

    def load(text=TOML):
        (tmp_path / "sayso.toml").write_text(text, newline="\r\n")
        return from_toml(tmp_path / "sayso.toml", database_url=database_url, redis_url=redis_url)

    return load


def test_a_merge_is_asked_for_approved_and_undone(load):
    with load().start(workers=True, migrate=True) as app:
        client = app.client()
        unclear = client.ask("merge customers 3 and 4")
        labels = [choice.label for choice in unclear.result.choices]
        assert sorted(labels) == ["drop: 3, keep: 4", "keep: 3, drop: 4"]
        run = client.ask("merge customer 3 into customer 4")
        assert [(c.op, c.table) for c in run.review.changes] == [
            ("update", "orders"),
            ("delete", "customer"),
        ]
        assert client.wait(client.approve(run)).state == "executed"
        page = client.ask("show spending for customer 4").result
        assert (page.records, page.more, page.total) == ([{"id": 1, "total": 10}], True, 2)
        assert client.ask(actions=page.rest).result.records == [{"id": 2, "total": 5}]
        assert client.wait(client.approve(client.wait(client.undo(run)))).state == "executed"
        assert client.ask("spending of customer 3").result.records == [{"id": 1, "total": 10}]


def test_a_changed_statement_voids_an_open_approval(load):
    merge = Call(name="merge_customers", arguments={"drop": 3, "keep": 4})
    with load().start(workers=True, migrate=True) as app:
        run = app.client().ask(actions=[merge])
    same_rows = TOML.replace("WHERE id = :drop", "WHERE id IN (:drop)")
    with load(same_rows).start(workers=True) as app:
        client = app.client()
        again = client.wait(client.approve(run))
        assert again.state == "parked"
        assert again.review.digest != run.review.digest


def test_a_mistake_is_reported_with_its_line(load):
    for right, wrong, line in (
        ("FROM customer WHERE id", "FROM customer WHERE idd", 9),
        ("WHERE customer_id = :customer", "WHERE client_id = :customer", 17),
        ("WHERE customer_id = :customer", "WHERE customer_id = :client", 17),
        ('keep = "customer"', 'keep = "costumer"', 6),
        ("page_size", "page_sise", 14),
    ):
        with pytest.raises(SaysoError, match=rf"sayso\.toml, line {line}: "):
            load(TOML.replace(right, wrong)).start(migrate=True)


def test_python_declares_the_same_and_names_its_own_line(tmp_path):
    sqlite(tmp_path / "shop.db", SHOP)
    app = App(database_url=f"sqlite:///{tmp_path}/shop.db")
    app.sql_lookup("names", sql="SELECT nmae FROM customer")
    with pytest.raises(SaysoError, match=r"test_declared_sql\.py, line \d+: names: no such column"):
        app.start()


def test_doctor_reports_every_declaration_that_is_wrong(sayso):
    sqlite(sayso.folder / "shop.db", SHOP)
    sayso.settings["database_url"] = "sqlite:///shop.db"
    (sayso.folder / "sayso.toml").write_text(TOML.replace("customer_id", "client_id"))
    report = json.dumps(json.loads(sayso.run("doctor", "--json", status=1).stdout))
    assert "line 8: merge_customers" in report
    assert "line 17: spending" in report
