"""Which columns exist for a model: by `columns`, by the judge, and in copies of rows."""

import pytest

from sayso_core.errors import Code
from tests.tables.harness import Bench, fails, having, table, update, where

HASH = "$2b$12$R9h/cIPz0gi.URNNX3kh2OPST9/PgBkqquzi.Ss7KIUgO2t0jWMUW"
MEMBER = f"""
CREATE TABLE member (id SERIAL PRIMARY KEY, name TEXT, salary INTEGER, api_key TEXT, legacy TEXT);
INSERT INTO member (name, salary, api_key, legacy) VALUES ('Ana', 91234, 'k-1', '{HASH}');
"""


@pytest.fixture
def bench(database_url):
    bench = Bench(database_url)
    bench.sql(MEMBER)
    yield bench
    bench.database.close()


def test_a_credential_stays_hidden_until_columns_names_it(bench):
    notices = bench.expose(table("member", hide=["salary"])).notices
    assert bench.find("member") == [{"id": 1, "name": "Ana"}]
    assert [notice.split()[0] for notice in notices] == ["member.api_key", "member.legacy"]
    assert HASH not in str(notices)
    with fails(Code.INVALID_ARGUMENTS):
        bench.find("member", having("legacy", "starts_with", "$2b"))

    assert bench.expose(table("member", columns=["ID", "api_key"])).notices == []
    assert bench.find("member") == [{"id": 1, "api_key": "k-1"}]


def test_a_verdict_outlasts_the_sample_that_led_to_it(bench):
    bench.expose("member")
    bench.sql("UPDATE member SET legacy = NULL; ALTER TABLE member ADD COLUMN city TEXT")
    assert "legacy" not in bench.find("member")[0]


def test_a_column_added_later_stays_out_and_a_dropped_one_stops_nothing(bench):
    exposure = table("member", columns=["id", "name", "salary"])
    bench.expose(exposure)
    bench.sql("ALTER TABLE member ADD COLUMN diagnosis TEXT; ALTER TABLE member DROP COLUMN salary")
    assert bench.find("member") == [{"id": 1, "name": "Ana"}]

    (notice,) = bench.expose(exposure).notices
    assert "no column 'salary'" in notice
    assert bench.find("member") == [{"id": 1, "name": "Ana"}]


@pytest.mark.parametrize("columns", [None, ["id", "op", "doc", "line"]])
def test_a_triggers_copies_of_hidden_columns_stay_hidden(bench, columns):
    bench.sql("CREATE TABLE past (id SERIAL PRIMARY KEY, op TEXT, doc JSON, line TEXT)")
    copies = "json_object('name', OLD.name, 'salary', OLD.salary), OLD.name || OLD.salary"
    if bench.is_postgres:
        copies = "to_jsonb(OLD), OLD::text"
    insert = f"INSERT INTO past (op, doc, line) VALUES ('update', {copies})"
    bench.trigger("keep", "AFTER UPDATE ON member", insert)
    tables = bench.expose(table("member", columns=["id", "name"]), table("past", columns=columns))
    assert ["a view" in notice for notice in tables.notices] == [True, True]

    assert "91234" not in repr(bench.run(update("member", where(id=1), name="Bo")).changes)
    assert [list(row) for row in bench.find("past")] == [["id", "op"]]
    if bench.is_postgres:  # SQLite's triggers cannot take a whole row
        assert "history" in bench.survey()["past"].assessment.unfit


def test_a_table_of_versions_hides_what_its_source_hides(bench):
    bench.sql(
        """CREATE TABLE member_history (id INTEGER, name TEXT, salary INTEGER, old_salary INTEGER);
        INSERT INTO member_history VALUES (1, 'Ana', 2, 1);
        CREATE TABLE versions (id INTEGER PRIMARY KEY, item_type TEXT, object TEXT);
        INSERT INTO versions VALUES (1, 'Member', 'salary: 1')"""
    )
    versions = table("versions", columns=["item_type", "object"])
    bench.expose(table("member", hide=["salary"]), "member_history", versions)
    assert bench.find("member_history") == [{"id": 1, "name": "Ana"}]
    assert bench.find("versions") == [{"item_type": "Member"}]


