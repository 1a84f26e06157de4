import csv
import io
import json
from contextlib import closing
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy.exc import DBAPIError

from sayso_core.oversight.audit import LoggedEntry
from sayso_runs.control import audit as audit_pages
from sayso_runs.control.audit_export import FORMATS
from sayso_storage.database import Database
from sayso_storage.record import audit, audit_search
from tests.control.support import caller, refused
from tests.support.shop import call, set_email


def approved(app, email="new@b.example", id=5):
    run = app.client("ana").ask("Fix the address", actions=[set_email(id, email)])
    bo = app.client("bo")
    return bo.wait(bo.approve(run, 'Checked "100%" by phone with Zoë.'))


def every(client, **search):
    page = client.audit(**search)
    entries = list(page.entries)
    while page.next:
        page = client.audit(**search, after=page.next)
        entries += page.entries
    return entries


def fill(shop, count):
    """One entry an hour from the start of 2001, every tenth of them by cy."""
    for n in range(count):
        shop.sql(
            """INSERT INTO sayso.audit (tenant, at, kind, actor, detail)
               VALUES ('default', :at, 'halted', :actor, :detail)""",
            at=978307200 + 3600 * n,
            actor="ana" if n % 10 else "cy",
            detail=json.dumps({"n": n}),
        )


def test_it_tells_who_asked_what_was_shown_who_decided_and_why_and_what_committed(shop):
    app = shop.start()
    run = approved(app)
    asked, shown, decided, done = app.client("cy").timeline(run).entries
    assert (asked.actor, asked.detail["intent"]) == ("ana", "Fix the address")
    assert shown.detail["review"]["changes"][0]["before"] == {"email": "c5@shop.example"}
    assert (decided.actor, decided.detail["verdict"]) == ("bo", "approve")
    assert "by phone" in decided.detail["reason"]
    assert done.detail["receipt"]["changes"][0]["after"] == {"email": "new@b.example"}
    digests = (shown.detail["review"], decided.detail, done.detail["receipt"])
    assert {part["digest"] for part in digests} == {run.review.digest}


def test_only_retention_can_remove_an_entry_and_nothing_can_alter_one(shop):
    app = shop.start()
    fill(shop, 3)
    app.client().halt("Recent.")
    statements = ["UPDATE sayso.audit SET actor = 'x'", "DELETE FROM sayso.audit"]
    # As the owner, since a role's grants let it delete only where keep_audit is set.
    with closing(Database(shop.engine)) as database:
        assert audit.prune(database, 86400, 100) == 3
    for statement in statements + ["TRUNCATE sayso.audit"] * (shop.engine.name != "sqlite"):
        with pytest.raises(DBAPIError, match="append-only"):
            shop.sql(statement)
    assert [entry.detail["reason"] for entry in every(app.client())] == ["Recent."]


def test_details_are_neither_shown_to_a_reader_nor_found_by_its_searches(shop):
    app = shop.start()
    run = approved(app)
    reader = caller(app, "cy", "read")
    for entries in (every(reader), reader.timeline(run).entries[::-1]):
        assert [entry.withheld for entry in entries] == [True, True, True, False]
        assert ".example" not in str(entries)
    assert reader.audit("new@b.example", limit=1) == reader.audit("absent@b.example", limit=1)
    for entitled in (caller(app, "ana", "read"), caller(app, "cy", "approve")):
        assert [e.kind for e in every(entitled, text="NEW@b.example")] == ["executed", "reviewed"]
    assert "new@b.example" in str(caller(app, "ana", "submit").timeline(run))
    with refused("forbidden"):
        caller(app, "ana", "submit").audit()
    with refused("forbidden"):
        caller(app, "cy", "submit").timeline(run)
    abroad = app.client("ana", tenant="abroad")
    assert every(abroad) == every(abroad, run=run) == []
    with refused("not_found"):
        abroad.timeline(run)


