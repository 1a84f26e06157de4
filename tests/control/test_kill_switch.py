import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso import Acting, SaysoError
from sayso_core import failpoints, inputs
from sayso_core.failpoints import Failpoint
from sayso_runs.control import kill_switch
from tests.control.support import agent, allow_all, caller, ending, holder, refused, start
from tests.support.shop import Gate, call, eventually

NOTE = [call("record")]


class Jobs:
    def __init__(self, on_clean_up=lambda: None):
        self.live, self.on_clean_up = ["one", "two"], on_clean_up

    def list(self, tenant, agent):
        return self.live

    def clean_up(self, tenant, agent):
        self.on_clean_up()
        stopped, self.live = self.live, []
        return len(stopped)


def crash():
    raise RuntimeError("password=hunter22")


def test_a_halt_that_dies_before_its_cleanup_holds_and_restore_revives_nothing(shop):
    app = shop.start()
    client = app.client()
    parked = client.ask(actions=NOTE)
    grant = holder(app, app.create_token("ana", ["submit"])).grant("bot", ["submit"])
    failpoints.armed[Failpoint.AFTER_HALT] = crash
    with pytest.raises(RuntimeError):
        client.halt("Drill.")
    with refused("halted"):
        client.submit(actions=NOTE)
    with refused("halted"):
        client.approve(parked)
    assert client.restore("Over.").halts == ()
    assert ending(client.get(parked)) == ("cancelled", "halted")
    with refused("unauthenticated"):
        holder(app, grant.token)
    client.wait(client.approve(client.ask(actions=[call("record", note="after")])))
    assert shop.ledger() == ["after"]


def test_each_source_is_reported_whether_it_works_raises_or_hangs(shop, monkeypatch):
    monkeypatch.setattr(kill_switch, "_SOURCE_DEADLINE", 4)
    app, gate = shop.app(), Gate()
    for name, source in {"good": Jobs(), "bad": Jobs(crash), "slow": Jobs(gate)}.items():
        app.source(name, source)
    client = shop.start(app).client()
    parked = client.ask(actions=NOTE)
    listed = {source.name: source.items for source in client.inventory().sources}
    assert (listed["good"], listed["runs"]) == (("one", "two"), (parked.id,))
    halted = client.halt("Drill.")
    gate.opened.set()
    reports = {source.name: source for source in halted.sources}
    assert (reports["good"].count, reports["good"].error) == (2, None)
    assert "RuntimeError" in reports["bad"].error
    assert "still going" in reports["slow"].error
    assert "hunter22" not in halted.model_dump_json()
    eventually(lambda: ending(client.get(parked)) == ("cancelled", "halted"))


def test_a_halt_covers_one_agent_or_one_tenant_and_no_other(shop):
    app = shop.start()
    operator, bot, other = app.client(), agent(app), agent(app, "bot2")
    abroad = agent(app, tenant="abroad")
    runs = {client: client.ask(actions=NOTE) for client in (bot, other, abroad)}

    def states():
        return [client.get(run).state for client, run in runs.items()]

    operator.halt("Looping.", agent="bot")
    assert states() == ["cancelled", "parked", "parked"]
    operator.halt("Everything.")
    assert states() == ["cancelled", "cancelled", "parked"]
    assert [halt.agent for halt in operator.restore("Over.").halts] == ["bot"]
    assert other.ask(actions=NOTE).state == "parked"
    with refused("halted"):
        bot.submit(actions=NOTE)


def test_halting_and_restoring_are_separate_powers(shop):
    app = shop.start()
    with refused("forbidden", "revoke"):
        caller(app, "ana", "restore").halt("No.")
    caller(app, "ana", "revoke").halt("Yes.")
    with refused("forbidden", "restore"):
        caller(app, "ana", "revoke").restore("No.")


def test_nothing_commits_after_halt_returns_under_load(shop):
    client = start(shop, allow_all).client()
    # With no cleanup to cancel runs, the switch alone must stop them.
    at_halt, stop = [], threading.Event()

    def count_and_die():
        at_halt.append(len(shop.ledger()))
        crash()

    def flood():
        runs = []
        while not stop.is_set() and len(runs) < 400:
            try:
                runs.append(client.submit(actions=NOTE))
            except SaysoError as error:
                assert error.code == "halted"
                break
        return runs

    failpoints.armed[Failpoint.AFTER_HALT] = count_and_die
    with ThreadPoolExecutor(6) as pool:
        floods = [pool.submit(flood) for _ in range(6)]
        try:
            eventually(lambda: len(shop.ledger()) >= 20)
            with pytest.raises(RuntimeError):
                client.halt("Now.")
        finally:
            stop.set()
    endings = [ending(client.wait(run)) for done in floods for run in done.result()]
    assert set(endings) <= {("executed", None), ("cancelled", "halted")}
    assert endings.count(("executed", None)) == len(shop.ledger()) == at_halt[0]


def test_halt_waits_for_a_commit_that_has_passed_its_last_check(shop):
    client, gate = start(shop, allow_all).client(), Gate()
    failpoints.armed[Failpoint.BEFORE_COMMIT] = gate
    seen = []
    failpoints.armed[Failpoint.AFTER_HALT] = lambda: seen.append(shop.ledger())
    client.submit(actions=NOTE)
    gate.wait()
    with ThreadPoolExecutor(1) as pool:
        halting = pool.submit(client.halt, "Now.")
        if shop.engine.name == "postgresql":
            eventually(lambda: seen or shop.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
        gate.opened.set()
        halting.result()
    assert seen == [["noted"]]


def test_a_name_that_nobody_has_is_refused_unless_forced(shop):
    app = shop.start()
    operator, bot = app.client(), agent(app, "support-bot")
    with refused("not_found", "Did you mean 'support-bot'"):
        operator.halt("Looping.", agent="Support-Bot")
    assert operator.inventory().halts == ()
    assert bot.ask(actions=NOTE).state == "parked"
    operator.halt("Before it starts.", agent="newcomer", force=True)
    with refused("halted"):
        agent(app, "newcomer").submit(actions=NOTE)


def test_restoring_what_is_not_halted_says_what_is(shop):
    app = shop.start()
    operator, _ = app.client(), agent(app)
    operator.halt("Looping.", agent="bot")
    for name in ("Bot", None):
        with refused("conflict", "Halted now: 'bot'"):
            operator.restore("Over.", agent=name)


@pytest.mark.parametrize("name", ["ana", "backend"])
def test_a_halt_covers_a_person_and_an_app_that_acts_for_one(shop, name):
    app = shop.start()
    backend, other = app.client("backend"), app.client("bo")
    hers, his = backend.ask(actions=NOTE, requester="ana"), other.ask(actions=NOTE)
    other.halt("Stop.", agent=name)
    assert [other.get(run).state for run in (hers, his)] == ["cancelled", "parked"]
    with refused("halted"):
        backend.submit(actions=NOTE, requester="ana")


def test_a_halt_does_not_queue_behind_slow_inventories(shop):
    app, gate = shop.app(), Gate()
    slow = Jobs()
    slow.list = lambda tenant, agent: gate() or []
    app.source("slow", slow)
    client = shop.start(app).client()
    operator = Acting(principal=client.me())
    listings = [app.service.inventory(operator, inputs.InventoryQuery()) for _ in range(40)]
    gate.wait()
    try:
        assert client.halt("Now.").halts
        assert not any(listing.done() for listing in listings)
    finally:
        gate.opened.set()
