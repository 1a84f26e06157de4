from decimal import Decimal

import pytest

from sayso import Context, NotDelivered, SaysoError, allow
from tests.support.shop import call, eventually, record


class Post:
    """Effects that fail as they are told to, and remember each attempt."""

    def __init__(self, shop, *failures, idempotent=False):
        self.attempts, failures = [], list(failures)
        app = shop.app()
        app.policy(lambda step: allow())

        @app.effect(idempotent=idempotent)
        def pay(amount: Decimal, idempotency_key: str) -> None:
            self.attempts.append((amount, idempotency_key))
            if amount == 2 and failures:
                raise failures.pop(0)

        @app.action(preview=True)
        def pay_out(ctx: Context, fail: bool = False) -> None:
            record(ctx)
            for amount in (1, 2, 3):
                ctx.after_commit(pay, amount=Decimal(amount))
            assert not fail

        @app.action
        def unfindable(ctx: Context) -> None:
            ctx.after_commit(lambda: None)

        self.client = shop.start(app).client()

    def reaches(self, run, *states):
        eventually(lambda: tuple(e.state for e in self.client.get(run).effects) == states)
        return [amount for amount, _ in self.attempts]


def test_effects_follow_the_commit_in_order_with_their_types_and_keys(shop):
    post = Post(shop)
    run = post.client.ask(actions=[call("pay_out")])
    post.reaches(run, "done", "done", "done")
    assert post.attempts == [(Decimal(n), f"{run.id}-e{n}") for n in (1, 2, 3)]
    assert isinstance(post.attempts[0][0], Decimal)


def test_a_batch_that_fails_has_no_effects(shop):
    post = Post(shop)
    assert post.client.ask(actions=[call("pay_out", fail=True)]).effects == ()
    run = post.client.ask(actions=[call("record"), call("unfindable")])
    assert "@app.effect" in run.error.message
    assert (post.attempts, shop.ledger()) == ([], [])


@pytest.mark.parametrize(("failure", "idempotent"), [(TimeoutError, True), (NotDelivered, False)])
def test_a_safe_retry_keeps_its_key_and_replays_nothing_done(shop, failure, idempotent):
    post = Post(shop, failure(), idempotent=idempotent)
    run = post.client.ask(actions=[call("pay_out")])
    assert post.reaches(run, "done", "done", "done") == [1, 2, 2, 3]
    assert post.attempts[1] == post.attempts[2]


@pytest.mark.parametrize(
    ("outcome", "state", "paid"),
    [("done", "done", [1, 2, 3]), ("skip", "skipped", [1, 2, 3]), ("retry", "done", [1, 2, 2, 3])],
)
def test_an_uncertain_effect_blocks_the_rest_until_it_is_settled(shop, outcome, state, paid):
    post = Post(shop, TimeoutError())
    run = post.client.ask(actions=[call("pay_out")])
    assert post.reaches(run, "done", "uncertain", "pending") == [1, 2]
    with pytest.raises(SaysoError, match="is done, not uncertain"):
        post.client.settle(run, "e1", "retry", "again")
    post.client.settle(run, "e2", outcome, "checked with the bank")
    assert post.reaches(run, "done", state, "done") == paid
