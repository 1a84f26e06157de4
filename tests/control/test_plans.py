from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import text

from sayso import Budget, Context, Reply, Usage, allow, confirm, deny
from tests.control.support import allow_all, caller, ending, refused, start
from tests.support.shop import Entry, Script, call, set_email

EMAIL = [set_email(5, "a@b.example")]


def test_a_plan_shows_each_ruling_and_leaves_no_run_or_review(shop):
    def policy(step):
        rulings = {"refund": deny("No refunds today."), "record": allow()}
        return rulings.get(step.name, confirm(quorum=2, reason="It is an address."))

    app = start(shop, policy)
    client = app.client()
    plan = client.plan(actions=[call("refund", order=1, amount=5), call("record"), *EMAIL])
    assert [action.ruling for action in plan.actions] == ["deny", "allow", "confirm"]
    assert "No refunds today." in plan.actions[0].reason
    assert (plan.verdict, plan.requirements[0].quorum) == ("deny", 2)
    assert plan.id == plan.named().id
    assert client.get_plan(plan.id) == plan
    assert client.runs().runs == ()
    with app.approver(app.create_token("bo", ["approve"])) as approver:
        assert list(approver.reviews(timeout=0)) == []
    for attempt in (client.execute_plan, client.review_plan):
        with refused("forbidden", "No refunds today"):
            attempt(plan)
    assert shop.ledger() == []


def test_it_rehearses_only_if_asked_and_never_what_is_denied_on_its_arguments(shop):
    app, ran = shop.app(), []

    @app.action(preview=True)
    def note(ctx: Context, words: str) -> None:
        """Add a note."""
        ran.append(words)
        ctx.db.add(Entry(note=words))

    app.policy(lambda step: allow() if len(step.changes) == 1 else None)
    app.policy(lambda step: deny("Rude.") if step.arguments["words"] == "rude" else None)
    client = shop.start(app).client()
    blind = client.plan(actions=[call("note", words="blind")])
    assert (blind.verdict, blind.rehearsed, blind.changes) == ("unknown", False, ())
    with refused("conflict", "rehearse"):
        client.execute_plan(blind)
    assert client.plan(actions=[call("note", words="rude")], rehearse=True).verdict == "deny"
    seen = client.plan(actions=[call("note", words="seen")], rehearse=True)
    assert (seen.verdict, seen.changes[0].after["note"]) == ("allow", "seen")
    assert (ran, shop.ledger()) == (["seen"], [])


def test_a_plan_commits_once_and_as_shown_however_often_it_is_executed(shop):
    app = shop.app()

    @app.action(preview=True)
    def stamp(ctx: Context) -> None:
        """Add a note that differs from run to run."""
        ctx.db.add(Entry(note=f"{ctx.now} {ctx.uuid()} {ctx.run_id}"))

    app.policy(allow_all)
    client = caller(shop.start(app), "ana", "simulate", "execute")
    plan = client.plan(actions=[call("stamp")], rehearse=True)
    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(lambda n: client.execute_plan(plan, f"Try {n}."), range(6)))
    assert {run.id for run in runs} == {plan.run_id}
    assert client.wait(plan.run_id).state == "executed"
    assert client.execute_plan(plan).state == "executed"
    assert shop.ledger() == [plan.changes[0].after["note"]]
    assert client.get_plan(plan).started
    assert [e.kind for e in client.timeline(plan.run_id).entries] == [
        "planned",
        "submitted",
        "executed",
    ]


def test_if_a_row_has_changed_since_the_plan_a_person_must_look(shop):
    client = start(shop, allow_all).client()
    plan = client.plan(actions=EMAIL, rehearse=True)
    shop.sql("UPDATE customer SET email = 'moved@b.example' WHERE id = 5")
    run = client.wait(client.execute_plan(plan))
    assert (run.state, shop.email(5)) == ("parked", "moved@b.example")
    assert run.review.differences
    assert run.review.changes[0].before == {"email": "moved@b.example"}


def test_policy_rules_again_when_the_plan_is_executed(shop):
    ruling = [allow()]
    client = start(shop, lambda step: ruling[0]).client()
    first, second = client.plan(actions=EMAIL), client.plan(actions=EMAIL)
    ruling[0] = confirm()
    assert client.wait(client.execute_plan(first)).state == "parked"
    ruling[0] = deny("Not any more.")
    assert ending(client.wait(client.execute_plan(second))) == ("failed", "denied")
    assert shop.email(5) == "c5@shop.example"


