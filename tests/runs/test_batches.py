from contextlib import suppress
from decimal import Decimal
from uuid import UUID, uuid4

import pytest
from pydantic import Field
from sqlalchemy import text

from sayso import Call, Context, Feature, Ref, Refuse, SaysoError, allow, confirm, deny
from sayso_runs.access import tokens
from tests.control.support import holder
from tests.support.shop import Entry, Gate, Order, call, eventually, record, set_email


def test_a_bad_batch_runs_nothing_and_names_the_action_and_field(shop):
    app = shop.app()
    app.policy(lambda step: allow())
    client = shop.start(app).client()
    good = call("record")
    for actions, code, words in [
        ([], "invalid_batch", "empty"),
        ([Call(id="x", name="record")] * 2, "invalid_batch", "'x' of record"),
        ([good, call("refnud")], "unknown_action", "Did you mean 'refund'?"),
        ([good, call("refund", order=1, amount="lots")], "invalid_arguments", "refund: amount"),
        ([good, call("record", colour=1)], "invalid_arguments", "record: colour"),
        ([good, call("refund", order=99, amount=1)], "row_not_found", "99"),
        ([good, call("refund", order=1, amount=0)], "refused", "more than nothing"),
        ([good, call("refund", order=1, amount=999)], "constraint_violated", "refund_within_total"),
    ]:
        run = client.ask(actions=actions)
        assert (run.state, run.error.code) == ("failed", code)
        assert words in run.error.message
    assert shop.ledger() == []


def test_input_past_a_limit_is_refused_before_it_is_stored(shop):
    client = shop.start().client()
    nested = []
    for _ in range(40):
        nested = [nested]
    for options in (
        {"intent": "x" * (64 * 1024 + 1)},
        {"actions": [call("record")] * 101},
        {"actions": [call("record", note=nested)]},
        {"actions": [call("record", note="x" * 2**20)]},
    ):
        with pytest.raises(SaysoError) as caught:
            client.submit(**options)
        assert caught.value.code == "too_large"
    assert client.runs().runs == ()


def test_a_full_backlog_refuses_its_own_tenant_only(shop):
    app = shop.start(workers=False, limits={"backlog": 3})
    for _ in range(3):
        app.client().submit("x")
    with pytest.raises(SaysoError) as caught:
        app.client().submit("x")
    assert (caught.value.code, caught.value.retry_after) == ("rate_limited", 2)
    assert app.client(tenant="other").submit("x").state == "queued"


@pytest.mark.parametrize("second", ["commit", "swallow"])
def test_nothing_is_kept_when_the_last_action_raises(shop, caplog, second):
    app = shop.app()

    @app.action
    def misbehave(ctx: Context) -> None:
        if second == "commit":
            ctx.db.commit()
        else:
            with suppress(Exception):
                ctx.db.execute(text("SELECT * FROM nowhere"))

    @app.action
    def explode(ctx: Context) -> None:
        raise ValueError("private words, Bearer abc123def456")

    client = shop.start(app).client()
    run = client.ask(actions=[call("record"), call("misbehave"), call("explode")])
    run = client.wait(client.approve(run))
    assert (run.state, run.error.stage, shop.ledger()) == ("failed", "execute", [])
    assert "private words" not in run.model_dump_json()
    if second == "commit":
        assert "explode raised ValueError" in run.error.message
        (logged,) = [entry for entry in caplog.records if getattr(entry, "run_id", "") == run.id]
        assert logged.error == "ValueError: private words, Bearer [redacted]"


def test_no_ruling_means_confirm_and_the_default_can_be_changed(shop):
    run = shop.start(default_confirm=confirm(quorum=3)).client().ask(actions=[call("record")])
    assert (run.state, run.review.quorum, shop.ledger()) == ("parked", 3, [])
    assert run.review.actions[0].previewed is False


@pytest.mark.parametrize("policy", [lambda step: 1 / 0, lambda step: True])
def test_a_policy_that_breaks_denies(shop, policy):
    app = shop.app()
    app.policy(lambda step: allow())
    app.policy(policy)
    run = shop.start(app).client().ask(actions=[call("record")])
    assert (run.state, run.error.code, shop.ledger()) == ("failed", "denied", [])


