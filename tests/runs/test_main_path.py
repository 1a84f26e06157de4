import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy.orm import Session

from sayso import App, Reply, SaysoError, allow
from sayso_runs.control.health import readings
from tests.support.shop import Script, call, eventually, set_email


def test_a_sentence_parks_is_approved_on_the_stream_and_commits_once(shop):
    app = shop.start()
    client = app.client()
    run = client.ask("set the email of customer 5 to a@b.example", requester="ana")
    assert (run.state, shop.email(5)) == ("parked", "c5@shop.example")

    with app.approver(app.create_token("bo", ["approve"])) as approver:
        review = next(approver.reviews(timeout=30))
        (change,) = review.changes
        assert (change.op, change.table, change.key) == ("update", "customer", {"id": 5})
        assert change.before == {"email": "c5@shop.example"}
        assert change.after == {"email": "a@b.example"}
        approver.approve(review)
        run = client.wait(run)
        eventually(lambda: not list(approver.reviews(timeout=0)))

    assert (run.state, shop.email(5)) == ("executed", "a@b.example")
    assert run.result.receipt.approvers == ("bo",)
    assert run.result.receipt.digest == review.digest
    assert shop.sql(
        "SELECT kind, actor FROM sayso.audit WHERE run_id = :id ORDER BY id", id=run.id
    ) == [
        ("submitted", "ana"),
        ("reviewed", "sayso"),
        ("decided", "bo"),
        ("executed", "sayso"),
    ]
    assert [(event.kind, event.data.get("state")) for event in client.events(run)][-3:] == [
        ("review", None),
        ("phase", "approved"),
        ("end", "executed"),
    ]
    eventually(lambda: readings(app.runtime).get("sayso_runs_total|executed") == 1)


def test_an_app_is_inert_until_it_is_started(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = App(redis_url="not a url")
    app.expose("anything")
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(SaysoError, match="SAYSO_REDIS_URL"):
        app.start()


def test_with_no_settings_it_runs_embedded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = App()
    app.lookup(lambda ctx: "hello", name="greet")
    with app:
        assert app.client().ask(actions=[call("greet")]).result.records == ["hello"]
    assert (tmp_path / "sayso.db").exists()


def test_a_read_is_answered_without_a_review_or_hidden_columns(shop):
    run = shop.start().client().ask("show customers where id is 2")
    assert run.state == "answered"
    assert run.result.records == [
        {"id": 2, "name": "Customer 2", "email": "c2@shop.example", "password": None}
    ]


def test_a_rejection_cancels_and_changes_nothing(shop):
    client = shop.start().client()
    run = client.reject(client.ask(actions=[call("record")]), "not today")
    assert (run.state, run.error.code, shop.ledger()) == ("cancelled", "rejected", [])
    assert "not today" in run.error.message


def test_a_parked_run_resumes_in_another_process_with_an_empty_redis(shop):
    first = shop.start()
    run = first.client().ask(actions=[set_email(1, "new@shop.example")])
    token = first.create_token("bo", ["approve"])
    first.runtime.transport.client.flushall()
    first.close()

    second = shop.start()
    with second.approver(token) as approver:
        approver.approve(next(approver.reviews(timeout=30)))
    assert second.client().wait(run).state == "executed"
    assert shop.email(1) == "new@shop.example"


def test_a_worker_for_a_queue_that_does_not_exist_is_refused(shop):
    with pytest.raises(SaysoError, match="no queue 'commit'"):
        shop.start(workers=["commit"])


def test_each_stage_can_have_its_own_worker(shop, real_redis_url):
    shop.redis_url = real_redis_url  # Several apps cannot meet in an embedded Redis.
    for queue in ("propose", "resolve", "execute"):
        shop.start(workers=[queue], provider=Script(call("nothing"), call("record", note="split")))
    client = shop.start(workers=False).client()
    assert client.wait(client.approve(client.ask("note it"))).state == "executed"
    assert shop.ledger() == ["split"]


def test_many_runs_at_once_each_commit_once(shop):
    app = shop.start()

    async def one(client, n):
        run = await client.approve(await client.ask(actions=[call("record", note=str(n))]))
        return (await client.wait(run)).state

    async def many():
        client = app.async_client()
        return await asyncio.gather(*(one(client, n) for n in range(100)))

    assert set(asyncio.run(many())) == {"executed"}
    assert sorted(map(int, shop.ledger())) == list(range(100))


def test_the_same_key_gives_the_same_run_and_another_body_conflicts(shop):
    app = shop.app()
    app.policy(lambda step: allow())
    client = shop.start(app).client()
    with ThreadPoolExecutor(8) as threads:
        runs = list(threads.map(lambda _: client.ask(actions=[call("record")], key="k"), range(8)))
    assert len({run.id for run in runs}) == 1
    assert shop.ledger() == ["noted"]
    with pytest.raises(SaysoError, match="different request"):
        client.submit(actions=[call("record", note="other")], key="k")


def test_a_run_joins_the_callers_transaction(shop):
    client = shop.start().client()
    with Session(shop.engine) as db:
        dropped = client.submit(actions=[call("record")], db=db)
        db.rollback()
        kept = client.submit(actions=[call("record")], db=db)
        db.commit()
    assert client.wait(kept).state == "parked"
    with pytest.raises(SaysoError, match="no such run"):
        client.get(dropped)


def test_a_batch_that_is_turned_down_goes_back_to_the_model(shop):
    script = Script(call("refund", order=1), call("refund", order=1, amount=5))
    run = shop.start(provider=script).client().ask("refund something")
    assert run.state == "parked"
    feedback = script.prompts[1].messages[-1]
    assert feedback.failed
    assert "refund: amount: Field required" in feedback.text


def test_prose_is_an_answer_and_never_an_action(shop):
    run = shop.start(provider=Script(Reply(text='record(note="x")'))).client().ask("hello")
    assert (run.state, run.result.text, shop.ledger()) == ("answered", 'record(note="x")', [])


def test_a_new_run_can_supersede_an_open_one_but_not_a_committed_one(shop):
    client = shop.start().client()
    old = client.ask(actions=[call("record", note="old")])
    new = client.ask(actions=[call("record", note="new")], supersedes=old)
    assert client.get(old).error.code == "superseded"
    client.wait(client.approve(new))
    with pytest.raises(SaysoError, match="already ended as executed"):
        client.submit(actions=[call("record")], supersedes=new)
    assert shop.ledger() == ["new"]
