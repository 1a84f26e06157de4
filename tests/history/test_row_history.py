import csv
import io

import pytest

from sayso_core.review.row_keys import parse_key, row_id
from sayso_storage.record import audit, audit_search, indexing
from tests.control.support import caller, refused
from tests.history.support import commit, update
from tests.support.shop import call


def test_a_runs_changes_come_in_pages_from_its_review_and_then_its_receipt(shop):
    app = shop.start()
    ana = app.client("ana")
    run = ana.ask(actions=[update("orders", [1, 2, 3], refunded=1)])
    first = ana.changes(run, limit=2)
    rest = ana.changes(run, limit=2, after=first.next)
    assert (first.of, first.total, rest.next) == ("review", 3, None)
    assert first.changes + rest.changes == run.review.changes
    assert ana.changes(run, of="receipt").total == 0

    done = ana.wait(ana.approve(run, only=["c1", "c3"]))
    assert ana.changes(run).changes == done.result.receipt.changes
    assert ana.changes(run, table="orders", key=2).total == 0
    assert ana.changes(run, table="orders", key=2, of="review").total == 1
    with refused("conflict", "moved on"):
        ana.changes(run, after=first.next)
    with refused("forbidden", "agents:audit"):
        caller(app, "cy", "read").changes(run)


def test_a_rows_history_says_who_asked_who_approved_and_what_changed(shop):
    app = shop.start()
    first = commit(app, update("orders", [4, 5], total=7), intent="Cut them", reason="Ticket 9")
    commit(app, update("customer", 5, name="Five"))
    app.client().reject(app.client().ask(actions=[update("orders", 5, total=8)]), "No.")
    second = commit(app, update("orders", 5, total=9), by="cy")
    assert app.runtime.store.retention.prune_runs(0, 10) == 4

    auditor = caller(app, "di", "audit")
    page = auditor.audit(table="orders", key="5", limit=1)
    (last,), (earlier,) = (
        page.entries,
        auditor.audit(table="orders", key=5, after=page.next).entries,
    )
    assert (last.run_id, last.detail["requester"], earlier.run_id) == (second.id, "cy", first.id)
    assert (earlier.detail["intent"], earlier.detail["reason"]) == ("Cut them", "Ticket 9")
    assert earlier.detail["receipt"]["approvers"] == ["bo"]
    (change,) = earlier.detail["receipt"]["changes"]
    assert (change["before"], change["after"]) == ({"total": "500.00"}, {"total": "7.00"})
    assert [entry.run_id for entry in auditor.audit(table="orders", actor="CY").entries] == [
        second.id
    ]
    assert first.id in [entry.run_id for entry in auditor.audit("order 4").entries]
    assert len(auditor.audit(run=first.id[-8:].upper()).entries) == 4
    with refused("forbidden", "agents:audit"):
        caller(app, "cy", "read").audit(table="orders", key=5)

    if shop.database_url.startswith("sqlite") or shop._may_migrate:
        audit.prune(app.runtime.store.database, 0, 100)
        assert shop.sql("SELECT 1 FROM sayso.changes UNION SELECT 1 FROM sayso.search") == []


def test_an_auditor_reads_values_and_can_decide_nothing(shop):
    app = shop.start()
    run = app.client("ana").ask(actions=[update("orders", 5, total=7)])
    auditor = caller(app, "di", "audit")
    assert auditor.get(run).review == run.review
    assert auditor.runs(decidable=True).total == 0
    for attempt in (auditor.approve, auditor.cancel, auditor.undo):
        with refused("forbidden"):
            attempt(run)


def test_a_match_behind_many_newer_entries_is_on_the_first_page(shop, monkeypatch):
    monkeypatch.setattr(audit_search, "TESTED_FIRST", 3)
    app = shop.start()
    client = app.client()
    app.create_token("Needle", ["read"])
    old = commit(app, update("orders", 5, total=7), intent="Zoë's needle")
    for _ in range(3):
        commit(app, call("record"))
    assert [entry.kind for entry in client.audit("needle").entries] == [
        "reviewed",
        "submitted",
        "granted",
    ]
    for search in ({"text": "zoe"}, {"table": "orders"}, {"table": "orders", "text": "needle"}):
        assert {entry.run_id for entry in client.audit(**search).entries} == {old.id}


def test_what_an_older_worker_writes_during_an_upgrade_is_indexed_later(shop):
    app = shop.start(workers=False)
    change = '{"id":"c1","action":"a1","op":"delete","table":"orders","key":{"id":5}}'
    shop.sql(
        """INSERT INTO sayso.audit (tenant, run_id, at, kind, actor, detail)
           VALUES ('default', 'abc123def', 1, 'executed', 'sayso', :detail)""",
        detail=f'{{"receipt":{{"changes":[{change}]}}}}',
    )
    indexing.catch_up(app.runtime.store.database)
    assert [e.run_id for e in app.client().audit(table="orders", key=5).entries] == ["abc123def"]


def test_an_export_has_a_line_for_each_changed_value_and_honours_its_filters(site):
    long = "x" * 40_000
    commit(site.app, update("customer", 1, name="=1+1", email="n@b.example"), reason="Asked")
    commit(site.app, update("customer", 2, name=long), update("orders", 2, total=1), by="cy")

    def lines(query="", scope="audit"):
        sheet = site.user("di", [scope]).get(f"/v1/audit/export?format=values&{query}")
        return list(
            csv.DictReader(io.StringIO(sheet.raise_for_status().content.decode("utf-8-sig")))
        )

    wanted = ("requester", "approvers", "table", "key", "column", "before", "after", "reason")
    assert {tuple(map(line.get, wanted)) for line in lines("actor=ana")} == {
        ("ana", "bo", "customer", "1", "name", "Customer 1", "'=1+1", "Asked"),
        ("ana", "bo", "customer", "1", "email", "c1@shop.example", "n@b.example", "Asked"),
    }
    assert [line["after"] for line in lines("table=orders")] == ["1.00"]
    parts = [line["after"] for line in lines("table=customer&key=2")]
    assert ("".join(parts), len(parts)) == (long, 2)
    assert lines("until=2001-01-01") == []
    assert site.user("di", ["read"]).get("/v1/audit/export?format=values").status_code == 403


@pytest.mark.parametrize("typed", ["1,b", " 1 , b ", "Track=b,list=1", '{"track": "b", "list": 1}'])
def test_a_key_of_two_columns_is_read_however_it_is_typed(typed):
    assert row_id(parse_key("t", ["list", "track"], typed)) == row_id({"list": 1, "track": "b"})


def test_a_single_key_is_taken_whole_and_a_wrong_one_is_refused():
    uuid = "0b9f6a3e-1c2d-4e5f-8a7b-9c0d1e2f3a4b"
    for typed, value in (("a,b=c", "a,b=c"), ("id=5", 5), (uuid.upper(), uuid)):
        assert row_id(parse_key("t", ["id"], typed)) == row_id({"id": value})
    with refused("invalid_request", "list=...,track=..."):
        parse_key("t", ["list", "track"], "1")
