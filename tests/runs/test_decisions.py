from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso import Acting, Principal, SaysoError, allow, confirm, deny
from sayso_core.inputs import RunQuery
from sayso_core.review.reviews import Decision
from tests.support.shop import call, set_email


def ruled(shop, ruling, **options):
    app = shop.app(**options)
    app.policy(lambda step: ruling)
    return shop.start(app)


def refusal(act, *arguments, **options):
    with pytest.raises(SaysoError) as caught:
        act(*arguments, **options)
    return caught.value.code


def rename(ids, name):
    where = [{"column": "id", "op": "in", "value": ids}]
    return call("update_customer", where=where, set={"name": name})


def renamed(shop, name):
    return [id for (id,) in shop.sql("SELECT id FROM customer WHERE name = :n ORDER BY id", n=name)]


def test_a_quorum_counts_names_not_answers(shop):
    app = ruled(shop, confirm(quorum=2))
    run = app.client().ask(actions=[call("record")])
    for name in ("bo", "bo", "BO"):
        assert app.client(name).approve(run).state == "parked"
    assert len(app.client().get(run).review.approvals) == 1
    assert app.client("bo").runs(decidable=True).runs == ()
    assert app.client("cy").wait(app.client("cy").approve(run)).state == "executed"


def test_others_excludes_the_requester_and_the_backend_that_asked_for_them(shop):
    app = ruled(shop, confirm(by="others"))
    run = app.client("backend").ask(actions=[call("record")], requester="ana")
    assert refusal(app.client("ana").approve, run) == "forbidden"
    assert refusal(app.client("backend").approve, run) == "forbidden"
    assert refusal(app.client("backend").approve, run, requester="bo") == "forbidden"
    assert app.client("bo").approve(run).state == "approved"


def test_the_requester_confirms_only_in_the_same_conversation(shop):
    app = ruled(shop, confirm(by="requester"))
    backend = app.client("backend")
    run = backend.ask(actions=[call("record")], requester="ana", conversation="chat-1")
    assert refusal(app.client("bo").approve, run) == "forbidden"
    assert refusal(backend.approve, run, requester="bo", conversation="chat-1") == "forbidden"
    assert refusal(backend.approve, run, requester="ana", conversation="chat-2") == "forbidden"
    assert refusal(backend.approve, run, requester="ana") == "forbidden"
    assert backend.approve(run, requester="ana", conversation="chat-1").state == "approved"


def test_every_confirm_must_be_met_and_the_earliest_expiry_holds(shop):
    app = shop.app()
    app.policy(lambda step: confirm(by=["finance"], expires="4h"))
    app.policy(lambda step: confirm(by=["legal"], expires="1h"))
    app.policy(lambda step: allow())
    run = shop.start(app).client().ask(actions=[call("record")])
    assert (run.review.expires_at - run.created_at).total_seconds() == pytest.approx(3600, abs=60)
    assert refusal(app.client("al").approve, run) == "forbidden"
    assert app.client("fi", roles=["finance"]).approve(run).state == "parked"
    assert app.client("le", roles=["legal"]).approve(run).state == "approved"


def test_an_agent_never_approves(shop):
    app = shop.start()
    run = app.client().ask(actions=[call("record")])
    with app.approver(app.create_token("bot", ["approve"], agent=True)) as approver:
        assert refusal(approver.approve, run.review) == "forbidden"


def test_approve_and_reject_together_have_one_winner(shop, backend):
    app = shop.start()
    other = shop.start(workers=False) if backend == "fleet" else app

    def attempt(act, run):
        try:
            return act(run, "because").state
        except SaysoError as error:
            return error.code

    approved = 0
    with ThreadPoolExecutor(2) as threads:
        for _ in range(10):
            run = app.client().ask(actions=[call("record")])
            acts = [app.client("bo").approve, other.client("cy").reject]
            outcomes = list(threads.map(attempt, acts, [run, run]))
            assert outcomes in (["approved", "settled"], ["settled", "cancelled"])
            approved += app.client().wait(run).state == "executed"
            assert len(shop.ledger()) == approved


def test_a_digest_answers_only_its_own_review(shop):
    client = shop.start().client()
    first, second = (client.ask(actions=[call("record")]) for _ in range(2))
    decision = Decision(verdict="approve", digest=first.review.digest, reason="ok")
    assert refusal(client.decide, second, decision) == "wrong_digest"
    client.approve(first, edit={"a1": {"note": "noted"}})
    assert client.wait(first).review.generation == 2
    assert refusal(client.decide, first, decision) == "wrong_digest"


