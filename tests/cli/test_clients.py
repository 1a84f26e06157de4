"""The client commands against `sayso up`."""

import json
import os
import pty
import re
import shlex
import subprocess
import sys
from contextlib import suppress

import httpx
import pytest

from sayso import Client
from tests.cli.support import batch, tokens_for, use_desk_app
from tests.support.processes import PROGRAM
from tests.support.shop import call, eventually, set_email

# The commands only speak HTTP, so one backend does for all but the first test.
embedded_only = pytest.mark.parametrize("backend", ["embedded"])


@pytest.fixture
def desk(sayso, shop, monkeypatch):
    """A client for setting the scene. The shell's token is ana's, and `desk.bo` is another."""
    use_desk_app(sayso, shop, monkeypatch)
    sayso.settings["token"], bo = tokens_for(shop, "ana", "bo")
    with Client(sayso.start("up").url, sayso.settings["token"]) as client:
        client.bo = bo
        yield client


def suggested(output, label):
    return shlex.split(re.search(rf"^  {label} +(.*)$", output, re.MULTILINE)[1])[1:]


def test_the_suggested_commands_lead_from_a_request_to_its_commit_and_undo(sayso, shop, desk):
    asked = sayso.run("ask", "set the email of customer 2 to new@shop.example").stdout
    assert '- email  "c2@shop.example"\n      + email  "new@shop.example"' in asked
    assert not re.search(r"^ *[ac]1 ", asked, re.MULTILINE)  # There is nothing to choose from.
    approve = suggested(asked, "Approve")
    headers = {"authorization": f"Bearer {sayso.settings['token']}"}
    over_http = httpx.get(f"{sayso.settings['url']}/v1/runs/{approve[1]}", headers=headers).json()
    assert sayso.json("show", approve[1]) == over_http
    assert approve[2:] == ["--digest", over_http["review"]["digest"]]
    assert approve[1] in sayso.run("inbox").stdout

    committed = sayso.run(*approve).stdout
    assert "Committed, as approved by ana: 1 row updated." in committed
    assert shop.email(2) == "new@shop.example"

    undo = sayso.json(*suggested(committed, "Undo"))
    assert sayso.run("show", undo["id"]).stdout.count(approve[1]) == 1
    assert sayso.json("approve", undo["id"])["state"] == "executed"
    assert shop.email(2) == "c2@shop.example"


@embedded_only
def test_only_what_was_shown_and_chosen_is_approved(sayso, shop, desk):
    where = [{"column": "id", "op": "le", "value": 3}]
    run = desk.ask(actions=[call("update_customer", where=where, set={"name": "Same"})])
    renamed = "SELECT id FROM customer WHERE name = 'Same' ORDER BY id"

    shop.sql("UPDATE customer SET name = 'Moved' WHERE id = 1")
    stale = sayso.run("approve", run.id, status=4)
    assert "This review is new" in stale.stdout
    assert '- name  "Moved"' in stale.stdout
    assert "c3  update customer (id 3)" in stale.stdout
    old = sayso.run("approve", run.id, "--digest", run.review.digest, status=1)
    assert "nothing was decided" in old.stderr
    assert "only" in sayso.run("approve", run.id, "--only", "", status=2).stderr
    assert shop.sql(renamed) == []

    sayso.run("approve", run.id, "--only", "c1, c3")
    assert shop.sql(renamed) == [(1,), (3,)]


@embedded_only
def test_reviews_can_be_edited_shared_rejected_and_waited_for(sayso, shop, desk):
    waiting = sayso.spawn("ask", *batch("record", note="first"), "--wait", "--json")
    run_id = waiting.expect(r"Run (\w+) parked")
    waiting.expect("No preview")
    edited = sayso.json("approve", run_id, "--edit", '{"a1": {"note": "second"}}')
    assert edited["review"]["actions"][0]["arguments"] == {"note": "second"}
    assert sayso.json("reject", run_id, "--reason", "Not today")["error"]["code"] == "rejected"
    assert waiting.wait() == 1
    assert "Not today" in json.loads(waiting.stdout)["error"]["message"]

    run = desk.ask("delete customer 5")
    half = sayso.run("approve", run.id, "--reason", "Fine by me", token=desk.bo).stdout
    assert "Needs 2 approvals" in half
    assert "bo approved: Fine by me" in half
    assert "1 row of orders" in half
    sayso.run("show", run.id, "--wait", "--timeout", "0.1", status=4)
    assert sayso.json("cancel", run.id)["state"] == "cancelled"
    assert shop.ledger() == []


