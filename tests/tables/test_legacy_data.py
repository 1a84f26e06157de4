"""What years of imports and hand-written triggers leave in a database."""

import pytest

from sayso_core.errors import Code
from tests.tables.harness import create, delete, fails, table, update, where


def test_a_trigger_may_replace_a_stand_in_default_or_a_given_stamp(bench):
    bench.sql(
        "CREATE TABLE post (id SERIAL PRIMARY KEY, slug text NOT NULL DEFAULT '', made text,"
        "state text NOT NULL DEFAULT 'it''s new', views int DEFAULT 0)"
    )
    if bench.is_postgres:
        body = "NEW.slug = random(); NEW.made = clock_timestamp()"
        bench.trigger("fill", "BEFORE INSERT ON post", body)
    else:
        body = "UPDATE post SET slug = random(), made = now() WHERE id = NEW.id"
        bench.trigger("fill", "AFTER INSERT ON post", body)
    bench.expose(table("post", generated=["slug"]))
    (change,) = bench.round_trip(create("post", made="2020-01-01 00:00")).changes
    assert change.generated == ("id", "slug", "made")


@pytest.mark.parametrize("document", ['"\\ud83d"', "[" * 300 + "]" * 300], ids=["cut", "deep"])
def test_json_that_cannot_be_sent_on_is_shown_as_its_text(bench, document):
    bench.sql("CREATE TABLE event (id int PRIMARY KEY, body json)")
    bench.sql(f"INSERT INTO event VALUES (1, '{document}')")
    bench.expose("event")
    (change,) = bench.round_trip(delete("event", where(id=1))).changes
    assert change.before["body"] == document


@pytest.mark.parametrize("backend", ["embedded"])
def test_text_that_is_not_utf8_is_shown_and_never_written_back(bench):
    bench.sql(
        "CREATE TABLE firm (id text PRIMARY KEY, name text, rank int);"
        "INSERT INTO firm VALUES ('a', CAST(x'4dfc6c6c6572' AS text), 1),"
        "(CAST(x'fc' AS text), 'b', 9)"
    )
    bench.expose("firm")
    assert bench.find("firm", where(id="a"))[0]["name"] == "M\ufffdller"
    bench.undo(bench.run(update("firm", where(id="a"), rank=2)))
    assert bench.rows("SELECT hex(name), rank FROM firm WHERE id = 'a'") == [("4DFC6C6C6572", 1)]
    assert "not UTF-8" in bench.run(delete("firm", where(id="a"))).irreversible
    with fails(Code.REFUSED, "unreadable"):
        bench.run(update("firm", where(rank=9), rank=2))


def test_an_address_is_shown_as_written_and_a_bad_one_is_an_invalid_argument(postgres):
    postgres.sql("CREATE TABLE host (id serial PRIMARY KEY, ip inet)")
    postgres.expose("host")
    assert postgres.run(create("host", ip="10.0.0.1")).changes[0].after["ip"] == "10.0.0.1"
    with fails(Code.INVALID_ARGUMENTS, "create_host"):
        postgres.run(create("host", ip="nowhere"))


def test_a_write_that_a_table_does_not_allow_says_why(bench):
    bench.sql("CREATE TABLE log (line text); CREATE TABLE logs (id int PRIMARY KEY)")
    bench.expose("log", table("logs", operations=("find", "create")))
    with fails(Code.UNKNOWN_ACTION, "log has no primary key"):
        bench.bind(delete("log", []))
    with fails(Code.UNKNOWN_ACTION, "logs allows only find, create"):
        bench.bind(delete("logs", []))


def test_a_column_that_is_computed_from_a_hidden_one_gets_a_notice(bench):
    bench.sql(
        "CREATE TABLE part (id int PRIMARY KEY, cost int, costume int,"
        "doubled int GENERATED ALWAYS AS (cost * 2) STORED,"
        "other int GENERATED ALWAYS AS (costume * 2) STORED)"
    )
    (notice,) = bench.expose(table("part", hide=["cost"])).notices
    assert notice.startswith("part.doubled is computed from cost")
