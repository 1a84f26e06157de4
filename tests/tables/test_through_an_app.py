"""Table actions through a running app: its doors, its policies, a model, and migrations."""

import json
import uuid
from contextlib import closing
from decimal import Decimal

import psycopg
import pytest

from sayso import App, Limits, Reply, SaysoError, deny
from sayso.cli.views.run import next_steps, run_lines
from sayso.cli.views.terminal import show_json
from sayso_core import exact_json
from tests.mcp_server.test_protocol import use
from tests.support.http import Site, ask, batch, decide, wait
from tests.support.shop import QUICK, Script, call
from tests.tables.harness import ALL, Bench, where

DOCUMENT = '{"a":1.000000000000000001,"b":10.00,"c":12345678901234567890123}'
TABLES = """
CREATE TABLE person (id INTEGER PRIMARY KEY, name TEXT, tax_id TEXT, doc JSON);
CREATE TABLE sale (id INTEGER PRIMARY KEY, person_id INTEGER REFERENCES person, total NUMERIC(9,2));
INSERT INTO person VALUES (1, 'Zoë', 'T-1', '{document}');
WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 300)
INSERT INTO sale SELECT n, 1, 0.1 FROM up
"""


@pytest.fixture
def start(bench, database_url, redis_url):
    bench.sql(TABLES.format(document=DOCUMENT))
    apps = []

    def start(*policies, limits=None, **options):
        limits = Limits(**QUICK | {"sweep": 60} | (limits or {}))
        apps.append(
            app := App(database_url=database_url, redis_url=redis_url, limits=limits, **options)
        )
        app.expose("person", operations=ALL, hide=["tax_id"])
        app.expose("sale", operations=ALL)
        for policy in policies:
            app.policy(policy)
        return app.start(workers=True, migrate=True)

    yield start
    for app in apps:
        app.close()


def approve(client, run):
    return client.wait(client.approve(run, reason="Checked."), until_ended=True)


def test_json_numbers_survive_every_door_the_record_and_the_digest(start, bench, capsys):
    app = start()
    client = app.client()
    (row,) = client.ask(actions=[call("find_person")]).result.records
    assert [str(number) for number in row["doc"].values()] == [
        "1.000000000000000001", "10.00", "12345678901234567890123",
    ]  # fmt: skip
    edit = call(
        "update_person", where=where(id=1), set={"doc": row["doc"] | {"d": Decimal("2.50")}}
    )
    run = client.ask(actions=[edit])
    edited = DOCUMENT[:-1] + ',"d":2.50}'
    rounded = type(run.review).model_validate_json(
        run.review.model_dump_json().replace("1.000000000000000001", "1.0")
    )
    assert run.review.digest == run.review.compute_digest() != rounded.compute_digest()
    with app.approver(app.create_token("bo", ["approve"])) as approver:
        approver.approve(next(approver.reviews(60)))
    show_json(client.wait(run, until_ended=True).result.receipt.changes[0].after["doc"])
    assert capsys.readouterr().out.replace(" ", "") == f"{edited}\n"

    with closing(Site(app)) as site:
        http = site.user()
        body = exact_json.dumps(batch(edit)).replace("2.50", "3.10")
        parked = wait(http, http.post("/v1/runs", content=body).json())
        edited = edited.replace("2.50", "3.10")
        assert f'"after":{{"doc":{edited}}}' in http.get(f"/v1/runs/{parked['id']}").text
        decide(http, parked)
        assert client.wait(parked["id"], until_ended=True).state == "executed"
        assert edited in http.get("/v1/audit", params={"run": parked["id"]}).text
    assert bench.rows("SELECT replace(CAST(doc AS text), ' ', '') FROM person") == [(edited,)]


def test_a_result_says_what_it_leaves_out_and_leads_to_the_rest(start):
    app = start()
    client = app.client()
    run = client.ask(actions=[call("find_sale", limit=200)])
    result = run.result
    assert (len(result.records), result.more, result.total) == (200, True, 300)
    rest = client.ask(actions=result.rest).result
    assert ([row["id"] for row in rest.records], rest.more) == ([*range(201, 301)], False)

    assert "200 of 300 records." in map(str, run_lines(run))
    (command,) = map(str, next_steps(run))
    assert command.endswith(f" more {run.id}")
    with closing(Site(app)) as site:
        http = site.user()
        for answer in (ask(http, call("find_sale")), use(http, "find_sale")):
            assert (answer["result"]["more"], answer["result"]["total"]) == (True, 300)


