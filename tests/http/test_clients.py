"""One contract for the four clients: over HTTP and in process, blocking and async."""

import asyncio
import inspect
import typing
from concurrent.futures import Future

import pytest

from sayso import Acting, AsyncClient, Client, Reply, SaysoError, allow, confirm
from sayso_producers.operations import OPERATIONS
from sayso_runs.service import Service
from tests.support.http import Blocking, mail, send_mail
from tests.support.shop import Script, call, eventually, set_email


def rule(step):
    if step.name == "mail":
        return allow()
    return confirm(expires=0.01) if step.arguments.get("note") == "brief" else None


@pytest.fixture(params=["Client", "AsyncClient", "app.client", "app.async_client"])
def client(request, shop, serve):
    app = shop.app(provider=Script(Reply(text="Hello.")))
    app.action(mail)
    app.effect(send_mail)
    app.policy(rule)
    if request.param.startswith("app."):
        made = getattr(shop.start(app), request.param.removeprefix("app."))("ana")
    else:
        site = serve(app)
        made = {"Client": Client, "AsyncClient": AsyncClient}[request.param](site.url, site.token())
    with asyncio.Runner() as runner:
        client = Blocking(made, runner) if isinstance(made, AsyncClient) else made
        yield client
        client.close()


def code_of(function, *args, **kwargs):
    with pytest.raises(SaysoError) as raised:
        function(*args, **kwargs)
    return raised.value.code


def test_a_run_is_asked_for_approved_in_part_followed_and_undone(shop, client):
    actions = [set_email(1, "a@b.example"), set_email(2, "b@b.example")]
    run = client.ask(actions=actions, key="tïcket ✓")
    assert client.submit(actions=actions, key="tïcket ✓").id == run.id
    assert code_of(client.submit, "Something else", key="tïcket ✓") == "conflict"
    assert client.runs(decidable=True).runs == (run,) == (client.get(run.id),)
    with pytest.raises(TimeoutError, match="still parked"):
        client.wait(run, timeout=0.05, until_ended=True)
    client.approve(run, only=["a2"])
    events = list(client.events(run))
    assert [event.id for event in events] == list(range(1, len(events) + 1))
    assert events[-1].kind == "end" and list(client.events(run, after=2)) == events[2:]
    assert list(client.events(run, after=len(events))) == []
    assert (shop.email(1), shop.email(2)) == ("c1@shop.example", "b@b.example")
    assert code_of(client.approve, run) == "settled"
    undo = client.approve(client.wait(client.undo(run)))
    assert client.wait(undo).state == "executed" and shop.email(2) == "c2@shop.example"
    first = client.runs("executed", limit=1)
    assert [page.runs[0].id for page in (first, client.runs(after=first.next))] == [undo.id, run.id]


def test_a_run_is_edited_rejected_cancelled_retried_and_settled(client):
    run = client.ask(actions=[call("record")])
    edited = client.wait(client.approve(run, edit={"a1": {"note": "edited"}}))
    assert edited.review.actions[0].arguments == {"note": "edited"}
    assert code_of(client.approve, run) == "wrong_digest"
    assert client.reject(edited, "No.").error.code == "rejected"
    theirs = client.ask(actions=[call("record")], requester="cat & co")
    assert code_of(client.get, theirs, requester="dan") == "forbidden"
    assert client.cancel(theirs, requester="cat & co").state == "cancelled"
    expired = client.wait(client.submit(actions=[call("record", note="brief")]), until_ended=True)
    assert client.retry(expired, key="k").id == client.retry(expired, key="k").id != expired.id
    run = client.ask(actions=[call("mail")])
    eventually(lambda: client.get(run).effects[0].state == "uncertain")
    assert client.settle(run, run.effects[0].id, "skip", "Sent.").effects[0].state == "skipped"


def test_conversations_and_the_control_plane_are_within_reach(client):
    assert client.me().name == "ana"
    run = client.ask("Hi", conversation="a/b c?")
    assert code_of(client.steer, run, "More") == "settled"
    assert len(client.messages("a/b c?").messages) == 2
    client.forget("a/b c?")
    assert client.messages("a/b c?").messages == ()
    plan = client.plan(actions=[call("record")])
    assert client.get_plan(plan).verdict == "confirm"
    assert client.wait(client.review_plan(plan)).state == "parked"
    assert client.audit(run=run, kind="submitted").entries == client.timeline(run).entries[:1]
    assert [halt.by for halt in client.halt("Looping.").halts] == ["ana"]
    assert code_of(client.submit, "Hi") == "halted" and client.inventory().halts
    assert client.restore("Fixed.").halts == ()


def test_bad_calls_raise_the_same_codes(client):
    for id in ("unknown", "", "..", "a/events", "a?b#c"):
        assert code_of(client.get, id) == "not_found"
    assert code_of(lambda: list(client.events("unknown"))) == "not_found"
    assert code_of(client.submit, "x" * 70_000) == "too_large"
    assert code_of(client.submit, "x", context={"x": object()}) == "invalid_request"
    assert code_of(client.runs, "lost") == code_of(client.runs, limit=0) == "invalid_request"
    assert code_of(client.get, "a", requester="\n") == "invalid_request"


def test_both_clients_offer_every_operation():
    def offered(client):
        return {name for name, _ in inspect.getmembers(client) if not name.startswith("_")}

    assert offered(Client) - {"close"} == offered(AsyncClient) - {"aclose"} >= OPERATIONS.keys()


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_the_service_takes_and_returns_what_is_declared(operation):
    hints = typing.get_type_hints(getattr(Service, operation.name))
    assert hints.pop("return") == Future[operation.returns]
    ids, fields = [str] * len(operation.path_parameters), filter(None, [operation.takes])
    taken = [hint for name, hint in hints.items() if name not in ("key", "db")]
    assert taken == [Acting, *ids, *fields]
