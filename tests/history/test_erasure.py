import json
import re

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy.exc import DBAPIError

from sayso import Client, Context, Reply
from sayso_core.erasure.patterns import one_of
from sayso_core.erasure.phrases import Phrases
from sayso_core.review import rulings
from sayso_storage.record import erasure
from tests.control.support import caller, refused
from tests.faults.support import on_a_fleet
from tests.history.support import commit, everything_kept, update, where
from tests.stored import app as stored
from tests.stored.test_releases import RELEASES, restore
from tests.support.http import Site
from tests.support.shop import Script, call, eventually

NAME, OLD_EMAIL, EMAIL, TAX = (
    "Zélia Quarmby",
    "zq1987@old.example",
    "zq@vexmail.example",
    "QX-99170",
)
TRACES = ("quarmby", "zélia", "zelia", "zq1987", "vexmail", "qx-99170", "731.55")


def zelia(shop):
    shop.sql(
        "UPDATE customer SET name = :name, email = :email, tax_id = :tax WHERE id = 1",
        name=NAME,
        email=OLD_EMAIL,
        tax=TAX,
    )
    shop.sql("UPDATE orders SET total = 731.55 WHERE id = 1")


def traces(shop, app):
    kept = everything_kept(shop, app)
    return [trace for trace in TRACES if trace in kept]


def remember(ctx: Context, email: str) -> str:
    """Note who the customer is."""
    ctx.facts["email"] = email
    return "Noted."


@pytest.mark.parametrize("longest_sent", [1000, 0])
def test_no_value_of_the_row_or_of_rows_deleted_with_it_is_left_anywhere(
    shop, monkeypatch, longest_sent
):
    monkeypatch.setattr(erasure, "LONGEST_SENT_PATTERN", longest_sent)
    zelia(shop)
    model = Script(
        call("find_customer", where=where("id", 1)),
        call("remember", email=OLD_EMAIL),
        Reply(text=f"That is {NAME}, at {OLD_EMAIL}."),
    )
    app = shop.app(provider=model)
    app.lookup(remember)
    site = Site(shop.start(app))
    ana, bo = Client(site.url, site.token("ana")), Client(site.url, site.token("bo"))
    ana.ask("Who is customer 1?", conversation="chat")
    ana.ask(actions=[call("find_orders", where=where("id", [1, 2]))])
    changed = ana.ask("Fix ZELIA QUARMBY's email", actions=[update("customer", 1, email=EMAIL)])
    bo.wait(bo.approve(changed, f"{NAME} rang."))
    bo.reject(ana.ask(actions=[call("refund", order=1, amount=5)]), "No.")
    ana.plan(actions=[update("customer", 1, name="Z")], rehearse=True)
    other = commit(app, update("customer", 2, name="Bruno"), intent=f"Referred by {EMAIL}")
    deleted = commit(app, call("delete_customer", where=where("id", [1, 3])), conversation="chat")
    undo = ana.wait(ana.undo(deleted))
    assert traces(shop, app) == list(TRACES)

    preview = bo.erase("Customer", 1, "She asked.", dry_run=True)
    assert (preview.rows, preview.cancelled) == ({"customer": 1, "orders": 1}, (undo.id,))
    assert traces(shop, app) == list(TRACES)
    done = bo.erase("customer", 1, f"{NAME} asked to be forgotten.")
    assert (done.runs, done.cancelled) == (preview.runs, (undo.id,))
    assert traces(shop, app) == []

    erased, *commits = bo.audit(table="customer", key=1).entries
    assert (erased.actor, erased.detail["reason"]) == ("bo", "[erased] asked to be forgotten.")
    assert [(c.run_id, c.detail["requester"]) for c in commits] == [
        (deleted.id, "ana"),
        (changed.id, "ana"),
    ]
    receipt = commits[1].detail["receipt"]
    assert receipt["approvers"] == ["bo"]
    assert receipt["changes"][0]["after"] == {"email": "[erased]"}
    assert bo.changes(deleted, table="customer", key=3).changes[0].before["name"] == "Customer 3"
    assert ana.get(other).intent == "Referred by [erased]"
    assert ana.messages("chat").messages[1].text == "That is [erased], at [erased]."
    assert bo.runs(q="quarmby").total == 0 < bo.runs(q="bruno").total

    assert (ana.get(deleted).can_undo, ana.get(other).can_undo) == (False, True)
    with refused("cannot_undo", "erased"):
        ana.undo(deleted)
    assert bo.wait(bo.approve(ana.wait(ana.undo(other)))).state == "executed"
    assert bo.erase("customer", 1, "Again.").entries == 0
    for client in (ana, bo, site):
        client.close()


