import json
import logging
import queue
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from sayso import Notification, confirm, from_toml
from sayso_workers.notifications import notifier, sending
from tests.control.support import refused, start
from tests.support.shop import call, eventually, set_email

SECRET = "whsec_" + "c2VjcmV0" * 4
CONSOLE = "https://sayso.example"
NOTE = [call("record")]


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.heard.put((dict(self.headers), body))
        if self.server.status is None:
            self.server.closing.wait(60)
            return
        self.send_response(self.server.status)
        self.send_header("location", "/elsewhere")
        self.send_header("retry-after", "500")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Receiver)
    server.heard, server.status, server.closing = queue.Queue(), 200, threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.02,)).start()
    monkeypatch.setenv("HOOK_URL", f"http://127.0.0.1:{server.server_port}/T0/unguessable")
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    monkeypatch.setattr(notifier, "RETRY_AFTER", (0.01, 0.01))
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


def webhook(**options):
    hook = Notification(kind="webhook", url_env="HOOK_URL", secret_env="HOOK_SECRET", **options)
    return {"notifications": [hook], "public_url": CONSOLE}


def settled(shop, count):
    statement = "SELECT count(*) FROM sayso.notices WHERE due_at IS NULL"
    return eventually(lambda: shop.sql(statement) == [(count,)])


def test_a_fleet_sends_one_signed_webhook_with_a_link_and_no_values(shop, receiver):
    client, _ = (shop.start(**webhook(tenant="def*")).client() for _ in range(2))
    shop.apps[0].client(tenant="abroad").ask(actions=NOTE)
    runs = [client.ask("private", actions=[set_email(n, "private@b.example")]) for n in (1, 2, 3)]
    settled(shop, 4)
    heard = list(receiver.heard.queue)
    events = [Webhook(SECRET).verify(body, headers) for headers, body in heard]
    assert sorted(e["data"]["url"] for e in events) == [f"{CONSOLE}/#/runs/{r.id}" for r in runs]
    assert {(e["type"], e["data"]["changes"]) for e in events} == {("review.opened", 1)}
    assert not any(b"private" in body or b"shop.example" in body for _, body in heard)


def test_only_a_review_that_is_still_open_warns_of_its_expiry(shop, receiver):
    client = start(shop, lambda step: confirm(expires="1h"), **webhook(on=["expiring"])).client()
    waiting, answered = client.ask(actions=NOTE), client.ask(actions=NOTE)
    settled(shop, 2)
    leads = shop.sql("SELECT expires_at - due_at FROM sayso.notices WHERE kind = 'expiring'")
    assert [round(lead) for (lead,) in leads] == [120, 120]
    client.reject(answered, "No.")
    shop.sql("UPDATE sayso.notices SET due_at = 1 WHERE due_at IS NOT NULL")
    settled(shop, 4)
    (event,) = (json.loads(body) for _, body in receiver.heard.queue)
    assert (event["type"], event["data"]["run_id"]) == ("review.expiring", waiting.id)


def test_a_slack_message_is_inert_and_its_address_stays_out_of_the_log(shop, receiver, caplog):
    caplog.set_level(logging.INFO)
    slack = Notification(kind="slack", url_env="HOOK_URL")
    client = shop.start(notifications=[slack], public_url=CONSOLE + "/").client()
    run = client.ask(actions=NOTE, requester="<!channel> *now*")
    settled(shop, 1)
    words, link = (block["text"] for block in json.loads(receiver.heard.get()[1])["blocks"])
    assert words["type"] == "plain_text"
    assert "&lt;!channel&gt; *now*" in words["text"]
    assert link["text"] == f"<{CONSOLE}/#/runs/{run.id}|Open the review>"
    assert "unguessable" not in caplog.text


