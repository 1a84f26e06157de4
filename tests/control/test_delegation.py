from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso import Budget, Principal, SaysoError, Scope
from sayso_policies.delegation import narrow
from sayso_runs.control import delegations
from tests.control.support import allow_all, caller, ending, holder, refused, start
from tests.support.shop import call, set_email

NOTE = [call("record")]


def root(app, scopes=("submit", "read", "approve"), name="ana", **options):
    return holder(app, app.create_token(name, scopes, **options))


def test_a_grant_only_narrows_scopes_actions_and_expiry(shop):
    app = start(shop, allow_all)
    ana = root(app)
    first = ana.grant("bot", ["Submit"], actions=["re*"], expires="10m")
    bot = holder(app, first.token)
    assert [action.name for action in bot.catalog().actions] == ["refund", "record"]
    assert ending(bot.ask(actions=[set_email(1, "a@b.example")])) == ("failed", "unknown_action")
    assert bot.ask(actions=NOTE).state == "executed"
    with refused("forbidden", "agents:read"):
        bot.grant("wider", ["read"])
    with refused("forbidden", "may not use"):
        bot.grant("wider", ["submit"], actions=["*"])
    with refused("forbidden", "cannot be granted"):
        ana.grant("twin", ["approve"])
    with refused("forbidden", "Only a Sayso token"):
        app.client().grant("bot", ["submit"])
    second = bot.grant("helper", ["submit"], expires="30d").delegation
    assert (second.expires_at, second.actions) == (first.delegation.expires_at, ("re*",))


PATTERNS = st.text("ab*?[]!", min_size=1, max_size=5)


@given(PATTERNS, PATTERNS, st.lists(st.text("ab[]!", max_size=4), min_size=20, max_size=20))
def test_a_granted_pattern_matches_nothing_that_its_parents_does_not(held, asked, names):
    try:
        narrow(Principal(name="ana", actions=(held,)), "bot", [], [asked])
    except SaysoError:
        assert asked != held
        return
    assert all(fnmatchcase(name, held) for name in names if fnmatchcase(name, asked))


def test_a_chain_is_eight_deep_at_most_and_falls_with_any_link(shop):
    app = shop.start()
    clients, grants = [root(app)], []
    for n in range(8):
        grants.append(clients[-1].grant(f"g{n}", ["submit"]))
        clients.append(holder(app, grants[-1].token))
    with refused("forbidden", "8 grants deep"):
        clients[-1].grant("ninth", ["submit"])
    assert clients[2].revoke(grants[2].delegation).revoked
    live = {grant.id for grant in clients[0].delegations().delegations}
    assert live == {grant.delegation.id for grant in grants[:2]}
    with refused("unauthenticated"):
        holder(app, grants[-1].token)
    with refused("unauthenticated"):
        clients[5].grant("late", ["submit"])


@pytest.mark.parametrize("how", ["revoked", "expired"])
def test_a_grant_is_checked_again_at_commit(shop, how):
    app = shop.start()
    ana = root(app)
    first = ana.grant("bot", ["submit"])
    run = holder(app, holder(app, first.token).grant("helper", ["submit"]).token).ask(actions=NOTE)
    if how == "revoked":
        ana.revoke(first.delegation)
    else:
        shop.sql("UPDATE sayso.tokens SET expires_at = 1 WHERE parent_id IS NOT NULL")
    bo = app.client("bo")
    assert ending(bo.wait(bo.approve(run))) == ("cancelled", "revoked")
    assert shop.ledger() == []


def test_a_grant_cannot_take_someone_elses_name(shop):
    app = shop.start()
    run = app.client("bo").ask(actions=NOTE)
    grant = root(app, ["submit"]).grant("bo", ["submit"])
    assert grant.delegation.name == "ana/bo"
    with refused("forbidden"):
        holder(app, grant.token).get(run)


def test_a_grantee_draws_on_its_grantors_budget_and_falls_under_its_halt(shop):
    app = start(shop, allow_all, budgets=[Budget(agent="bot", runs=1, window="5000d")])
    bot = root(app, ["submit"], "bot", agent=True)
    grant = bot.grant("helper", ["submit"])
    assert bot.ask(actions=NOTE).state == "executed"
    assert ending(holder(app, grant.token).ask(actions=NOTE)) == ("failed", "over_budget")
    app.client().halt("Looping.", agent="bot")
    with refused("unauthenticated"):
        holder(app, grant.token)
    with refused("halted"):
        bot.grant("another", ["submit"])


def test_others_grants_need_a_scope_to_list_or_revoke(shop, monkeypatch):
    monkeypatch.setattr(delegations, "PAGE", 2)
    app = shop.start()
    ana, bo = root(app, ["submit"]), root(app, ["submit"], "bo")
    grants = [ana.grant(f"g{n}", ["submit"]).delegation for n in range(3)]
    first = ana.delegations()
    assert {*first.delegations, *ana.delegations(after=first.next).delegations} == set(grants)
    abroad = caller(app, "ana", *Scope, tenant="abroad")
    assert bo.delegations().delegations == abroad.delegations().delegations == ()
    with refused("forbidden"):
        bo.revoke(grants[0])
    with refused("not_found"):
        abroad.revoke(grants[0])
    assert caller(app, "cy", "revoke").revoke(grants[0]).revoked