def test_a_value_that_another_row_holds_too_stays_in_that_rows_history(shop):
    app = shop.start()
    commit(app, update("customer", 1, name="Tim Goyer"), intent="Call 1 Tim Goyer")
    other = commit(app, update("customer", 2, name="Tim Goyer"), intent="Call 2 Tim Goyer")
    assert app.client().erase("customer", "1", "Asked.").runs == 1
    assert app.client().get(other) == other
    assert [run.id for run in app.client().runs(q="goyer").runs] == [other.id]


def test_a_row_that_was_only_looked_up_is_erased_after_the_app_deleted_it(shop):
    zelia(shop)
    app = shop.start()
    found = app.client().ask(actions=[call("find_customer", where=where("id", [1, 2]))])
    shop.sql("DELETE FROM customer WHERE id = 1")
    app.client().erase("customer", 1, "Asked.")
    assert traces(shop, app) == []
    first, second = app.client().get(found).result.records
    assert (first["id"], first["name"], second) == (1, "[erased]", found.result.records[1])


def test_rows_deleted_by_hand_in_the_same_batch_and_a_text_key_are_erased(shop):
    shop.sql("CREATE TABLE member (email text PRIMARY KEY, town text)")
    shop.sql("CREATE TABLE note (id integer PRIMARY KEY, member text REFERENCES member, body text)")
    shop.sql(f"INSERT INTO member VALUES ('{EMAIL}', 'Quarmby'), ('b@b.example', 'Leeds')")
    shop.sql(f"INSERT INTO note VALUES (1, '{EMAIL}', 'zq1987'), (2, 'b@b.example', 'stays')")
    app = shop.app()
    for table in ("member", "note"):
        app.expose(table, operations=["find", "delete"])
    shop.start(app)
    run = commit(
        app,
        call("delete_note", where=where("id", [1, 2])),
        call("delete_member", where=where("email", EMAIL)),
    )
    assert app.client().erase("member", EMAIL, "Asked.").rows == {"member": 1, "note": 1}
    assert traces(shop, app) == []
    assert app.client().changes(run, table="note", key=2).changes[0].before["body"] == "stays"
    kinds = [entry.kind for entry in app.client().audit(table="member", key=EMAIL).entries]
    assert kinds == ["erased", "executed"]


def test_the_audit_is_erased_after_its_run_was_pruned(shop):
    zelia(shop)
    app = shop.start()
    commit(app, update("customer", 1, email=EMAIL), intent=f"For {NAME}")
    assert app.runtime.store.retention.prune_runs(0, 10) == 1
    assert app.client().erase("customer", 1, "Asked.").entries == 3
    assert traces(shop, app) == []


def test_it_needs_its_own_scope_and_keeps_to_its_tenant(shop):
    zelia(shop)
    app = shop.start()
    run = commit(app, update("customer", 1, email=EMAIL))
    with refused("forbidden", "agents:erase"):
        caller(app, "cy", "approve", "audit", "revoke").erase("customer", 1, "Asked.")
    with refused("not_found", "Did you mean 'customer'"):
        app.client().erase("custmer", 1, "Asked.")
    assert caller(app, "cy", "erase", tenant="abroad").erase("customer", 1, "Asked.").runs == 0
    assert app.client().get(run) == run


def never_arrives(to: str) -> None:
    raise TimeoutError


def write_to(ctx: Context, to: str) -> None:
    """Send a letter."""
    ctx.after_commit(never_arrives, to=to)


def test_it_waits_for_an_effect_that_still_needs_the_values(shop):
    zelia(shop)
    app = shop.app()
    app.action(write_to)
    client = shop.start(app).client()
    run = commit(app, call("write_to", to=OLD_EMAIL))
    eventually(lambda: client.get(run).effects[0].state == "uncertain")
    with refused("conflict", "e1 is uncertain"):
        client.erase("customer", 1, "Asked.")
    client.settle(run, "e1", "skip", "Never mind.")
    client.erase("customer", 1, "Asked.")
    assert traces(shop, app) == []


def test_what_the_first_release_stored_is_erased(database_url, redis_url, monkeypatch):
    monkeypatch.setattr(rulings, "LONGEST_WAIT", stored.CENTURY)
    restore(RELEASES / "0.1.0", database_url)
    with stored.build(database_url, redis_url).start(workers=False, migrate=True) as app:
        client, read = app.client(), app.runtime.store.database.read
        (entry,) = client.audit(table="customer", key=1).entries
        assert entry.detail["receipt"]["changes"][0]["before"] == {"email": "one@shop.example"}
        assert client.runs(q="two@shop.example", decidable=True).total == 1
        assert {run.intent: run.can_undo for run in client.runs("executed").runs} == {
            "executed": True,
            "uncertain effect": False,
            "pending effect": False,
        }
        client.erase("customer", 1, "Asked.")
        assert len(client.erase("customer", 2, "Asked.").cancelled) == 1
        kept = str([read(f"SELECT * FROM sayso.{table}") for table in ("runs", "audit", "changes")])
        for value in ("one@", "executed@", '"T1"', "two@", "parked@"):
            assert value not in kept
        assert "three@shop.example" in kept