def test_a_batch_denied_on_its_arguments_is_never_rehearsed(shop):
    app, rehearsed = shop.app(), []
    app.action(lambda ctx, n: rehearsed.append(n), name="probe", preview=True)
    app.policy(lambda step: confirm() if step.changes else None)
    app.policy(lambda step: deny("too many") if step.arguments["n"] > 1 else None)
    client = shop.start(app).client()
    assert client.ask(actions=[call("probe", n=1), call("probe", n=2)]).error.code == "denied"
    assert rehearsed == []
    assert client.ask(actions=[call("probe", n=1)]).state == "parked"
    assert rehearsed == [1]


def test_few_changes_is_no_reason_to_allow_an_action_without_a_preview(shop):
    app = shop.app()
    app.policy(lambda step: allow() if len(step.changes) <= 1 else None)
    client = shop.start(app).client()
    assert client.ask(actions=[set_email(1, "new@shop.example")]).state == "executed"
    assert client.ask(actions=[call("record")]).state == "parked"


def test_the_review_shows_the_values_that_will_be_used(shop):
    app = shop.app()

    @app.action(preview=True)
    def stamp(ctx: Context, count: int, id: UUID = Field(default_factory=uuid4)) -> None:  # noqa: B008
        ctx.db.add(Entry(note=f"{count!r} {id} {ctx.uuid()} {ctx.now}"))

    client = shop.start(app).client()
    run = client.ask(actions=[call("stamp", count="3")])
    shown = run.review.actions[0].arguments
    assert client.wait(client.approve(run)).state == "executed"
    assert shop.ledger() == [run.review.changes[0].after["note"]]
    assert shown["count"] == 3
    assert shop.ledger()[0].startswith(f"3 {shown['id']}")


def test_a_changed_row_opens_a_new_review_three_times_at_most(shop):
    client = shop.start().client()
    run = client.ask(actions=[call("record"), set_email(1, "new@shop.example")])
    for n in range(4):
        assert (run.state, run.review.generation, run.review.approvals) == ("parked", n + 1, ())
        shop.sql("UPDATE customer SET email = :email WHERE id = 1", email=f"{n}@outside.example")
        run = client.wait(client.approve(run))
        if run.state == "parked":
            assert run.review.changes[0].before == {"email": f"{n}@outside.example"}
            assert "customer" in run.review.differences[0]
    assert (run.error.code, shop.ledger(), shop.email(1)) == ("stale", [], "3@outside.example")


def test_batches_that_lock_rows_in_opposite_order_both_end(shop):
    client = shop.start().client()
    runs = [
        client.ask(actions=[call("refund", order=order, amount=1) for order in orders])
        for orders in ((1, 2), (2, 1))
    ]
    ended = [client.wait(run) for run in [client.approve(run) for run in runs]]
    assert sorted(run.state for run in ended) == ["executed", "parked"]
    assert shop.sql("SELECT refunded FROM orders WHERE id < 3") == [(1,), (1,)]


@pytest.mark.parametrize(
    ("tighter", "state"), [(confirm(quorum=2), "parked"), (deny("no more"), "failed")]
)
def test_an_approval_does_not_carry_past_a_tighter_policy(shop, tighter, state):
    app, rulings = shop.app(), [confirm()]
    app.policy(lambda step: rulings[-1])
    client = shop.start(app).client()
    run = client.ask(actions=[call("record")])
    rulings.append(tighter)
    assert (client.wait(client.approve(run)).state, shop.ledger()) == (state, [])


def test_an_approval_does_not_outlive_the_approvers_token(shop):
    app = shop.start(default_confirm=confirm(quorum=2))
    client, token = app.client(), app.create_token("bo", ["approve"])
    run = client.ask(actions=[call("record")])
    with app.approver(token) as approver:
        approver.approve(run.review)
    app.runtime.store.tokens.revoke("default", [tokens.identify(token)[0]], "test", "left")
    run = client.wait(client.approve(run))
    assert (run.state, shop.ledger()) == ("parked", [])
    assert [approval.name for approval in run.review.approvals] == ["app"]


