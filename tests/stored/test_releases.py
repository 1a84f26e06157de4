"""What an earlier release stored, this one opens and finishes."""

import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import psycopg
import pytest

from sayso_core.review import rulings
from sayso_core.state.runs import State
from tests.stored import app as stored
from tests.support.shop import call, eventually

RELEASES = Path(__file__).parent / "releases"


def restore(release, url):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            connection.executescript((release / "sqlite.sql").read_text("utf-8"))
    else:
        with psycopg.connect(url) as connection:
            connection.execute((release / "postgresql.sql").read_text("utf-8"))


def test_this_release_is_stored():
    assert (RELEASES / version("sayso")).is_dir(), "Run `python -m tests.stored.make`."


@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)
def test_a_stored_database_opens_and_its_runs_finish(release, database_url, redis_url, monkeypatch):
    monkeypatch.setattr(rulings, "LONGEST_WAIT", stored.CENTURY)
    monkeypatch.setattr(stored, "sent", [])
    restore(release, database_url)
    with stored.build(database_url, redis_url).start(workers=False, migrate=True) as app:
        runs = {run.intent: run for run in app.client().runs().runs}
    assert {run.state for run in runs.values()} == set(State)
    assert [effect.state for effect in runs["pending effect"].effects] == ["pending"]

    with stored.build(database_url, redis_url).start(workers=True) as app:
        client, read = app.client("ana"), app.runtime.store.database.read
        with app.approver(app.create_token("bo", ["approve"])) as approver:
            for _, review in zip(range(2), approver.reviews(60), strict=False):
                approver.approve(review)
        client.settle(runs["uncertain effect"], "e1", "skip", "It never arrived.")
        ended = {name: client.wait(run) for name, run in runs.items()}
        for name in ("parked", "approved"):  # A review of rows by another release is made anew.
            if ended[name].state == "parked":
                ended[name] = client.wait(client.approve(ended[name]))
        assert {name: run.state for name, run in ended.items() if run.state != "executed"} == {
            "answered": "answered",
            "unread": "answered",
            "cancelled": "cancelled",
            "failed": "failed",
        }
        eventually(lambda: sorted(stored.sent) == ["after", "pending"])

        again = client.submit("queued", actions=[call("note", words="queued")], key="queued")
        assert again.id == runs["queued"].id
        undo = client.wait(client.undo(runs["executed"]))
        assert client.wait(client.approve(undo)).state == "executed"
        assert app.client(tenant="stopped").inventory().halts
        emails = [
            email.split("@")[0] for (email,) in read("SELECT email FROM customer ORDER BY id")
        ]
        assert emails == ["one", "parked", "approved"]
        assert [note for (note,) in read("SELECT note FROM ledger ORDER BY note")] == [
            "claimed",
            "half approved",
            "pending effect",
            "queued",
            "uncertain effect",
        ]