@on_a_fleet
def test_a_role_without_ddl_can_erase_and_can_alter_the_audit_in_no_other_way(shop, pgbouncer):
    zelia(shop)
    shop.go_through(pgbouncer)
    app = shop.start()
    commit(app, update("customer", 1, email=EMAIL), intent="100% a_b \\ \0")
    app.client().erase("customer", 1, "Asked.")
    assert traces(shop, app) == []

    ((earlier,),) = shop.sql("SELECT id FROM sayso.audit WHERE kind = 'erased'")
    ((id, detail),) = shop.sql("SELECT id, detail FROM sayso.audit WHERE kind = 'decided'")
    begin = """INSERT INTO sayso.audit (tenant, at, kind, actor, detail)
               VALUES ('default', 0, 'erased', 'x', '{}') RETURNING id"""
    blanked, forged = (json.dumps(json.loads(detail) | {"reason": r}) for r in ("[erased]", "No."))
    with psycopg.connect(shop.database_url, prepare_threshold=None) as role:

        def rewrite(text, erasure=None):
            with role.transaction():
                erasure = erasure or role.execute(begin).fetchone()[0]
                role.execute("SELECT sayso.erase_from_audit(%s, %s, %s)", [erasure, id, text])

        for attempt in (lambda: rewrite(forged), lambda: rewrite(blanked, earlier)):
            with pytest.raises(psycopg.Error, match="append-only"):
                attempt()
        rewrite(blanked)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            role.execute("UPDATE sayso.audit SET detail = '{}'")
    with pytest.raises(DBAPIError, match="append-only"):
        shop.sql("UPDATE sayso.audit SET detail = '{}'")


def test_an_erasure_starts_again_if_a_change_was_rewritten_meanwhile(shop, monkeypatch):
    zelia(shop)
    app = shop.start()
    commit(app, update("customer", 1, email=EMAIL))
    store = erasure.erase

    def overtaken(database, *arguments):
        monkeypatch.setattr(erasure, "erase", store)
        database.write("UPDATE sayso.changes SET change = change || ' '")
        return store(database, *arguments)

    monkeypatch.setattr(erasure, "erase", overtaken)
    app.client().erase("customer", 1, "She asked.")
    assert traces(shop, app) == []


@given(st.sets(st.text("abc", max_size=4), min_size=1), st.text("abc", max_size=4))
def test_a_pattern_matches_its_choices_and_nothing_else(choices, other):
    for text in (*choices, other):
        assert bool(re.fullmatch(one_of(choices), text)) == (text in choices)


def test_of_phrases_that_open_alike_the_longest_goes():
    phrases = Phrases(["Main", "Main Street", "Main Street 12", "(Main) Road"])
    text = "Main Street 12, Main Street 123, (Main) Road, Mainz"
    assert phrases.erased_from(text) == "[erased], [erased] 123, [erased], Mainz"


@given(st.text(min_size=1, max_size=12).filter(lambda text: any(map(str.isalnum, text))))
def test_a_phrase_between_other_words_is_always_found(phrase):
    assert Phrases([phrase]).erased_from(f"ab1 {phrase} cd2").count("[erased]") >= 1


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("ANA lima, Ana Limas", "[erased], Ana Limas"),
        ("call +55 (12) 3923-5555.", "call [erased]."),
        ("Goncalves's", "[erased]'s"),
        ("请联系王小明先生", "请联系[erased]先生"),
        ("banana lima [erased]", "banana lima [erased]"),
    ],
)
def test_phrases_match_whole_words_whatever_their_case_or_accents(text, left):
    phrases = Phrases(["Ana Lima", "+55 (12) 3923-5555", "Gonçalves", "王小明", "erased"])
    assert phrases.erased_from(text) == left


def test_a_long_value_goes_from_a_summary_that_quotes_and_shortens_it(shop):
    app = shop.start()
    note = 'Quarmby said "zq1987"\nand ' + "went on at length, " * 20
    commit(app, update("customer", 1, name=note), update("orders", 1, total=731))
    app.client().erase("customer", 1, "Asked.")
    assert traces(shop, app) == []
    assert "at length" not in everything_kept(shop, app)