def test_slack_gets_one_gathered_message_after_the_pause_that_it_asks_for(
    shop, receiver, monkeypatch
):
    monkeypatch.setattr(notifier, "SLACK_PAUSE", 100)
    slack = [Notification(kind="slack", url_env="HOOK_URL")]
    client, _ = (shop.start(notifications=slack, public_url=CONSOLE).client() for _ in range(2))

    def paused_for(seconds):
        statement = f"SELECT free_at - {time.time()} FROM sayso.receivers"
        eventually(lambda: seconds - 30 < sum(row[0] for row in shop.sql(statement)) < seconds + 30)

    receiver.status = 429
    client.ask(actions=NOTE)
    paused_for(500)
    for run in [client.submit(actions=NOTE) for _ in range(11)]:
        client.wait(run)
    unsent = "SELECT count(*) FROM sayso.notices WHERE kind = 'opened' AND attempts = 0"
    eventually(lambda: shop.sql(unsent) == [(12,)])
    receiver.status = 200
    shop.sql("UPDATE sayso.receivers SET free_at = 0")
    settled(shop, 12)
    paused_for(100)
    _, gathered = (json.loads(body) for _, body in receiver.heard.queue)
    assert gathered["text"] == "12 reviews are waiting." and len(gathered["blocks"]) == 22
    assert gathered["blocks"][-1]["text"]["text"] == f"<{CONSOLE}/#/inbox|2 more in the inbox>"


def test_a_webhook_tells_of_each_end_once_also_across_a_restart(shop, receiver):
    app = shop.start(**webhook(on=["ended"]))
    client = app.client()
    executed, rejected, cancelled = (client.ask("private", actions=NOTE) for _ in range(3))
    client.approve(executed)
    client.reject(rejected, "private")
    sent = "SELECT count(*) FROM sayso.notices WHERE kind = 'ended' AND due_at IS NULL"
    eventually(lambda: shop.sql(sent) == [(2,)])
    app.close()
    shop.start(workers=False).client().cancel(cancelled)
    shop.sql("UPDATE sayso.runs SET due_at = due_at - 1000")
    shop.sql("UPDATE sayso.end_cursors SET since = since - 1000")
    shop.start(**webhook(on=["ended"]))
    eventually(lambda: receiver.heard.qsize() >= 3)
    events = [Webhook(SECRET).verify(body, headers) for headers, body in receiver.heard.queue]
    assert sorted((e["data"]["run_id"], e["data"]["state"], e["data"]["code"]) for e in events) == [
        (executed.id, "executed", None),
        (rejected.id, "cancelled", "rejected"),
        (cancelled.id, "cancelled", "cancelled"),
    ]
    assert {event["type"] for event in events} == {"run.ended"} and "private" not in str(events)
    # Once the cursor has caught up, pruning these notices cannot bring their ends back.
    eventually(lambda: shop.sql("SELECT since FROM sayso.end_cursors")[0][0] > time.time() - 500)


@pytest.mark.parametrize("status", [500, 307, None])
def test_a_receiver_that_fails_or_hangs_is_given_up_and_the_run_goes_on(
    shop, receiver, status, monkeypatch, caplog
):
    receiver.status = status
    monkeypatch.setattr(sending, "DEADLINE", 0.2 if status is None else 30)
    client = shop.start(**webhook()).client()
    run = client.ask(actions=NOTE)
    settled(shop, 1)
    assert shop.sql("SELECT max(attempts) FROM sayso.notices") == [(3,)]
    assert len({headers["webhook-id"] for headers, _ in receiver.heard.queue}) == 1
    assert "given up" in caplog.text
    assert client.wait(client.approve(run)).state == "executed"


def test_a_missing_secret_is_named_and_nothing_goes_unsigned(shop, receiver, monkeypatch, caplog):
    monkeypatch.delenv("HOOK_SECRET")
    shop.start(**webhook()).client().ask(actions=NOTE)
    settled(shop, 1)
    assert "Set the environment variable HOOK_SECRET" in caplog.text
    assert receiver.heard.empty()


@pytest.mark.parametrize(
    ("section", "public_url", "saying"),
    [
        ('kind="slack"\nurl="https://hooks.example/x"', CONSOLE, "only `url_env`"),
        ('kind="webhook"\nurl="https://hooks.example"', CONSOLE, "secret_env"),
        (f'kind="webhook"\nurl_env="A"\nsecret_env="{SECRET}"', CONSOLE, "secret_env"),
        ('kind="webhook"\nurl="http://hooks.example"\nsecret_env="A"', CONSOLE, "https://"),
        ('kind="slack"\nurl_env="A"', None, "SAYSO_PUBLIC_URL"),
    ],
)
def test_an_unsafe_or_incomplete_section_is_refused(tmp_path, section, public_url, saying):
    (path := tmp_path / "sayso.toml").write_text(f"[[notifications]]\n{section}")
    database_url = f"sqlite:///{tmp_path}/test.db"
    with refused("misconfigured", saying):
        from_toml(path, database_url=database_url, public_url=public_url).start(workers=False)