@embedded_only
def test_questions_expiry_effects_and_halts_each_say_what_comes_next(sayso, desk):
    answer = suggested(
        sayso.run("ask", "set", "the", "name", "of", "customer", "1").stdout, "Answer"
    )
    review = sayso.json(*answer[:-1], "Robin")["review"]
    assert review["changes"][0]["after"] == {"name": "Robin"}

    expired = desk.wait(desk.submit(actions=[call("record", note="fleeting")]), until_ended=True)
    retry = sayso.spawn(*suggested(sayso.run("show", expired.id).stdout, "Retry"))
    assert retry.expect(r"Run (\w+)") != expired.id

    letter = desk.ask(actions=[call("write_letter")])
    eventually(lambda: desk.get(letter).effects[0].state == "uncertain")
    settle = suggested(sayso.run("show", letter.id).stdout, "It left")
    assert sayso.json(*settle)["effects"][0]["state"] == "done"

    halted = sayso.run("halt", "--reason", "A drill").stdout
    assert "The tenant is halted by ana: A drill" in halted
    assert desk.get(review["run_id"]).error.code == "halted"
    assert sayso.json(*suggested(halted, "Restore"))["halts"] == []

    unknown = sayso.run("ask", *batch("recrod"), status=1)
    assert "Did you mean 'record'" in unknown.stdout + unknown.stderr


@embedded_only
def test_a_backend_asks_and_confirms_for_its_customer(sayso, shop, desk):
    asked = sayso.run("ask", *batch("record", note="mine"), "--requester", "robin").stdout
    sayso.run("approve", suggested(asked, "Approve")[1], status=1)
    assert "approved by robin" in sayso.run(*suggested(asked, "Approve")).stdout
    assert shop.ledger() == ["mine"]


@embedded_only
def test_on_a_terminal_approve_shows_the_review_and_asks_first(sayso, shop, desk):
    run = desk.ask(actions=[set_email(1, "asked@shop.example")])

    def approve_typing(answer):
        ours, theirs = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        environment = sayso.environment() | {"TERM": "xterm", "NO_COLOR": ""}
        with subprocess.Popen([*PROGRAM, "approve", run.id], env=environment, **streams) as process:
            os.close(theirs)
            os.write(ours, answer)
            screen = b""
            with suppress(OSError):  # which is how a terminal says that its program has ended
                while more := os.read(ours, 4096):
                    screen += more
        os.close(ours)
        return process.returncode, screen.decode()

    status, screen = approve_typing(b"\n")
    assert '\x1b[32m      + email  "asked@shop.example"' in screen
    assert (status, desk.get(run).state) == (1, "parked")
    assert approve_typing(b"y\n")[0] == 0
    assert shop.email(1) == "asked@shop.example"


@pytest.mark.parametrize("arguments", [["--help"], ["inbox"]])
def test_help_and_clients_do_not_import_the_server(sayso, closed_port, arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sayso", *arguments],
        env=sayso.environment(url=f"http://127.0.0.1:{closed_port}", token="sayso_unknown"),
        capture_output=True,
        text=True,
    )
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert ("sayso_producers" in imported) == (arguments == ["inbox"])
    server = "sayso_storage sayso_workers sqlalchemy redis dramatiq fastapi starlette uvicorn"
    assert imported.isdisjoint(server.split())


def test_the_shell_completes_commands(sayso, monkeypatch):
    monkeypatch.setenv("_SAYSO_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "sayso re")
    monkeypatch.setenv("COMP_CWORD", "1")
    assert sorted(sayso.run().stdout.split()) == ["reject", "restore", "retry"]