def test_a_products_name_stays_though_a_deleted_row_had_copied_it(shop):
    shop.sql("CREATE TABLE product (id integer PRIMARY KEY, name text)")
    shop.sql(
        """CREATE TABLE line (id integer PRIMARY KEY, sold_as text, product_id integer
           REFERENCES product, customer_id integer REFERENCES customer ON DELETE CASCADE)"""
    )
    shop.sql("INSERT INTO product VALUES (1, 'Kettle')")
    shop.sql("INSERT INTO line VALUES (1, 'Blue Kettle', 1, 1)")
    app = shop.app()
    for table in ("product", "line"):
        app.expose(table, operations=["find", "update"])
    shop.start(app)
    renamed = commit(app, update("product", 1, name="Blue Kettle"))
    commit(app, call("delete_customer", where=where("id", 1)))
    assert app.client().erase("customer", 1, "Asked.").rows["line"] == 1
    assert app.client().get(renamed) == renamed


def test_another_long_value_that_starts_alike_is_left_alone():
    folder = "https://files.shop.example/uploads/customers/portraits/"
    assert Phrases([f"{folder}1.png"]).erased_from(f"{folder}2.png") == f"{folder}2.png"


def test_a_waiting_answer_on_the_stream_and_a_halts_reason_are_erased(shop):
    zelia(shop)
    app = shop.start(workers=False)
    streams = app.runtime.transport.streams
    streams.add_answers([(f'{{"reason": "{who} rang."}}'.encode(), "") for who in (NAME, "Bruno")])
    app.client().halt(f"It wrote to {OLD_EMAIL}.")
    app.client().erase("customer", 1, "Asked.")
    assert traces(shop, app) == []
    assert "bruno rang" in everything_kept(shop, app)


PEOPLE = """
CREATE TABLE person (id integer PRIMARY KEY, name text, email text, born date, town text);
CREATE TABLE visit (id integer PRIMARY KEY, person_id integer REFERENCES person);
INSERT INTO person VALUES (1, 'Al Roe', 'zq1987@old.example', '1971-06-17', 'Leeds'),
                          (2, 'Al Roe', 'b@b.example', '1990-01-01', 'Leeds');
INSERT INTO visit VALUES (7, 1), (8, 2)
"""


def people(shop):
    for statement in PEOPLE.split(";"):
        shop.sql(statement)
    app = shop.app()
    app.expose("person", operations=["find", "delete"])
    app.expose("visit")
    return shop.start(app)


def test_a_row_is_erased_from_records_and_choices_that_do_not_hold_its_key(shop):
    app = people(shop)
    client = app.client()
    finds = [
        call("find_person", columns=["born", "town"]),
        call("find_person", columns=[{"column": "born", "as": "day"}, "name"]),
        call("find_person", group_by=["born"], measures=[{"op": "count"}]),
        call("find_visit", columns=["id", "person.born", "person.town"]),
    ]
    runs = [client.ask(actions=[find]) for find in finds]
    asked = client.ask("delete person Al Roe")
    assert "1971-06-17" in asked.result.choices[0].detail
    client.erase("person", 1, "Asked.")
    assert "1971-06-17" not in everything_kept(shop, app)
    assert client.get(runs[0]).result.records[0] == {"born": "[erased]", "town": "[erased]"}
    for run in runs:
        assert client.get(run).result.records[1] == run.result.records[1]
    assert client.get(asked).result.choices[1] == asked.result.choices[1]


def test_a_find_by_key_is_erased_although_its_record_has_no_key(shop):
    app = people(shop)
    client = app.client()
    first, second = (
        client.ask(actions=[call("find_person", where=[by_id], columns=["email", "town"])])
        for by_id in ({"column": "id", "op": "eq", "value": id} for id in (1, 2))
    )
    shop.sql("DELETE FROM visit")
    shop.sql("DELETE FROM person WHERE id = 1")
    client.erase("person", 1, "Asked.")
    assert client.get(first).result.records[0] == {"email": "[erased]", "town": "[erased]"}
    assert client.get(second) == second


def test_a_key_that_the_row_had_before_is_erased(shop):
    shop.sql("CREATE TABLE member (email text PRIMARY KEY)")
    shop.sql(f"INSERT INTO member VALUES ('{OLD_EMAIL}')")
    app = shop.app()
    app.expose("member", operations=["find", "update"])
    shop.start(app)
    commit(app, call("update_member", where=where("email", OLD_EMAIL), set={"email": EMAIL}))
    app.client().erase("member", EMAIL, "Asked.")
    assert traces(shop, app) == []
