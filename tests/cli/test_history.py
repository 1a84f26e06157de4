"""Searching, a row's history and erasure with the real program, on a database it has never seen."""

import sqlite3
from contextlib import closing

from sayso import Client
from tests.cli.support import sqlite
from tests.history.support import where

TRACES = ("luisg@", "luis@new", "gonçalves", "goncalves", "faria lima", "3923-5555", "12227-000")


def test_a_customer_is_found_traced_and_forgotten(sayso, shared_data, tmp_path):
    file = tmp_path / "chinook.db"
    sqlite(file, (shared_data / "chinook/sqlite.sql").read_text("utf-8-sig"))
    sayso.settings["database_url"] = f"sqlite:///{file}"
    sayso.run("init", "--writable")
    server = sayso.start("up")
    token = sayso.settings["token"] = sayso.token("ana", "submit,approve,erase")
    invoices = [id for (id,) in sqlite(file, "SELECT InvoiceId FROM Invoice WHERE CustomerId = 1")]
    deletions = [
        *(("InvoiceLine", where("InvoiceId", id)) for id in invoices),
        ("Invoice", where("CustomerId", 1)),
        ("Customer", where("CustomerId", 1)),
    ]
    with Client(server.url, token) as ana:
        ana.ask("show customers in Brazil")
        ana.ask("show invoice 98")
        for request in (
            "set the email of customer 1 to luis@new.example",
            "set the city of customer 10 to Rio de Janeiro",
        ):
            ana.wait(ana.approve(ana.ask(request)))
        actions = [{"name": f"delete_{t}", "arguments": {"where": w}} for t, w in deletions]
        deleted = ana.wait(ana.approve(ana.ask("Remove Luis Goncalves", actions=actions)))
    assert deleted.state == "executed"

    listed = sayso.run("runs", "GONCALVES", "--limit", 1).stdout
    assert deleted.id in listed
    assert "1 of 2 runs" in listed
    assert "runs GONCALVES --limit 1 --after" in listed
    assert "2 of 46 changes" in sayso.run("changes", deleted.id, "--limit", 2).stdout
    history = sayso.run("history", "customer", 1).stdout
    assert "ana asked, ana approved" in history
    assert 'Email: "luisg@embraer.com.br" -> "luis@new.example"' in history

    erase = ("erase", "customer", 1, "--reason", "He asked to be forgotten.")
    asked = sayso.run(*erase, status=1).stderr
    assert "1 row of Customer, 7 rows of Invoice, 38 rows of InvoiceLine" in asked
    assert "--yes" in asked
    assert sayso.json(*erase, "--yes", token=None)["entries"] > 0
    assert "erased its values" in sayso.run("history", "customer", 1).stdout

    with closing(sqlite3.connect(file)) as db:
        tables = db.execute(
            "SELECT name FROM sqlite_master WHERE name LIKE 'sayso%' AND type = 'table'"
        )
        kept = str([db.execute(f"SELECT * FROM {t}").fetchall() for (t,) in tables.fetchall()])
    assert [trace for trace in TRACES if trace in kept.lower()] == []
    for others in ("eduardo@woodstock.com.br", "Rio de Janeiro", "Brazil"):
        assert others in kept
