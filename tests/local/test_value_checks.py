"""A typed value is checked against the data before a filter trusts it."""

import pytest
import sqlalchemy as sa

from sayso import App, deny
from sayso_changes import facade
from sayso_changes.tables.finds import find
from sayso_storage.drivers import parse_url
from tests.support.shop import Script, call

SCHEMA = [
    """CREATE TABLE customer (id integer PRIMARY KEY, first_name text, last_name text, city text,
        status text, rep integer)""",
    "CREATE TABLE employee (id integer PRIMARY KEY, first_name text, last_name text)",
    "CREATE TABLE shop (id integer PRIMARY KEY, name text, price numeric(10, 2))",
    """INSERT INTO customer VALUES (1, 'Tim', 'Goyer', 'Paris', 'live', 3),
        (2, 'Luís', 'Gonçalves', 'Oslo', 'live', 3), (3, 'Ana', 'Lee', 'Lima', 'draft', 4),
        (4, 'Ana', 'Lee', 'Oslo', 'live', 4)""",
    """CREATE TABLE invoice (id integer PRIMARY KEY, customer_id integer REFERENCES customer,
        issued date, total integer)""",
    "INSERT INTO employee VALUES (1, 'Ana', 'Lee'), (2, 'Jane', 'Peacock')",
    "INSERT INTO shop VALUES (1, 'Badger Bakery', 10), (2, 'Otter Oils', 19.99)",
]
INVOICES = """INSERT INTO invoice VALUES (1, 1, '2025-01-05', 10), (2, 2, '2025-01-09', 20),
    (3, 3, '2025-02-01', 30), (4, 4, '2025-02-02', 40)"""


def execute(database_url, *statements):
    engine = sa.create_engine(parse_url(database_url))
    with engine.begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)
    engine.dispose()


@pytest.fixture
def start(database_url, redis_url):
    execute(database_url, *SCHEMA)
    apps = []

    def start(*policies, **options):
        apps.append(app := App(database_url=database_url, redis_url=redis_url, **options))
        for table in ("customer", "employee", "shop", "invoice"):
            app.expose(table, operations=["find", "update", "delete"])
        for policy in policies:
            app.policy(policy)
        return app.start(workers=True, migrate=True).client()

    yield start
    for app in apps:
        app.close()


def labels(run):
    return [choice.label for choice in run.result.choices]


def pick(client, run, choice):
    return client.wait(client.answer(run, choice=choice), until_ended=False)


def changed(run):
    return sorted(change.key["id"] for change in run.review.changes)


def found(run):
    return [record["id"] for record in run.result.records]


def test_a_negation_of_a_value_that_no_row_holds_asks_with_the_near_values(start):
    client = start()
    asked = client.ask("delete customers where city is not paris")
    assert labels(asked) == ['Not "Paris"', 'Go ahead with "paris" as written']
    assert changed(pick(client, asked, 1)) == [2, 3, 4]
    assert labels(client.ask("delete customers where status is not live yet"))[0] == 'Not "live"'
    assert client.ask("delete customers where rep is not 33").result.question
    assert changed(client.ask("delete customers where city is not Oslo")) == [1, 3]


def test_a_doubtful_negation_goes_ahead_only_when_that_is_chosen(start):
    client = start()
    for _ in range(2):
        asked = client.ask("delete customers where city is not Rome", conversation="c")
        assert asked.state == "answered"
    assert client.ask("yes", conversation="c").state == "answered"
    wondering = client.ask("can I delete customers where city is not paris?")
    assert labels(wondering)[0] == 'Not "Paris"'
    client.ask("delete customers where city is not Rome", conversation="d")
    assert changed(client.ask("go ahead", conversation="d")) == [1, 2, 3, 4]


def test_a_models_negation_is_checked_too(start):
    where = [{"any": [{"column": "city", "op": "ne", "value": "PARIS"}]}]
    client = start(provider=Script(call("delete_customer", where=where)))
    assert labels(client.ask("remove everyone outside of paris"))[0] == 'Not "Paris"'


