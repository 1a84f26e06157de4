"""A review says whose rows it changes, and shows nothing that is hidden or out of scope."""

import pytest
import sqlalchemy as sa

from sayso import App, Context, SaysoError
from sayso.cli.views.run import run_lines
from tests.support.scoped import scoped
from tests.support.shop import call

SCHEMA = """
    CREATE TABLE person (id INTEGER PRIMARY KEY, name TEXT, team TEXT, pin TEXT);
    CREATE TABLE bill (id INTEGER PRIMARY KEY, person_id INTEGER REFERENCES person, note TEXT);
    CREATE TABLE item (
        bill_id INTEGER REFERENCES bill ON DELETE CASCADE, place INTEGER, amount INTEGER,
        checker_id INTEGER REFERENCES person, PRIMARY KEY (bill_id, place));
    INSERT INTO person VALUES (1, 'Luís', 'red', 'pin-one'), (2, 'Mara', 'blue', 'pin-two');
    INSERT INTO bill VALUES (1, 1, 'first'), (2, 2, 'second');
    INSERT INTO item VALUES (1, 1, 10, 2), (1, 2, 20, NULL), (2, 1, 30, 1)"""
EVERY = ["find", "create", "update", "delete"]


@pytest.fixture
def start(shop):
    for statement in SCHEMA.split(";"):
        shop.sql(statement)

    def start(**options):
        app = App(database_url=shop.database_url, redis_url=shop.redis_url)
        shop.apps.append(app)
        for table in ("person", "bill", "item"):
            if (own := options.get(table, {})) is not None:
                app.expose(table, **{"operations": EVERY, **own})
        return shop.start(app)

    return start


def update(table, values, **equal):
    where = [{"column": column, "op": "eq", "value": value} for column, value in equal.items()]
    return call(f"update_{table}", where=where, set=values)


def named(change):
    return [(*each.columns, each.side, each.table, each.label) for each in change.references]


def test_each_change_names_its_rows_through_those_that_have_no_name(start):
    client = start().client()
    run = client.ask(
        actions=[
            update("item", {"checker_id": 1}, bill_id=1, place=1),
            call("create_bill", values={"id": 3, "person_id": 2}),
            call("delete_bill", where=[{"column": "id", "op": "eq", "value": 2}]),
        ],
        reason="The wrong checker.",
    )
    moved, created, deleted, cascaded = run.review.changes
    assert sorted(named(moved)) == [
        ("bill_id", "both", "bill", ""),
        ("bill_id", "both", "person", "Luís"),
        ("checker_id", "after", "person", "Luís"),
        ("checker_id", "before", "person", "Mara"),
    ]
    assert named(created) == [("person_id", "after", "person", "Mara")]
    assert named(deleted) == [("person_id", "before", "person", "Mara")]
    assert ("checker_id", "before", "person", "Luís") in named(cascaded)
    terminal = "\n".join(line.plain for line in run_lines(run))
    for line in ("Their reason: The wrong checker.", "bill (id 1), Luís", "- checker_id  2  Mara"):
        assert line in terminal
    receipt = client.wait(client.approve(run)).result.receipt
    assert list(map(named, receipt.changes)) == list(map(named, run.review.changes))


@pytest.mark.parametrize(
    "options",
    [
        {"person": None},
        {"person": {"operations": ["create"]}},
        {"person": {"hide": ["name"]}},
        {"person": {"rows": lambda ctx, person: person.c.team == "blue"}},
        {"bill": {"hide": ["person_id"]}},
    ],
)
def test_no_name_comes_from_what_is_hidden_unexposed_or_out_of_scope(start, options):
    run = start(**options).client().ask(actions=[update("bill", {"note": "x"}, id=1)])
    assert run.state == "parked"
    assert "Luís" not in run.model_dump_json()


def test_the_names_cost_the_same_few_queries_however_many_rows_change(start):
    app, statements = start(), []
    where = [{"column": "amount", "op": "gt", "value": 0}]
    changes = app.client().ask(actions=[call("delete_item", where=where)]).review.changes
    ctx = Context(run_id="r1", requester="ana", tenant="default", now=None, seed=None)
    database = app.runtime.store.database
    sa.event.listen(database.engine, "before_execute", lambda on, *_: statements.append(on))
    with database.reading() as connection:
        app.runtime.tables.with_references(connection, ctx, changes)
    assert (len(changes), statements.count(connection)) == (3, 2)


def test_the_whole_row_is_for_those_who_may_see_values_while_the_review_is_open(start):
    app = start(person={"hide": ["pin"]})
    run = app.client("ana").ask(actions=[update("person", {"team": "green"}, id=1)])
    assert app.client("bo").whole_row(run, "c1").values == {"id": 1, "name": "Luís", "team": "red"}
    for caller in (scoped(app, "cy", "read"), scoped(app, "ana", "submit")):
        with pytest.raises(SaysoError, match="agents:audit"):
            caller.whole_row(run, "c1")
    app.client("bo").reject(run, "No.")
    with pytest.raises(SaysoError, match="no review is open"):
        app.client("bo").whole_row(run, "c1")


def test_a_key_that_holds_the_tenant_leads_to_the_rows_history_with_or_without_it(shop):
    shop.sql("CREATE TABLE seat (org TEXT, id INTEGER, note TEXT, PRIMARY KEY (org, id))")
    shop.sql("INSERT INTO seat VALUES ('default', 1, 'old')")
    app = shop.app()
    app.expose("seat", operations=EVERY, tenant_column="org")
    client = shop.start(app).client()
    run = client.wait(client.approve(client.ask(actions=[update("seat", {"note": "new"}, id=1)])))
    for key in (run.result.receipt.changes[0].key, {"id": 1}, 1):
        assert [entry.run_id for entry in client.audit(table="seat", key=key).entries] == [run.id]