def test_a_token_revoked_between_its_approval_and_the_commit_opens_a_new_review(shop):
    app = shop.start()
    run, token = app.client().ask(actions=[call("record")]), app.create_token("bo", ["approve"])
    app.close()
    idle = shop.start(workers=False)
    holder(idle, token).approve(run)
    idle.runtime.store.tokens.revoke("default", [tokens.identify(token)[0]], "test", "left")
    run = shop.start(limits={"claim": 1}).client().wait(run, until_ended=False)
    assert (run.state, shop.ledger()) == ("parked", [])
    assert "bo no longer counts" in run.review.differences[0]


def test_the_host_is_asked_about_standing_at_commit(shop):
    fallen = set()
    app = shop.start(standing=lambda acting: acting.name not in fallen)
    run = app.client("ana").ask(actions=[call("record")])
    fallen.add("bo")
    run = app.client().wait(app.client("bo").approve(run))
    assert run.state == "parked"
    fallen.add("ana")
    run = app.client().wait(app.client("cy").approve(run))
    assert (run.error.code, shop.ledger()) == ("revoked", [])


def test_new_code_never_runs_on_an_old_approval(shop):
    def louder(ctx: Context, note: str = "noted") -> None:
        record(ctx, note.upper())

    old = shop.app()
    old.action(record, name="changed")
    old.action(record, name="removed")
    client = shop.start(old).client()
    changed, removed = (client.ask(actions=[call(name)]) for name in ("changed", "removed"))
    old.close()

    new = shop.app()
    new.action(louder, name="changed")
    client = shop.start(new).client()
    assert client.wait(client.approve(removed)).error.code == "unknown_action"
    changed = client.wait(client.approve(changed))
    assert (changed.state, shop.ledger()) == ("parked", [])
    assert "code" in changed.review.differences[0]


def test_a_feature_brings_actions_aliases_and_commands(shop):
    feature = Feature("billing")

    @feature.action(aliases=["forgive"], summary="Waive {amount} of order {order}")
    def waive(ctx: Context, order: Ref[Order], amount: Decimal) -> None:
        raise Refuse("never runs before approval")

    @feature.command
    def open_page(path: str) -> None:
        raise AssertionError("the calling app performs commands")

    app = shop.app()
    app.include(feature)
    client = shop.start(app).client()
    review = client.ask(actions=[call("forgive", order=2, amount=5)]).review
    assert (review.actions[0].name, review.actions[0].summary) == ("waive", "Waive 5 of order 2")
    assert (review.rows[0].table, review.rows[0].key) == ("orders", {"id": 2})
    run = client.ask(actions=[call("open_page", path="/orders")])
    assert (run.state, run.result.commands[0].arguments) == ("answered", {"path": "/orders"})
    with pytest.raises(SaysoError, match="has started"):
        app.include(feature)


def test_facts_stay_with_their_conversation(shop):
    app = shop.app()
    app.lookup(lambda ctx, who: ctx.facts.update(who=who), name="identify")
    app.lookup(lambda ctx: ctx.facts.get("who", "nobody"), name="who")
    client = shop.start(app).client()
    client.ask(actions=[call("identify", who="ana")], requester="a", conversation="1")
    for requester, conversation, who in (
        ("a", "1", "ana"),
        ("a", "2", "nobody"),
        ("b", "1", "nobody"),
    ):
        run = client.ask(actions=[call("who")], requester=requester, conversation=conversation)
        assert run.result.records == [who]


def test_an_observer_that_raises_or_hangs_changes_nothing(shop):
    gate, heard = Gate(), []
    app = shop.start(
        observers=[lambda event: 1 / 0, lambda event: gate()], audit_sinks=[heard.append]
    )
    client = app.client()
    assert client.wait(client.approve(client.ask(actions=[call("record")]))).state == "executed"
    eventually(lambda: len(heard) == 4)
    gate.opened.set()


def test_altering_a_table_does_not_fail_the_runs_that_follow(shop):
    app = shop.app(limits={"threads": 1})
    app.policy(lambda step: allow())
    app.action(lambda ctx: ctx.db.execute(text("SELECT * FROM ledger")).all(), name="scan")
    client = shop.start(app).client()
    for _ in range(4):  # enough for the statement to be prepared
        assert client.ask(actions=[call("scan")]).state == "executed"
    shop.sql("ALTER TABLE ledger ADD COLUMN extra integer")
    assert client.ask(actions=[call("scan")]).state == "executed"
