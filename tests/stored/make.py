"""Stores this release's databases, with runs in every state: `python -m tests.stored.make`.

Run it once for each release. The dumps of a release that is out are never made again.
"""

import sqlite3
import subprocess
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import psycopg

from sayso_core.review import rulings
from sayso_workers.stages.execute import execute_batch
from tests.stored.app import CENTURY, TABLES, build
from tests.support.servers import Postgres, postgres_binaries
from tests.support.shop import call, eventually, set_email


def fill(url):
    """Each run is named by its intent."""

    def submit(name, *actions, **more):
        return client.submit(name, actions=actions or [call("note", words=name, **more)], key=name)

    def ask(name, *actions, **more):
        return client.wait(submit(name, *actions, **more))

    with build(url).start(migrate=True) as app:
        client = app.client("ana")
        client.ask("answered")
        ask("failed")
        client.reject(ask("cancelled"), "No.")
        client.wait(client.approve(ask("executed", set_email(1, "executed@shop.example"))))
        ask("parked", set_email(2, "parked@shop.example"))
        client.approve(ask("half approved"))
        uncertain = client.approve(ask("uncertain effect", mail=["nowhere", "after"]))
        eventually(lambda: [e.state for e in client.get(uncertain).effects][:1] == ["uncertain"])
        approved = ask("approved", set_email(3, "approved@shop.example"))
        pending = ask("pending effect", mail=["pending"])

    with build(url).start(workers=False) as app:
        client, runs = app.client("ana"), app.runtime.store.runs
        client.approve(approved)
        client.approve(pending)
        execute_batch(app.runtime, *runs.claim([pending.id], "execute", 1))
        client.submit("unread")
        submit("queued")
        runs.claim([submit("claimed").id], "resolve", 1)
        app.client(tenant="stopped").halt("Stored while halted.")


def dump_sqlite():
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(sqlite3.connect(f"{folder}/stored.db")) as connection,
    ):
        connection.executescript(TABLES)
        fill(f"sqlite:///{folder}/stored.db")
        # Python dumps a full-text table twice: as its own rows, and as the tables behind it.
        own_rows = 'INSERT INTO "sayso_search_terms" '
        return "".join(f"{line}\n" for line in connection.iterdump() if own_rows not in line)


def dump_postgres():
    with closing(Postgres()) as server:
        url = f"{server.url}/postgres"
        with psycopg.connect(url) as connection:
            connection.execute(TABLES)
        fill(url)
        command = [postgres_binaries() / "pg_dump", "--inserts", "--no-owner", "--no-acl", url]
        dump = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    # Without comments, psql's own commands, and settings that another major version may lack.
    noise = ("--", "\\", "SET ")
    return "".join(f"{line}\n" for line in dump.split("\n") if line and not line.startswith(noise))


if __name__ == "__main__":
    release = Path(__file__).parent / "releases" / version("sayso")
    release.mkdir(parents=True, exist_ok=True)
    with patch.object(rulings, "LONGEST_WAIT", CENTURY):
        (release / "sqlite.sql").write_text(dump_sqlite(), "utf-8")
        (release / "postgresql.sql").write_text(dump_postgres(), "utf-8")
    print(f"Wrote {release}.")