def test_it_is_searched_by_run_actor_kind_and_text_as_typed(shop):
    app = shop.start()
    first, second = approved(app), approved(app, "other@b.example", 4)
    client = app.client()
    assert {entry.run_id for entry in every(client, run=first, limit=3)} == {first.id}
    decisions = every(client, kind="Decided", limit=1)
    assert [entry.run_id for entry in decisions] == [second.id, first.id]
    for search in ({"actor": "BO"}, {"text": "ZOË"}, {"text": '"100%" by'}, {"text": "%"}):
        assert every(client, **search) == decisions
    assert every(client, text="1_0") == every(client, text="\0") == []


def test_pages_cover_a_long_audit_once_and_times_narrow_it(shop, monkeypatch):
    monkeypatch.setattr(audit_search, "TESTED_FIRST", 7)
    client = shop.start().client()
    fill(shop, 50)

    def found(**search):
        return [entry.detail["n"] for entry in every(client, **search)]

    assert found(limit=3) == found(limit=7) == list(range(49, -1, -1))
    assert found(actor="cy") == [40, 30, 20, 10, 0]
    assert len(client.audit(actor="cy").entries) == 5
    assert found(since="2001-01-02", until="2001-01-02 04:00+02:00") == [25, 24]
    oldest = client.audit(until="2001-01-01t00:30z").entries
    assert [entry.detail["n"] for entry in oldest] == [0]
    assert found(until=oldest[0].at - timedelta(seconds=1)) == []
    with refused("invalid_request", "since: write a time like"):
        client.audit(since="01/02/2001")


def test_a_search_that_runs_long_ends_its_page_and_the_next_goes_on(shop, monkeypatch):
    monkeypatch.setattr(audit_search, "TESTED_FIRST", 1)
    monkeypatch.setattr(audit_search, "_IDS_BY_RUN", 2)
    monkeypatch.setattr(audit_search, "LONGEST_STRETCH", 3)
    app = shop.start()
    runs = [approved(app, f"new{id}@b.example", id).id for id in (3, 4, 5)][::-1]
    client = app.client()
    fill(shop, 12)
    for seconds in (3, -1):
        monkeypatch.setattr(audit_pages, "LONGEST_SEARCH", seconds)
        assert len(client.audit("%").entries) == (3 if seconds > 0 else 0)
        for search in ({"text": "%"}, {"text": "phone"}, {"actor": "bo", "kind": "decided"}):
            assert [entry.run_id for entry in every(client, limit=2, **search)] == runs
        assert [entry.detail["n"] for entry in every(client, actor="cy", kind="halted")] == [10, 0]


@given(st.sampled_from(["", "=", "+", "-", "@", " =", "\t=", "\uff1d"]), st.text(max_size=8))
def test_an_export_is_inert_and_loses_nothing_of_a_detail(start, rest):
    text = f"{start}{rest}\u202e\x1b\n"
    entry = LoggedEntry(id=1, at=0, run_id=None, kind="halted", actor=text, detail={"reason": text})
    (row,) = csv.DictReader(io.StringIO(FORMATS["csv"].head[1:] + FORMATS["csv"].line(entry)))
    assert not row["actor"].lstrip().startswith(("=", "+", "-", "@", "\uff1d"))
    assert "".join(row.values()).isprintable()
    assert json.loads(row["detail"]) == entry.detail
    (line,) = FORMATS["jsonl"].line(entry).splitlines()
    assert line.isprintable()
    assert LoggedEntry.model_validate_json(line) == entry


def test_a_reader_is_not_shown_words_that_may_quote_a_row(shop):
    app = shop.start()
    ana = app.client("ana")
    ana.reject(ana.ask(actions=[call("record")]), "Her salary is 900.")
    ana.ask(actions=[call("refund", order=1, amount=0)])
    reader = caller(app, "bob", "read")
    for words in ("salary", "more than nothing"):
        assert ana.audit(text=words).entries
        assert words not in reader.audit().model_dump_json()