def test_a_plan_that_needs_approval_gets_it_in_the_inbox(shop):
    app = shop.start()
    client = app.client("ana")
    plan = client.plan("set the email of customer 5 to a@b.example", rehearse=True)
    with refused("conflict", "Send it for review"):
        client.execute_plan(plan)
    assert client.runs().runs == ()
    run = client.wait(client.review_plan(plan))
    assert (run.state, run.review.changes) == ("parked", plan.changes)
    with refused("conflict", "is parked"):
        client.execute_plan(plan)
    app.client("bo").approve(run)
    assert (client.wait(run).state, shop.email(5)) == ("executed", "a@b.example")
    assert client.execute_plan(plan).id == run.id


def test_a_plan_is_its_operators_alone_and_needs_both_scopes(shop):
    app = start(shop, allow_all)
    with refused("forbidden", "simulate"):
        caller(app, "ana", "submit", "execute").plan(actions=EMAIL)
    plan = caller(app, "ana", "simulate").plan(actions=EMAIL)
    with refused("forbidden", "execute"):
        caller(app, "ana", "simulate", "submit").execute_plan(plan)
    for other in (app.client("bo"), app.client("ana", tenant="other")):
        for attempt in (other.get_plan, other.execute_plan, other.review_plan):
            with refused("not_found"):
                attempt(plan)


def test_a_plan_expires_in_ten_minutes(shop):
    client = start(shop, allow_all).client()
    plan = client.plan(actions=EMAIL)
    assert 599 < shop.sql("SELECT expires_at - created_at FROM sayso.plans")[0][0] < 660
    shop.sql("UPDATE sayso.plans SET expires_at = created_at")
    with refused("conflict", "expired"):
        client.execute_plan(plan)


def test_a_halt_refuses_planning_and_ends_plans_for_good(shop):
    script = Script()
    client = start(shop, allow_all, provider=script).client()
    plan = client.plan(actions=EMAIL)
    client.halt("Drill.")
    with refused("halted"):
        client.plan("anything")
    client.restore("Over.")
    with refused("halted"):
        client.execute_plan(plan)
    assert script.prompts == []


def test_a_plans_model_call_is_charged_and_writes_no_facts_or_memory(shop):
    usage = Usage(input_tokens=60)
    script = Script(
        Reply(calls=[call("remember")], usage=usage), Reply(calls=[call("record")], usage=usage)
    )
    app = shop.app(provider=script, budgets=[Budget(tokens=100, window="5000d")])

    @app.lookup
    def remember(ctx: Context) -> int:
        """Look something up."""
        ctx.facts["seen"] = True
        return ctx.db.scalar(text("SELECT 1"))

    client = shop.start(app).client()
    assert client.plan("note it", conversation="c").actions[0].name == "record"
    snapshot = client.snapshot()
    assert (snapshot.budgets[0].used, snapshot.memory) == ({"tokens": 120}, ())
    assert shop.sql("SELECT * FROM sayso.facts") == []
    with refused("over_budget"):
        client.plan("note it again")
    assert len(script.prompts) == 2


def test_an_intent_that_needs_no_batch_is_answered_and_has_nothing_to_execute(shop):
    client = shop.start(provider=Script(Reply(question="Which customer?"))).client()
    plan = client.plan("change the email", conversation="c")
    assert (plan.verdict, plan.result.question) == ("answer", "Which customer?")
    assert client.snapshot().memory == ()
    with refused("conflict", "no actions"):
        client.execute_plan(plan)


def test_a_bad_batch_is_refused_by_name_and_a_secret_is_not_shown(shop):
    client = start(shop, allow_all).client()
    with refused("unknown_action", "refund"):
        client.plan(actions=[call("refnud")])
    where = [{"column": "id", "op": "eq", "value": 1}]
    change = call("update_customer", where=where, set={"password": "hunter22"})
    plan = client.plan(actions=[change], rehearse=True)
    assert "hunter22" not in plan.model_dump_json() + client.audit().model_dump_json()
    client.wait(client.execute_plan(plan))
    assert shop.sql("SELECT password FROM customer WHERE id = 1") == [("hunter22",)]


def test_with_no_worker_the_plan_is_given_up_and_leaves_no_run(shop):
    client = shop.start(shop.app(limits={"batch_deadline": 1}), workers=False).client()
    with refused("unavailable", "workers are running"):
        client.plan(actions=EMAIL)
    assert client.runs().runs == ()


def test_a_conversation_remembers_a_plan_only_once_it_is_executed(shop):
    client = start(shop, allow_all).client()
    plan = client.plan(actions=EMAIL, conversation="c")
    assert client.snapshot().memory == ()
    client.wait(client.execute_plan(plan))
    assert [(memory.conversation, memory.runs) for memory in client.snapshot().memory] == [("c", 1)]
