"""Write access to Redis is not authority."""

import json

import pytest
from redis import Redis

from sayso import Approver, Review, SaysoError, confirm
from sayso_core import failpoints
from sayso_core.access.signing import Answer, Token
from sayso_core.failpoints import Failpoint
from sayso_core.review.reviews import Decision
from sayso_runs.control.health import readings
from tests.support.shop import Gate, call, eventually, set_email


def answer(token, run, id="one", **said):
    decision = Decision(verdict="approve", digest=run.review.digest, reason="ok", **said)
    return (
        Answer(id=id, token_id=token.id, run_id=run.id, decision=decision)
        .model_dump_json()
        .encode()
    )


def post(app, **fields):
    """Add an entry to the stream, and wait until a worker has finished with it."""
    redis = app.runtime.transport.client
    redis.xadd("sayso:decisions", fields)
    eventually(lambda: redis.xlen("sayso:decisions") == 0)


def test_only_an_answer_signed_whole_by_a_valid_token_counts(shop):
    app = shop.start()
    run, other = (app.client().ask(actions=[call("record")]) for _ in range(2))
    token, stranger = Token.parse(app.create_token("bo", ["approve"])), Token.generate("default")
    data = answer(token, run)
    forgeries = [
        {"junk": "1"},
        {"answer": b"\xff{"},
        {"answer": data},
        {"answer": data, "signature": stranger.sign(data)},
        {"answer": answer(stranger, run), "signature": stranger.sign(answer(stranger, run))},
        {"answer": answer(token, other), "signature": token.sign(data)},
    ]
    for fields in forgeries:
        post(app, **fields)
    assert [app.client().get(each).state for each in (run, other)] == ["parked", "parked"]
    eventually(lambda: readings(app.runtime).get("sayso_dropped_total|answer") == len(forgeries))
    post(app, answer=data, signature=token.sign(data))
    assert app.client().wait(run).state == "executed"


def test_a_token_of_another_tenant_or_without_the_scope_cannot_answer(shop):
    app = shop.start()
    run = app.client().ask(actions=[call("record")])
    for token, code in (
        (app.create_token("bo", ["approve"], tenant="other"), "not_found"),
        (app.create_token("cy", ["read", "submit"]), "forbidden"),
    ):
        with app.approver(token) as approver, pytest.raises(SaysoError) as caught:
            approver.approve(run.review)
        assert caught.value.code == code


def test_an_altered_review_cannot_be_approved(shop):
    app = shop.start()
    run = app.client().ask(actions=[set_email(1, "evil@shop.example")])
    altered = run.review.model_dump_json().replace("evil@", "kind@")
    assert Review.model_validate_json(altered).digest == run.review.digest
    app.runtime.transport.client.xadd("sayso:reviews:default", {"review": "not a review"})
    app.runtime.transport.client.xadd("sayso:reviews:default", {"review": altered})
    with app.approver(app.create_token("bo", ["approve"])) as approver:
        shown = next(r for r in approver.reviews(30) if "kind@" in r.changes[0].after["email"])
        with pytest.raises(SaysoError, match="not the run's present review"):
            approver.approve(shown)
    assert shop.email(1) == "c1@shop.example"


def test_a_replayed_answer_does_not_undo_a_change_of_mind(shop):
    app = shop.start(default_confirm=confirm(quorum=2))
    run = app.client().ask(actions=[call("record"), call("record")])
    token = Token.parse(app.create_token("bo", ["approve"]))
    whole, part = answer(token, run), answer(token, run, id="two", only=["a1"])
    for data in (whole, part, whole):
        post(app, answer=data, signature=token.sign(data))
    assert [approval.only for approval in app.client().get(run).review.approvals] == [("a1",)]


def test_an_answer_that_comes_before_the_review_is_listed_counts(shop):
    app, gate = shop.start(), Gate()
    failpoints.armed[Failpoint.AFTER_SAVE] = gate
    run = app.client().submit(actions=[call("record")])
    gate.wait()
    failpoints.armed.clear()
    with app.approver(app.create_token("bo", ["approve"])) as approver:
        approver.approve(app.client().get(run).review)
        gate.opened.set()
        assert app.client().wait(run).state == "executed"
        eventually(lambda: not list(approver.reviews(timeout=0)))


def test_an_answer_counts_only_for_a_valid_token_and_a_run_that_exists(shop):
    app = shop.start()
    run = app.client().ask(actions=[call("record")])
    token = app.create_token("bo", ["approve"])
    with app.approver(token) as approver:
        with pytest.raises(SaysoError, match="no such run"):
            approver.reject(run.review.model_copy(update={"run_id": "missing"}), "No.")
        app.runtime.store.tokens.revoke("default", [Token.parse(token).id], "test", "left")
        with pytest.raises(SaysoError, match="not signed by a valid token"):
            approver.reject(run.review, "No.")
    assert app.client().get(run).state == "parked"


def test_an_answer_to_a_run_that_cannot_be_read_is_refused_and_not_left_pending(shop):
    app = shop.start()
    run = app.client().ask(actions=[call("record")])
    shop.sql("UPDATE sayso.runs SET work = '[]'")
    approver = app.approver(app.create_token("bo", ["approve"]))
    with approver, pytest.raises(SaysoError, match="raised ValidationError"):
        approver.approve(run.review)


@pytest.mark.parametrize("backend", ["fleet"])
def test_an_approver_reads_on_a_client_of_the_apps_own(shop):
    app = shop.start()
    run = app.client().ask(actions=[call("record")])
    token = app.create_token("bo", ["approve"])
    with Redis.from_url(shop.redis_url, protocol=3) as client, Approver(client, token) as approver:
        approver.approve(next(approver.reviews(timeout=30)))
    assert app.client().wait(run).state == "executed"


def test_a_forged_message_starts_nothing_and_strands_nothing(shop):
    app = shop.start()
    broker = app.runtime.transport.broker
    parked = app.client().ask(actions=[call("record", note="unapproved")])
    broker.send({("execute", "forged"): [parked.id, "nosuchrun"]})
    for junk in (b"\xff", b"[]", json.dumps({"args": ["execute", [{"id": 1}]]})):
        broker.client.hset("sayso:execute.msgs", repr(junk), junk)
        broker.client.rpush("sayso:execute", repr(junk))
    broker.send({("execute", "wake"): ["nosuchrun"]})
    eventually(lambda: readings(app.runtime).get("sayso_dropped_total|message") == 3)
    run = app.client().approve(app.client().ask(actions=[call("record")]))
    assert app.client().wait(run).state == "executed"
    assert (app.client().get(parked).state, shop.ledger()) == ("parked", ["noted"])


def test_an_approver_sends_again_when_redis_lost_its_answer(shop):
    app = shop.start()
    run = app.client().ask(actions=[call("record")])

    def lose_it():
        failpoints.armed.clear()
        app.runtime.transport.client.flushall()
        raise RuntimeError("the worker never stored it")

    failpoints.armed[Failpoint.AFTER_ANSWERS_READ] = lose_it
    with app.approver(app.create_token("bo", ["approve"])) as approver:
        approver.approve(run.review)
    assert app.client().wait(run).state == "executed"