def test_an_expired_review_cancels_and_can_be_retried(shop):
    app = shop.app()
    expiries = iter([0.01])
    app.policy(lambda step: confirm(expires=next(expiries, 600)))
    client = shop.start(app).client()
    run = client.wait(client.submit(actions=[call("record")]), until_ended=True)
    assert (run.state, run.error.code) == ("cancelled", "expired")
    assert refusal(client.approve, run) == "settled"
    again = client.wait(client.retry(run))
    assert refusal(client.retry, again) == "conflict"
    assert client.wait(client.approve(again)).state == "executed"
    assert shop.ledger() == ["noted"]


def test_a_late_answer_does_not_count_even_before_a_sweeper_notices(shop):
    client = ruled(shop, confirm(expires=0.001), limits={"sweep": 600}).client()
    run = client.ask(actions=[call("record")])
    assert refusal(client.approve, run) == "settled"


def test_only_commits_the_chosen_changes_and_drops_the_rest(shop):
    client = shop.start().client()
    run = client.ask(actions=[rename([1, 2, 3], "X"), call("record")])
    assert refusal(client.approve, run, only=["c9"]) == "invalid_request"
    run = client.wait(client.approve(run, only=["c3", "c1"]))
    assert (run.state, renamed(shop, "X"), shop.ledger()) == ("executed", [1, 3], [])


def test_a_cascade_goes_with_its_cause(shop):
    client = shop.start().client()
    where = [{"column": "id", "op": "in", "value": [1, 2]}]
    run = client.ask(actions=[call("delete_customer", where=where)])
    cascade = next(change for change in run.review.changes if change.cause)
    assert refusal(client.approve, run, only=[cascade.id]) == "invalid_request"
    assert client.wait(client.approve(run, only=[cascade.cause])).state == "executed"
    assert (
        shop.sql("SELECT count(*) FROM orders")
        == shop.sql("SELECT count(*) FROM customer")
        == [(4,)]
    )


def test_approvers_who_choose_different_subsets_have_not_agreed(shop):
    app = ruled(shop, confirm(quorum=2))
    run = app.client().ask(actions=[rename([1, 2], "X")])
    app.client("bo").approve(run, only=["c1"])
    assert app.client("cy").approve(run, only=["c2"]).state == "parked"
    assert app.client("di").approve(run).state == "parked"
    app.client().wait(app.client("cy").approve(run, only=["c1"]))
    assert renamed(shop, "X") == [1]


def test_policy_rules_on_the_subset(shop):
    app = shop.app()
    app.policy(lambda step: deny("they go in pairs") if len(step.changes) % 2 else None)
    client = shop.start(app).client()
    run = client.wait(client.approve(client.ask(actions=[rename([1, 2], "X")]), only=["c1"]))
    assert (run.error.code, renamed(shop, "X")) == ("denied", [])


def test_an_edit_is_ruled_on_afresh_and_makes_the_editor_a_requester(shop):
    app = shop.app()
    app.policy(lambda step: confirm(by="others", quorum=2 if step.arguments["amount"] < 50 else 3))
    run = shop.start(app).client().ask(actions=[call("refund", order=1, amount=10)])
    app.client("cy").approve(run)
    bo = app.client("bo")
    assert refusal(bo.approve, run, edit={"a1": {"order": 1}}) == "invalid_arguments"
    assert refusal(bo.approve, run, edit={"a7": {}}) == "invalid_request"
    run = bo.wait(bo.approve(run, edit={"a1": {"order": 1, "amount": 60}}))
    assert (run.review.quorum, run.review.approvals) == (3, ())
    assert run.review.differences == ("bo edited the request.",)
    assert float(run.review.changes[0].after["refunded"]) == 60
    assert refusal(bo.approve, run) == "forbidden"


def test_an_edit_that_policy_would_allow_is_still_reviewed(shop):
    app = shop.app()
    app.policy(lambda step: allow() if step.arguments["note"] == "small" else None)
    client = shop.start(app).client()
    run = client.approve(client.ask(actions=[call("record")]), edit={"a1": {"note": "small"}})
    assert client.wait(run).state == "parked"