def test_a_trigger_that_copies_no_hidden_column_hides_nothing(bench):
    bench.sql("CREATE TABLE greeting (id SERIAL PRIMARY KEY, body TEXT)")
    bench.trigger(
        "greet", "AFTER UPDATE ON member", "INSERT INTO greeting (body) VALUES (NEW.name)"
    )
    bench.sql("UPDATE member SET name = 'Bo'")
    bench.expose(table("member", hide=["salary"]), "greeting")
    assert bench.find("greeting") == [{"id": 1, "body": "Bo"}]
    assert bench.survey()["greeting"].assessment.unfit is None


@pytest.mark.parametrize("backend", ["fleet"], indirect=True)
def test_a_search_index_of_a_hidden_column_stays_hidden(bench):
    bench.sql(
        """CREATE TABLE person (id INTEGER PRIMARY KEY, name TEXT, phone TEXT,
                                by_code TSVECTOR, by_arguments TSVECTOR, names TSVECTOR);
        CREATE TRIGGER phones BEFORE INSERT ON person FOR EACH ROW
            EXECUTE FUNCTION tsvector_update_trigger(by_arguments, 'pg_catalog.simple', phone);
        CREATE TRIGGER names BEFORE INSERT ON person FOR EACH ROW
            EXECUTE FUNCTION tsvector_update_trigger(names, 'pg_catalog.simple', name)"""
    )
    bench.trigger("fill", "BEFORE INSERT ON person", "NEW.by_code = to_tsvector(NEW.phone)")
    bench.sql("INSERT INTO person VALUES (1, 'Ana', '7700 900123')")
    bench.expose(table("person", hide=["phone"]))
    assert list(bench.find("person")[0]) == ["id", "name", "names"]


def test_a_search_does_not_match_what_is_redacted_inside_a_visible_column(bench):
    bench.sql(
        """CREATE TABLE site (id INTEGER PRIMARY KEY, note TEXT, doc JSON);
        INSERT INTO site VALUES (1, 'Café: the password is swordfish', '{"authToken": "t-123",
            "db": "https://ana:hunter2@db.example", "pair": {"key": "password", "value": 4455}}'),
            (2, 'We sell swordfish', '{"db": "hunter", "pair": {"key": "size", "value": 4455}}')"""
    )
    bench.expose(table("site", columns=["id", "note", "doc"]))

    def found(column, op, value, **path):
        condition = [{"column": column, "op": op, "value": value, **path}]
        return [row["id"] for row in bench.find("site", condition)]

    assert found("note", "contains", "swordf") == [2]
    assert found("note", "starts_with", "cafe: the password is s") == []
    assert found("doc", "contains", "t-1") == []
    assert found("doc", "contains", "hunt", path=["db"]) == [2]
    assert found("doc", "ge", 4000, path=["pair", "value"]) == [2]
    assert found("doc", "ne", 4455, path=["pair", "value"]) == [1]
    assert found("note", "starts_with", "cafe") == found("doc", "contains", "db.example") == [1]
    assert found("doc", "eq", "password", path=["pair", "key"]) == [1]
    with fails(Code.ROW_NOT_FOUND):
        bench.rehearse(update("site", having("doc", "contains", "t-1"), note="x"))


NOTES = """
CREATE TABLE t (id INTEGER PRIMARY KEY, note TEXT, api_key TEXT, pin_token INTEGER);
INSERT INTO t (id, note) VALUES (1, 'a'), (2, 'my password is {}'), (3, 'my password is fine'),
    (4, 'z'), (5, 'my password is {}'), (6, NULL);
"""


