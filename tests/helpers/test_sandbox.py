from decimal import Decimal

import pytest
from sqlalchemy import create_engine, text
from sqlalchemy.orm import sessionmaker

from sayso import (
    Agent,
    App,
    Context,
    ProviderError,
    Ref,
    Reply,
    SaysoError,
    allow,
    confirm,
    deny,
)
from sayso.testing import Sandbox, ScriptedModel, call
from tests.support.shop import Base, Customer, Entry, Order, record, refund

ROWS = [Customer(id=1, name="Ana", email="ana@shop.example"), Order(id=1, customer_id=1, total=900)]
SMALL = call("refund", order=1, amount=Decimal("20.10"))


def limits_on_refunds(step):
    amount = step.arguments.get("amount", 0)
    if amount > 800:
        return deny("too much")
    return confirm(quorum=2, by=["finance"]) if amount > 500 else None


def shop_app(**options):
    app = App(**options)
    app.action(refund, preview=True)
    app.policy(limits_on_refunds)
    return app


@pytest.fixture
def box(sayso_sandbox):
    return sayso_sandbox(shop_app(), ROWS)


@pytest.fixture
def production(tmp_path):
    """An engine with one pooled connection, to a database with one line in its ledger."""
    engine = create_engine(f"sqlite:///{tmp_path / 'production.db'}")
    with engine.begin() as connection:
        Base.metadata.create_all(connection)
        connection.execute(text("INSERT INTO ledger (note) VALUES ('real')"))
    before = (tmp_path / "production.db").read_bytes()
    yield engine
    engine.dispose()
    assert (tmp_path / "production.db").read_bytes() == before


def test_a_scripted_call_parks_and_commits_once_approved(database_url):
    with Sandbox(shop_app(), ROWS, database_url=database_url) as box:
        run = box.ask("refund some of it", SMALL)
        assert (run.state, box.get(Order, 1).refunded) == ("parked", 0)
        assert box.approve(run).state == "executed"
        assert box.get(Order, 1).refunded == Decimal("20.10")


def test_a_quorum_needs_its_names_and_roles(box):
    run = box.submit(call("refund", order=1, amount=600))
    with pytest.raises(SaysoError, match="finance"):
        box.approve(run)
    assert box.approve(run, "bo", roles=["finance"]).state == "parked"
    assert box.approve(run, "cy", roles=["finance"]).state == "executed"


def test_a_denied_batch_fails_the_run_unless_the_script_tries_again(box):
    too_much = call("refund", order=1, amount=850)
    assert box.ask("refund most of it", too_much).error.code == "denied"
    assert box.ask("refund most of it", too_much, SMALL).state == "parked"
    assert "too much" in box.model.prompts[-1].messages[-1].text


def test_a_turn_is_a_batch_or_text_or_a_question_or_a_failure(box):
    assert len(box.ask("twice", [SMALL, SMALL]).review.actions) == 2
    assert box.ask("hello", "Hello.").result.text == "Hello."
    assert box.ask("refund", Reply(question="Which?")).result.question == "Which?"
    assert box.ask("refund", ProviderError("Down.")).error.code == "provider_failed"
    with pytest.raises(TypeError, match=r"A turn is call\(...\)"):
        box.ask("refund", SMALL, {"name": "refund"})
    assert not box.model.turns


def test_unused_turns_fail_the_test_and_do_not_reach_the_next_run(box):
    with pytest.raises(AssertionError, match="1 of the model's turns unused"):
        box.ask("twice", SMALL, SMALL)
    assert box.ask("hello", "Hello.").state == "answered"


def test_a_run_has_the_requester_and_tenant_that_the_test_names(sayso_sandbox):
    app = shop_app()
    app.expose(Order, shared=True)
    box = sayso_sandbox(app, ROWS)
    run = box.reject(box.submit(SMALL, requester="ana", tenant="acme"))
    assert (run.requester, run.tenant, run.error.code) == ("ana", "acme", "rejected")


def test_a_toml_file_is_tested_on_sql_with_the_local_parser(sayso_sandbox, tmp_path):
    (tmp_path / "sayso.toml").write_text('[tables.genre]\noperations = ["create"]')
    schema = "CREATE TABLE genre (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO genre VALUES (1, 'Ska')"  # noqa: E501
    box = sayso_sandbox(tmp_path / "sayso.toml", schema=schema)
    box.approve(box.ask("add a genre with name Polka"))
    assert box.sql("SELECT name FROM genre ORDER BY id") == [("Ska",), ("Polka",)]