def test_an_edit_keeps_the_secrets_that_the_editor_could_not_see(shop):
    client = shop.start().client()
    values = {"name": "N", "email": "n@shop.example", "password": "hunter2!"}
    run = client.ask(actions=[call("create_customer", values=values)])
    shown = run.review.actions[0].arguments["values"]
    run = client.wait(client.approve(run, edit={"a1": {"values": shown | {"name": "M"}}}))
    client.wait(client.approve(run))
    assert shop.sql("SELECT password FROM customer WHERE name = 'M'") == [("hunter2!",)]


def test_undo_is_a_new_run_with_a_review_no_weaker_than_the_first(shop):
    app = shop.app()
    app.policy(lambda step: confirm(quorum=2) if step.name == "update_customer" else allow())
    client = shop.start(app).client()
    run = client.ask(actions=[set_email(1, "new@shop.example")])
    assert refusal(client.undo, run) == "cannot_undo"
    app.client("bo").approve(run)
    client.wait(client.approve(run))
    undo = client.wait(client.undo(run))
    assert (undo.review.quorum, undo.review.changes[0].after) == (2, {"email": "c1@shop.example"})
    app.client("bo").approve(undo)
    assert client.wait(client.approve(undo)).state == "executed"
    assert shop.email(1) == "c1@shop.example"
    assert refusal(client.undo, run) == "cannot_undo"
    assert refusal(client.undo, client.ask(actions=[call("record")])) == "cannot_undo"
    assert client.ask(actions=[call("undo", run=run.id)]).error.code == "unknown_action"


def test_what_a_caller_sees_depends_on_whose_run_it_is(shop):
    app = shop.start()
    run = app.client("ana").ask(actions=[set_email(1, "new@shop.example")])

    def seen_by(name, *scopes, tenant="default"):
        acting = Acting(principal=Principal(name=name, scopes=scopes, tenant=tenant))
        return app.service.get(acting, run.id, RunQuery()).result().model_dump_json()

    assert "new@shop.example" in seen_by("ana")
    assert "new@shop.example" in seen_by("bo", "approve")
    assert "shop.example" not in seen_by("bo", "read")
    assert refusal(seen_by, "bo", "submit") == "forbidden"
    assert refusal(seen_by, "ana", "approve", tenant="other") == "not_found"
    assert refusal(app.client().get, run, requester="bo") == "forbidden"


def test_pages_hold_every_run_once(shop):
    client = shop.start().client()
    ids = [client.ask(actions=[call("record")]).id for _ in range(7)]
    client.cancel(ids[3])
    for state, expected in ((None, ids[::-1]), ("parked", ids[:3] + ids[4:])):
        pages = [client.runs(state, limit=3)]
        while pages[-1].next:
            pages.append(client.runs(state, limit=3, after=pages[-1].next))
        assert [run.id for page in pages for run in page.runs] == expected
    assert refusal(client.runs, "parked", after="nonsense") == "invalid_request"


def test_an_action_id_is_never_also_a_change_id(shop):
    client = shop.start().client()
    run = client.ask(actions=[rename([1, 2], "Kim").model_copy(update={"id": "c1"})])
    client.wait(client.approve(run, only=[run.review.changes[0].id]))
    assert renamed(shop, "Kim") == [1]


def test_a_subset_that_needs_the_rest_gets_a_new_review(shop):
    client = shop.start().client()
    run = client.ask(actions=[set_email(1, "new@shop.example"), set_email(2, "c1@shop.example")])
    again = client.wait(client.approve(run, only=["a2"]))
    assert "cannot commit alone" in again.review.differences[0]
    assert client.wait(client.approve(again)).state == "executed"


def test_a_run_whose_only_row_has_gone_says_so(shop):
    client = shop.start().client()
    run = client.ask(actions=[rename([1], "Kim")])
    shop.sql("DELETE FROM customer WHERE id = 1")
    error = client.wait(client.approve(run)).error
    assert error.code == "row_not_found"
    assert "customer 1 is no longer there" in error.message


def test_an_expired_review_can_be_retried_before_the_sweeper_comes(shop):
    app = ruled(shop, confirm(expires=0.001), limits={"sweep": 3600})
    client = app.client()
    run = client.ask(actions=[call("record")])
    assert refusal(client.approve, run) == "settled"
    assert client.retry(run, reason="again").id != run.id
    assert client.get(run).error.code == "expired"


def test_true_is_not_the_key_of_a_row(shop):
    run = shop.start().client().ask(actions=[call("refund", order=True, amount=1)])
    assert run.error.code == "invalid_arguments"
