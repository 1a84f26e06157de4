"""Real processes, killed or frozen at each boundary between SQL, Redis and COMMIT."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso_core.failpoints import Failpoint
from tests.faults.app import LIMITS, equip
from tests.faults.support import on_a_fleet, stored
from tests.faults.victims import assert_killed
from tests.support.shop import call, eventually

pytestmark = on_a_fleet

BEFORE_REVIEW = [
    Failpoint.AFTER_TAKE,
    Failpoint.AFTER_CLAIM,
    Failpoint.BEFORE_SAVE,
    Failpoint.AFTER_SAVE,
]
AFTER_REVIEW = [
    Failpoint.AFTER_ANSWERS_READ,
    Failpoint.BEFORE_SAVE,
    Failpoint.AFTER_SAVE,
    Failpoint.BEFORE_ACKNOWLEDGE,
    Failpoint.AFTER_LEASE,
    Failpoint.BEFORE_COMMIT,
    Failpoint.AFTER_COMMIT,
]
IN_AN_EFFECT = {Failpoint.BEFORE_EFFECT: ("retry", 0), Failpoint.AFTER_EFFECT: ("done", 1)}
IN_A_CALLER = [Failpoint.AFTER_INSERT, Failpoint.AFTER_HALT]


class Office:
    """A caller with no workers of its own, and one run that writes a line and sends a mail."""

    def __init__(self, shop, victims):
        self.shop, self.mail = shop, victims.folder / "mail"
        self.mail.touch()
        self.app = shop.start(equip(shop.app(LIMITS)), workers=False)
        self.client = self.app.client()
        self.batch = [call("notify", folder=str(victims.folder))]

    def rescue(self):
        self.shop.start(equip(self.shop.app(LIMITS)))

    def approve_from_the_stream(self):
        with self.app.approver(self.app.create_token("bo", ["approve"])) as approver:
            approver.approve(next(approver.reviews(60)))

    def mails(self):
        return self.mail.read_text().count("sent")

    def effect_becomes(self, run, state):
        eventually(lambda: [effect.state for effect in self.client.get(run).effects] == [state])

    def assert_done_once(self, run):
        self.effect_becomes(run, "done")
        assert (self.shop.ledger(), self.mails()) == (["notified"], 1)
        assert self.shop.sql("SELECT count(*) FROM sayso.audit WHERE kind = 'executed'") == [(1,)]


@pytest.fixture
def office(shop, victims):
    return Office(shop, victims)


def test_every_failpoint_has_a_crash_here(backend):
    assert {*BEFORE_REVIEW, *AFTER_REVIEW, *IN_AN_EFFECT, *IN_A_CALLER} == set(Failpoint)


@pytest.mark.parametrize("failpoint", BEFORE_REVIEW)
def test_a_worker_killed_before_the_review_loses_nothing(office, victims, failpoint):
    victims.arm(failpoint)
    run = office.client.submit(actions=office.batch)
    assert_killed(victims.start())
    office.rescue()
    office.approve_from_the_stream()
    office.assert_done_once(run)


@pytest.mark.parametrize("failpoint", AFTER_REVIEW)
def test_a_worker_killed_after_the_review_commits_once(office, victims, failpoint):
    worker = victims.start()
    run = office.client.ask(actions=office.batch)
    eventually(lambda: office.app.runtime.transport.client.xlen("sayso:reviews:default"))
    victims.arm(failpoint)
    with ThreadPoolExecutor(1) as thread:
        answered = thread.submit(office.approve_from_the_stream)
        assert_killed(worker)
        if failpoint in (Failpoint.BEFORE_COMMIT, Failpoint.AFTER_COMMIT):
            assert len(office.shop.ledger()) == (failpoint is Failpoint.AFTER_COMMIT)
        office.rescue()
        answered.result()
    if failpoint is Failpoint.BEFORE_ACKNOWLEDGE:  # the run went on meanwhile, as far as its effect
        ends = ("done", "uncertain")
        (effect,) = eventually(
            lambda: [e for e in office.client.get(run).effects if e.state in ends]
        )
        if effect.state == "uncertain":
            office.client.settle(run, "e1", "done" if office.mails() else "retry", "I looked.")
    office.assert_done_once(run)
    eventually(lambda: not office.app.runtime.transport.client.xlen("sayso:decisions"))


@pytest.mark.parametrize("failpoint", IN_AN_EFFECT)
def test_an_effect_whose_worker_dies_is_uncertain_until_settled(office, victims, failpoint):
    victims.arm(failpoint)
    worker = victims.start()
    run = office.client.approve(office.client.ask(actions=office.batch))
    assert_killed(worker)
    office.rescue()
    office.effect_becomes(run, "uncertain")
    outcome, sent = IN_AN_EFFECT[failpoint]
    assert office.mails() == sent
    office.client.settle(run, "e1", outcome, "I looked.")
    office.assert_done_once(run)


def test_an_idempotent_effect_whose_worker_dies_is_sent_again_with_its_key(office, victims):
    victims.arm(Failpoint.AFTER_EFFECT)
    worker = victims.start()
    batch = [call("notify", folder=str(victims.folder), keyed=True)]
    run = office.client.approve(office.client.ask(actions=batch))
    assert_killed(worker)
    office.rescue()
    office.effect_becomes(run, "done")
    assert office.mail.read_text().split() == [f"{run.id}-e1"] * 2


def test_a_caller_killed_between_sql_and_redis_has_started_its_run_once(office, victims):
    request = {"actions": office.batch, "key": "ticket-7"}
    victims.arm(Failpoint.AFTER_INSERT)
    assert_killed(victims.start(("submit", request)))
    [first] = office.client.runs().runs
    office.rescue()
    office.approve_from_the_stream()
    assert office.client.submit(**request).id == first.id
    office.assert_done_once(first)


def test_a_halt_whose_caller_is_killed_before_the_cleanup_holds(office, victims):
    run = office.client.submit(actions=[call("linger")])
    victims.arm(Failpoint.AFTER_HALT)
    assert_killed(victims.start(("halt", {"reason": "Stop."})))
    office.rescue()
    assert (office.client.wait(run).error.code, office.shop.ledger()) == ("halted", [])


@pytest.mark.parametrize("failpoint", [Failpoint.AFTER_CLAIM, Failpoint.AFTER_LEASE])
def test_a_worker_frozen_past_its_lease_and_then_resumed_commits_nothing(
    shop, office, victims, failpoint
):
    victims.arm(failpoint, signal.SIGSTOP)
    frozen = victims.start()
    run = office.client.submit(actions=[call("linger", note="first")])
    eventually(lambda: victims.has_sprung(failpoint))
    rescuer = shop.start(equip(shop.app(LIMITS)))
    assert office.client.wait(run).state == "executed"
    rescuer.close()
    os.kill(frozen.pid, signal.SIGCONT)
    later = office.client.ask(actions=[call("linger", note="second")])
    assert (later.state, shop.ledger()) == ("executed", ["first", "second"])
    assert stored(shop, run, "state") == ("executed",)


def test_a_run_that_kills_every_worker_fails_alone(office, victims):
    batches = [[call("linger", note=str(n))] for n in range(3)]
    runs = [office.client.submit(actions=batch) for batch in ([call("poison")], *batches)]
    worker = victims.start()

    def all_ended():
        nonlocal worker
        if not worker.is_alive():
            worker = victims.start()
        return all(office.client.get(run).ended for run in runs)

    eventually(all_ended, 100)
    assert office.client.get(runs[0]).error.code == "worker_lost"
    assert sorted(office.shop.ledger()) == ["0", "1", "2"]