def test_tables_are_found_through_a_ref_in_a_list_or_given_as_a_schema(sayso_sandbox):
    def close_all(ctx: Context, orders: list[Ref[Order]]) -> None:
        """Close orders."""

    with_refs, with_sql = App(), App()
    with_refs.action(close_all)
    with_sql.action(record)
    assert sayso_sandbox(with_refs).get(Order, 1) is None
    box = sayso_sandbox(with_sql, schema=Base)
    box.approve(box.submit(call("record")))
    assert box.get(Entry, 1).note == "noted"
    with pytest.raises(TypeError, match="schema is SQL text"):
        sayso_sandbox(with_sql, schema=7)


@pytest.mark.parametrize("perform", [False, True])
def test_effects_are_listed_but_performed_only_on_request(sayso_sandbox, perform):
    app, sent = App(), []
    app.policy(lambda step: allow())

    @app.effect
    def send(to: str) -> None:
        sent.append(to)

    @app.action
    def greet(ctx: Context) -> None:
        """Send a greeting."""
        ctx.after_commit(send, to="ana")

    box = sayso_sandbox(app, perform_effects=True) if perform else sayso_sandbox(app)
    (effect,) = box.submit(call("greet")).effects
    assert (effect.name, effect.arguments, effect.state) == ("send", {"to": "ana"}, "done")
    assert sent == ["ana"] * perform


@pytest.mark.parametrize("named_by", ["environment", "url", "engine", "sessionmaker"])
def test_the_apps_database_is_never_touched(sayso_sandbox, production, monkeypatch, named_by):
    if named_by == "environment":
        monkeypatch.setenv("SAYSO_DATABASE_URL", str(production.url))
    options = {
        "url": {"database_url": str(production.url)},
        "engine": {"database_url": production},
        "sessionmaker": {"sessionmaker": sessionmaker(production)},
    }
    app = shop_app(**options.get(named_by, {}))
    box = sayso_sandbox(app, ROWS)
    assert box.approve(box.submit(SMALL)).state == "executed"
    box.close()
    with pytest.raises(SaysoError, match="Give the sandbox another"):
        sayso_sandbox(app, ROWS, database_url=production.url)


def test_the_apps_redis_model_and_observers_are_left_out(sayso_sandbox, monkeypatch):
    monkeypatch.setenv("SAYSO_REDIS_URL", "not a url")
    monkeypatch.setenv("SAYSO_DATABASE_URL", "not a url")
    model, seen = ScriptedModel("real"), []
    app = shop_app(redis_url="not a url", provider=model, observers=[seen.append])
    app.agent(Agent("clerk", provider=model))
    box = sayso_sandbox(app)
    assert box.ask("hello", "scripted", agent="clerk").result.text == "scripted"
    box.close()
    assert (model.prompts, seen) == ([], [])
    assert app.contributions.agents[0].provider is model


def test_the_apps_sessions_go_to_the_sandbox_until_it_closes(sayso_sandbox, production):
    sessions = sessionmaker(production)

    def standing(_):
        with sessions() as db:
            return db.get(Entry, 1).note == "scratch"

    app = shop_app(sessionmaker=sessions, standing=standing)
    box = sayso_sandbox(app, [*ROWS, Entry(note="scratch")])
    assert box.approve(box.submit(SMALL)).state == "executed"
    with pytest.raises(SaysoError, match="engine is off"):
        production.connect()
    box.close()
    with sessions() as db:
        assert db.get(Entry, 1).note == "real"


def test_an_engine_that_has_never_connected_does_not_start_to(sayso_sandbox, tmp_path):
    engine = create_engine(f"sqlite:///{tmp_path / 'production.db'}")
    sayso_sandbox(shop_app(database_url=engine))
    with pytest.raises(SaysoError, match="engine is off"):
        engine.connect()
    assert list(tmp_path.iterdir()) == []


def test_two_sandboxes_of_one_app_share_no_rows(sayso_sandbox, production):
    app = shop_app(sessionmaker=sessionmaker(production))
    first, second = sayso_sandbox(app, ROWS), sayso_sandbox(app, ROWS)
    first.approve(first.submit(SMALL))
    assert [box.get(Order, 1).refunded for box in (first, second)] == [Decimal("20.10"), 0]