def test_a_check_shows_nothing_that_a_find_may_not(start):
    client = start(lambda step: deny("No.") if step.name == "find_customer" else None)
    asked = client.ask("delete customers where city is not paris")
    assert "cannot check" in asked.result.question and "Paris" not in asked.model_dump_json()


def test_names_are_found_whatever_their_case_or_accents(start):
    client = start()
    for intent, expected in {
        "find customer tim goyer": [1],
        "find Tim Goyer": [1],
        "Luis Goncalves": [2],
        "find customer goyer": [1],
        "show customers where city is oslo": [2, 4],
        "show customers where city is Atlantis": [],
    }.items():
        assert found(client.ask(intent)) == expected, intent
    assert labels(client.ask("find Ana Lee")) == ["customer", "employee"]


def test_near_matches_are_offered_and_never_taken(start):
    client = start()
    asked = client.ask("find shop Badger")
    assert (labels(asked), found(pick(client, asked, 1))) == (["Badger Bakery"], [1])
    assert labels(client.ask("find Badger")) == ["Badger Bakery"]
    assert labels(client.ask("delete customer Tim Goyre")) == ["Tim Goyer"]


def test_rows_that_share_a_name_are_told_apart_by_their_values(start):
    choices = start().ask("delete customer Ana Lee").result.choices
    assert [choice.detail for choice in choices[:2]] == [
        "customer 3, city: Lima, status: draft",
        "customer 4, city: Oslo, status: live",
    ]


def test_counts_totals_and_rises_are_computed_by_the_database(start):
    client = start()
    assert client.ask("how many customers in Oslo?").result.records == [{"count": 2}]
    per_status = client.ask("count customers by status").result.records
    assert {row["status"]: row["count"] for row in per_status} == {"draft": 1, "live": 3}
    assert client.ask("total price of shops").result.records == [{"sum_price": "29.99"}]
    rise = client.ask("raise the price of shops 1 and 2 by 5%")
    assert [change.after["price"] for change in rise.review.changes] == ["10.50", "20.99"]


def test_every_suggested_request_is_understood(start):
    client = start()
    suggested = client.suggestions()
    examples = {each for table in suggested.tables for each in table.examples}
    assert examples >= set(suggested.examples) and len(examples) > 12
    for example in examples:
        run = client.ask(example)
        assert not (run.result and run.result.question), example
        assert run.error is None or run.error.code == "row_not_found", example


def test_a_search_can_give_a_parent_by_name_and_never_mixes_namesakes(start, database_url):
    execute(database_url, INVOICES)
    client = start()
    assert found(client.ask("show Tim Goyer's invoices")) == [1]
    assert found(client.ask("invoices of customer luis goncalves")) == [2]
    asked = client.ask("total of invoices for Ana Lee")
    assert [choice.detail for choice in asked.result.choices] == [
        "customer 3, city: Lima, status: draft",
        "customer 4, city: Oslo, status: live",
    ]
    assert pick(client, asked, 2).result.records == [{"sum_total": 40}]
    assert labels(client.ask("invoices of Tim Goyr")) == ["Tim Goyer"]
    unknown = client.ask("how many invoices does Zed Quux have")
    assert unknown.result.question.startswith('No customer is named "Zed Quux"')
    assert client.ask("delete the invoices of customer Tim Goyer").result.question


def test_a_total_by_month_goes_by_the_only_date(start, database_url):
    execute(database_url, INVOICES)
    records = start().ask("total of invoices by month").result.records
    assert records == [{"month": "2025-01", "sum_total": 30}, {"month": "2025-02", "sum_total": 70}]


@pytest.mark.parametrize(
    ("intent", "finds"),
    [("show customers where city is Oslo", 1), ("show customers where city is oslo", 2)],
)
def test_a_search_by_text_is_not_made_twice(start, monkeypatch, intent, finds):
    made = []
    monkeypatch.setattr(facade, "find", lambda *given: made.append(given) or find(*given))
    assert [record["id"] for record in start().ask(intent).result.records] == [2, 4]
    assert len(made) == finds
