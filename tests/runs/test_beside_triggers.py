"""Capture as a whole app meets it: policy, answers, retries and configuration."""

import psycopg
import pytest

from sayso import confirm, deny, from_toml
from sayso_workers.stages import batch
from tests.support.shop import call, set_email
from tests.tables.harness import Bench


@pytest.fixture
def owner(shop, database_url):
    """The tables' owner, who has put a trigger on refunds."""
    bench = Bench(database_url)
    bench.sql("CREATE TABLE till (id INTEGER PRIMARY KEY, cash NUMERIC(10,2), at TIMESTAMP)")
    bench.sql("INSERT INTO till VALUES (1, 500, NULL)")
    pay = "UPDATE till SET cash = cash - (NEW.refunded - OLD.refunded), at = now()"
    bench.trigger("pay_out", "AFTER UPDATE ON orders", pay)
    bench.expose()
    bench.add_triggers(["till"])  # Behind the pooler, the app's role may not add it.
    yield bench
    bench.database.close()


def test_policy_rules_again_on_a_running_total_that_has_moved(shop, owner):
    def keep_a_float(step):
        low = any(c.table == "till" and float(c.after["cash"]) < 100 for c in step.changes)
        return deny("The till keeps 100.") if low else confirm()

    app = shop.app()
    app.expose("till", operations=[])
    app.policy(keep_a_float)
    client = shop.start(app).client()
    refunds = (call("refund", order=n, amount=30) for n in (1, 2))
    first, second = (client.wait(client.submit(actions=[each])) for each in refunds)
    assert first.review.changes[1].deltas == {"cash": "-30.00"}
    shop.sql("UPDATE till SET cash = 140")
    assert client.wait(client.approve(first)).state == "executed"
    assert client.wait(client.approve(second)).error.code == "denied"
    undo = client.wait(client.undo(first))
    assert "at of till 1" in undo.review.explanation
    assert client.wait(client.approve(undo)).state == "executed"
    assert shop.sql("SELECT cash FROM till") == [(140,)]


def test_a_value_that_is_already_so_is_answered_and_nobody_is_asked(shop):
    client = shop.start().client()
    run = client.wait(client.submit(actions=[set_email(1, "c1@shop.example")]))
    assert (run.state, run.review) == ("answered", None)
    assert "already so" in run.result.text


@pytest.mark.parametrize("backend", ["fleet"])
def test_rows_that_stay_busy_end_the_run(shop, database_url, monkeypatch):
    monkeypatch.setattr(batch, "_REHEARSALS", 2)
    client = shop.start(limits={"lock_timeout": 0.05}).client()
    with psycopg.connect(database_url) as app:
        app.execute("UPDATE customer SET name = 'held' WHERE id = 1")
        run = client.wait(client.submit(actions=[set_email(1, "a@b.example")]))
    assert (run.error.code, "busy" in run.error.message) == ("busy", True)


@pytest.mark.parametrize("backend", ["fleet"])
@pytest.mark.parametrize("unwatched", [False, True])
def test_an_embedded_app_adds_a_missing_trigger_unless_the_table_is_unwatched(
    shop, database_url, tmp_path, unwatched
):
    owner = Bench(database_url)
    owner.sql("CREATE TABLE log (id int)")
    config = tmp_path / "sayso.toml"
    config.write_text(
        '[tables.customer]\noperations = ["update"]\n'
        + '[database]\nunwatched = ["log"]' * unwatched
    )
    from_toml(config, database_url=database_url).migrate()
    with from_toml(config, database_url=database_url) as app:
        owner.trigger("tell", "AFTER UPDATE ON customer", "INSERT INTO log VALUES (NEW.id)")
        client = app.client()
        run = client.wait(client.submit(actions=[set_email(1, "a@b.example")]))
        (tally,) = client.wait(client.approve(run)).result.receipt.tallies
    assert tally.source == ("trigger or raw SQL" if unwatched else "unexposed")
    owner.database.close()