def test_a_model_is_told_the_true_count(start):
    model = Script(call("find_sale"), Reply(text="Many."))
    result = start(provider=model, limits={"result_bytes": 500}).client().ask("list sales").result
    told = json.loads(model.prompts[-1].messages[-1].text)
    shown = len(told["first"])
    assert 0 < shown < 50
    assert (told["total"], told["left_out"], told["next_offset"]) == (300, 300 - shown, shown)
    assert (result.more, result.total) == (True, 300)
    assert '"via"' in model.prompts[0].instructions


def test_a_policy_on_a_tables_find_holds_when_another_table_reaches_it(start):
    def no_names(step):
        reads_names = step.name == "find_person" and "name" in str(step.arguments)
        return deny("names are private") if reads_names else None

    client = start(no_names).client()
    by_name = where(**{"person.name": "Zoë"})
    for forbidden in (
        call("find_sale", where=by_name),
        call("find_sale", group_by=["person.name"]),
        call("delete_sale", where=by_name + where(id=1)),
    ):
        assert (
            "denied find_person: names are private" in client.ask(actions=[forbidden]).error.message
        )
    total = call("find_sale", group_by=["person.id"], measures=[{"op": "sum", "column": "total"}])
    assert client.ask(actions=[total]).result.records == [{"person.id": 1, "sum_total": "30.00"}]


def test_a_change_of_columns_is_followed_without_a_restart(start, bench):
    client = start().client()
    parked = client.ask(actions=[call("delete_sale", where=where(id=1))])
    bench.sql("ALTER TABLE sale ADD COLUMN memo TEXT; UPDATE sale SET memo = 'paid'")
    client.approve(parked, reason="Checked.")
    again = client.wait(parked)
    assert (again.state, again.review.changes[0].before["memo"]) == ("parked", "paid")

    bench.sql("ALTER TABLE sale RENAME COLUMN memo TO remark")
    renamed = client.ask(actions=[call("update_sale", where=where(id=2), set={"remark": "late"})])
    assert approve(client, renamed).state == "executed"

    bench.sql("ALTER TABLE sale DROP COLUMN remark")
    found = client.ask(actions=[call("find_sale", limit=1)]).result.records
    assert found == [{"id": 1, "person_id": 1, "total": "0.10"}]
    bench.sql("ALTER TABLE sale ADD COLUMN fresh TEXT")
    offered = {action.name: action for action in client.catalog().actions}
    assert "fresh" in offered["update_sale"].parameters["properties"]["set"]["properties"]


def test_a_table_whose_hidden_column_is_renamed_fails_alone_until_it_is_mended(start, bench):
    client = start().client()
    bench.sql("ALTER TABLE person RENAME COLUMN tax_id TO fiscal_number")
    error = client.ask(actions=[call("find_person")]).error
    assert error.code == "misconfigured" and "no column 'tax_id', which its `hide`" in error.message
    assert client.ask(actions=[call("find_sale", columns=["person.fiscal_number"])]).error
    sold = client.ask(actions=[call("update_sale", where=where(id=1), set={"total": 5})])
    assert approve(client, sold).state == "executed"
    bench.sql("ALTER TABLE person RENAME COLUMN fiscal_number TO tax_id")
    assert client.ask(actions=[call("find_person")]).result.records[0]["name"] == "Zoë"


@pytest.fixture
def encoded(postgres_server, request):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgres_server.url}/postgres", autocommit=True) as admin:
        admin.execute(
            f"CREATE DATABASE {name} TEMPLATE template0 ENCODING {request.param} LOCALE 'C'"
        )
        bench = Bench(url := f"{postgres_server.url}/{name}")
        bench.sql(TABLES.format(document=DOCUMENT))
        bench.database.close()
        app = App(
            database_url=url, limits=Limits(**QUICK), provider=Script(Reply(text="It\u2019s 5."))
        )
        app.expose("person", operations=ALL)
        yield app.start(workers=True, migrate=True).client()
        app.close()
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.mark.parametrize("encoded", ["SQL_ASCII", "LATIN1"], indirect=True)
def test_a_database_in_another_encoding_works(encoded):
    zoe = [{"column": "name", "op": "matches", "value": "ZOE"}]
    run = encoded.ask(actions=[call("update_person", where=zoe, set={"name": "Chloé"})])
    (change,) = approve(encoded, run).result.receipt.changes
    assert (change.before, change.after) == ({"name": "Zoë"}, {"name": "Chloé"})


@pytest.mark.parametrize("encoded", ["LATIN1"], indirect=True)
def test_text_that_the_encoding_cannot_hold_is_refused_with_the_cause(encoded):
    with pytest.raises(SaysoError, match="encoding cannot store") as refusal:
        encoded.ask(actions=[call("update_person", where=where(id=1), set={"name": "O\u2019Neil"})])
    assert refusal.value.code == "invalid_request"
    assert "encoding cannot store" in encoded.ask("how many?", timeout=20).error.message
