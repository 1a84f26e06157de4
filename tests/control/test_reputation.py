import pytest

from sayso import allow
from sayso_policies.reputation import reputation
from tests.control.support import agent, start
from tests.support.shop import call, eventually

REFUND = [call("refund", order=1, amount=1)]


def test_confidence_grows_with_evidence_and_old_evidence_fades():
    assert dict(reputation([])) == {"score": 0.5, "confidence": 0}
    assert dict(reputation([(0, 10, 0)])) == {"score": 11 / 12, "confidence": 0.5}
    assert reputation([(30, 20, 0)]) == reputation([(0, 10, 0)])
    assert (
        reputation([(90, 5, 0), (0, 0, 5)]).score < 0.5 < reputation([(90, 0, 5), (0, 5, 0)]).score
    )


def test_approvals_raise_it_and_rejections_and_undos_lower_it(shop):
    app = shop.start()
    bot, bo = agent(app), app.client("bo")

    def becomes(good, bad):
        expected = [("bot", "refund", pytest.approx((good + 1) / (good + bad + 2), abs=0.01))]
        return eventually(
            lambda: [(r.agent, r.action, r.score) for r in bo.snapshot().reputation] == expected
        )

    run = bo.wait(bo.approve(bot.ask(actions=REFUND)))
    assert becomes(1, 0)
    bo.reject(bot.ask(actions=REFUND), "No.")
    assert becomes(1, 1)
    bo.wait(bo.approve(bo.wait(bo.undo(run))))
    assert becomes(1, 3)
    assert app.client(tenant="abroad").snapshot().reputation == ()


def test_it_loosens_nothing_unless_a_policy_reads_it(shop):
    trusting = []

    def earned(step):
        known = step.reputation
        return allow() if trusting and known.score > 0.9 and known.confidence > 0.8 else None

    app = start(shop, earned)
    bot = agent(app)
    app.runtime.store.reputations.add("default", "bot", ["refund"], 100, 0)
    assert bot.ask(actions=REFUND).state == "parked"
    trusting.append(True)
    assert bot.ask(actions=REFUND).state == "executed"
    assert bot.ask(actions=[call("record")]).state == "parked"
    assert agent(app, "new").ask(actions=REFUND).state == "parked"
    shop.sql("UPDATE sayso.reputation SET day = day - 120")
    assert bot.ask(actions=REFUND).state == "parked"
