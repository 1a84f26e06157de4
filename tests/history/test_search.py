from datetime import timedelta
from itertools import product

import pytest

from sayso import Acting, Client, Principal, confirm
from sayso_policies import quorum
from sayso_producers.local import LocalChannel
from sayso_runs.reading import listing
from sayso_storage.record import run_search
from tests.control.support import caller, refused, start
from tests.history.support import commit, update, where
from tests.support.shop import call


def found(client, **search):
    """Page through a search two at a time, and check its count."""
    page = first = client.runs(limit=2, **search)
    runs = list(page.runs)
    while page.next:
        page = client.runs(limit=2, after=page.next, **search)
        runs += page.runs
    assert first.total == len(runs)
    return [run.id for run in runs]


@pytest.mark.parametrize("tested_first", [1, 1000])
def test_runs_are_found_by_each_filter_and_counted(shop, monkeypatch, tested_first):
    monkeypatch.setattr(run_search, "TESTED_FIRST", tested_first)
    app = shop.start()
    ana, cy = app.client("ana"), app.client("cy")
    done = commit(app, update("customer", 1, name="Luís Gonçalves"), reason="Ticket 4711")
    looked = cy.ask("Show the orders", actions=[call("find_orders", where=[])])
    parked = [ana.ask("Refund", actions=[call("refund", order=n, amount=1)]).id for n in (1, 2, 3)]
    app.client("ana", tenant="abroad").submit("Refund Luis", actions=[call("record")])
    refunds, everything = parked[::-1], [*parked[::-1], looked.id, done.id]

    assert found(ana) == found(ana, until=done.created_at.date() + timedelta(1)) == everything
    assert found(ana, q="REFUND") == found(ana, table="orders", kind="change") == refunds
    assert found(ana, q="refu", state="parked") == found(ana, decidable=True) == parked
    assert found(ana, q="luis goncalves", state="executed") == [done.id]
    for words in ("ticket 4711", done.id[-8:], done.id):
        assert found(ana, q=words) == [done.id]
    # The first refund is of his order, so its review names him.
    assert found(ana, q="gonç") == found(ana, table="customer", key=1) == [parked[0], done.id]
    assert found(ana, q="471") == found(ana, q="luis nobody") == []
    assert found(ana, person="BO") == [done.id]
    assert found(cy, mine=True) == found(ana, kind="lookup") == [looked.id]
    assert found(ana, table="ORDERS") == [*refunds, looked.id]
    assert found(ana, table="orders", key=2) == [parked[1]]
    assert found(ana, table="customer", key={"id": 1}, state="executed") == [done.id]
    assert found(ana, since=looked.created_at) == everything[:-1]
    assert found(ana, until=looked.created_at) == [done.id]
    assert found(ana, q="refund", until=looked.created_at) == []
    assert done.id in found(ana, since=done.created_at.date(), until=str(done.created_at.date()))

    ana.cancel(parked[0])
    assert found(ana, q="refund", state="parked") == parked[1:]
    app.runtime.store.retention.prune_runs(0, 10)
    assert found(ana, q="refund") == refunds[:-1]


@pytest.mark.parametrize("tested_first", [1, 1000])
def test_counting_stops_and_says_so_except_among_parked_runs(shop, monkeypatch, tested_first):
    monkeypatch.setattr(run_search, "TESTED_FIRST", tested_first)
    monkeypatch.setattr(listing, "MAX_COUNTED", 11)
    ana = shop.start().client("ana")
    words = ["oldest early"] + ["early most"] * 11 + ["most late"] * 2
    ids = [ana.ask(text, actions=[call("record")]).id for text in words][::-1]

    def counted(**search):
        page = ana.runs(limit=1, **search)
        return page.total, page.more_than

    assert counted() == counted(q="most") == counted(q="early") == (None, 11)
    assert (counted(q="early most"), counted(q="late")) == ((11, None), (2, None))
    assert counted(decidable=True) == counted(state="parked") == (14, None)
    assert counted(state="parked", q="most") == (13, None)
    assert [run.id for run in ana.runs(q="early", limit=11).runs] == ids[2:13]
    assert (found(ana, q="oldest"), found(ana, q="early late")) == (ids[-1:], [])


def test_a_search_cannot_probe_values_that_its_caller_may_not_see(shop):
    app = shop.start()
    run = commit(app, update("customer", 1, email="secret@b.example"), intent="Fix the address")
    reader, owner = caller(app, "cy", "read"), caller(app, "ana", "submit")
    auditor, stranger = caller(app, "di", "audit"), caller(app, "cy", "submit")
    assert found(reader, q="address") == [run.id]
    assert reader.runs(q="secret") == reader.runs(q="absent")
    assert found(stranger, q="address") == found(stranger, table="customer", key=1) == []
    assert found(owner, q="secret") == found(auditor, q="secret") == [run.id]
    with refused("forbidden", "agents:audit"):
        reader.runs(table="customer", key=1)


def test_the_inbox_holds_exactly_the_reviews_that_the_caller_may_decide(shop):
    def rule(step):
        by = step.arguments["note"]
        return confirm(by=[by] if by == "finance" else by, quorum=1 + (by == "anyone"))

    app = start(shop, rule)
    ids = [
        app.client("ana").ask(actions=[call("record", note=by)], conversation=conversation).id
        for by in ("anyone", "others", "requester", "finance")
        for conversation in (None, "chat")
    ]
    app.client("Bo").approve(app.client().get(ids[0]))
    runs = app.runtime.store.queries.load(ids)
    people = [
        Principal(name=name, scopes=[*scopes, "act_as"], roles=roles, is_agent=name == "bot")
        for name in ("ana", "ANA", "bo", "bot")
        for scopes, roles in (([], []), (["approve"], []), (["approve"], ["finance"]))
    ]
    for principal, requester, conversation in product(people, (None, "ana"), (None, "chat")):
        acting = {"requester": requester, "conversation": conversation}
        voter = Acting(principal=principal, **acting)
        expected = {
            id
            for id, run in runs.items()
            if quorum.may_decide(voter, run) and not (id == ids[0] and voter.name == "bo")
        }
        page = Client.over(LocalChannel(app.service, principal)).runs(decidable=True, **acting)
        assert {run.id for run in page.runs} == expected, voter


def test_a_review_with_split_votes_stays_in_the_voters_inboxes(shop):
    app = start(shop, lambda step: confirm(quorum=2))
    run = app.client("ana").ask(actions=[update("orders", [1, 2], refunded=1)])
    bo, cy = app.client("bo"), app.client("cy")
    bo.approve(run, only=["c1"])
    assert found(bo, decidable=True) == []
    cy.approve(run)
    assert found(bo, decidable=True) == found(cy, decidable=True) == [run.id]


@pytest.mark.parametrize("backend", ["embedded"])
def test_a_search_that_cannot_be_read_is_refused_by_name(site):
    ana = site.user()
    for query, status, naming in (
        ("key=5", 400, "table"),
        ("table=ordrs", 404, "'orders'"),
        ("q=%25", 400, "q:"),
        ("since=01/02/2031", 400, "since"),
        ("after=1.5_abc", 400, "after"),
    ):
        answer = ana.get(f"/v1/runs?{query}")
        assert (answer.status_code, naming in answer.json()["detail"]) == (status, True), query
    site.app.client().ask(
        "a'b & (c | !d):* \"", actions=[call("find_orders", where=where("id", 1))]
    )
    assert ana.get("/v1/runs", params={"q": "a'b & (c | !d):* \""}).json()["total"] == 1