@pytest.mark.parametrize("secrets", [("apple", "zebra"), ("zebra", "apple")])
def test_no_order_or_range_depends_on_what_is_redacted(bench, secrets):
    bench.sql(NOTES.format(*secrets))
    bench.expose(table("t", columns=["id", "note"]))

    def ids(condition=(), **arguments):
        return [row["id"] for row in bench.find("t", condition, **arguments)]

    assert ids(order_by="note") == [1, 3, 4, 6, 2, 5]
    assert ids(order_by="-note", columns=["id"]) == [4, 3, 1, 6, 2, 5]
    assert [ids(order_by="note", limit=1, offset=n) for n in range(3)] == [[1], [3], [4]]
    assert ids(having("note", "gt", "my password is e")) == [3, 4]
    assert ids(having("note", "lt", "n")) == [1, 2, 3, 5]
    middle, ends = (
        having("id", "in", [2, 3]),
        [{"op": op, "column": "note"} for op in ("min", "max")],
    )
    assert bench.find("t", middle, measures=ends) == [
        {"min_note": "my password is fine", "max_note": "my password is fine"}
    ]
    assert bench.find("t", middle, group_by="note", limit=1) == [{"note": "my password is fine"}]
    assert bench.find("t", group_by="note", having=having("note", "contains", "appl")) == []
    assert ids(having("note", "matches", "MY PÄSSWORD IS APPLE")) == []


def test_a_guess_at_a_redacted_value_is_refused(bench):
    bench.sql(NOTES.format("apple", "zebra"))
    bench.expose(table("t", columns=["id", "note", "api_key", "pin_token"]))
    for arguments in (
        {"where": having("note", "eq", "my password is apple")},
        {"where": having("note", "ne", "my password is pear")},
        {"where": having("note", "in", ["a", "my password is apple"])},
        {"where": having("api_key", "starts_with", "k")},
        {"where": having("pin_token", "gt", 5000)},
        {"order_by": "api_key"},
    ):
        with fails(Code.INVALID_ARGUMENTS, "redacted"):
            bench.found("t", **arguments)
    assert len(bench.find("t", having("api_key", "is_null"))) == 6
    assert len(bench.find("t", having("note", "eq", "my password is fine"))) == 1


def test_a_search_keeps_out_of_secrets_however_many_values_it_matches(bench):
    values = ", ".join(f"({n}, 'token=q{n}q9f8e7d')" for n in range(1, 1202))
    bench.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, note TEXT)")
    bench.sql(f"INSERT INTO t VALUES {values}, (2000, 'the 9f8 bus')")
    bench.expose(table("t", columns=["id", "note"]))
    assert [row["id"] for row in bench.find("t", having("note", "contains", "9f8"))] == [2000]
    assert bench.find("t", order_by="-note", limit=1)[0]["id"] == 2000


@pytest.mark.parametrize(("kind", "quote"), [("TEXT", ""), ("JSON", '"')])
def test_a_setting_that_is_secret_by_its_name_stays_so_without_the_name(bench, kind, quote):
    bench.sql(
        f"CREATE TABLE t (name TEXT PRIMARY KEY, value {kind}); INSERT INTO t VALUES"
        f" ('smtp_password', '{quote}hunter{quote}'), ('title', '{quote}hunt{quote}')"
    )
    bench.expose(table("t", columns=["name", "value"]))
    assert bench.find("t", columns=["value"]) == [{"value": "[redacted]"}, {"value": "hunt"}]
    assert [row["name"] for row in bench.find("t", having("value", "contains", "hun"))] == ["title"]
    assert bench.find("t", having("value", "eq", "hunter")) == []
    assert len(bench.find("t", having("value", "ne", "hunter"))) == 2


@pytest.mark.parametrize("backend", ["fleet"])
def test_a_secret_in_an_array_cannot_be_probed_either(bench):
    bench.sql(
        "CREATE TABLE t (id int PRIMARY KEY, tags text[]);"
        "INSERT INTO t VALUES (1, '{sk_live_mmmmmmmm}'), (2, '{zoo}')"
    )
    bench.expose(table("t", columns=["id", "tags"]))
    assert [row["id"] for row in bench.find("t", having("tags", "gt", ["sk_live_a"]))] == [2]
    assert [row["id"] for row in bench.find("t", order_by="tags")] == [2, 1]
    with fails(Code.INVALID_ARGUMENTS, "redacted"):
        bench.find("t", having("tags", "contains", "sk_live_mmmmmmmm"))
