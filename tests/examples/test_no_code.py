import json
import sqlite3
from contextlib import closing

from tests.examples.readme import Shell, steps


def test_the_readme_reads_commits_and_parks_as_it_says(tmp_path):
    start, ask = steps("no_code")
    with closing(Shell(tmp_path, "no_code")) as shell:
        shell.run(start)
        shell.wait_for("/readyz")
        shown = shell.run(ask)
        assert "bo@shop.example" in shown
        assert "TAX-" not in shown
        assert shown.count("66.35") == 2  # The total and the look-up agree.
        for mine in json.loads(shell.run("sayso inbox --json"))["runs"]:
            shell.run(f"sayso approve {mine['id']}")
        runs = json.loads(shell.run("sayso inbox --all --json"))["runs"]
    assert [run["review"]["quorum"] for run in runs if run["state"] == "parked"] == [2]
    with closing(sqlite3.connect(shell.folder / "shop.db")) as db:
        assert db.execute("SELECT stock FROM product").fetchall() == [(12,), (10,)]
        assert db.execute("SELECT price FROM product").fetchall() == [(31.5,), (18,)]
        assert db.execute("SELECT customer_id FROM orders").fetchall() == [(1,), (2,), (2,)]
        emails = db.execute("SELECT email FROM customer ORDER BY id").fetchall()
    assert emails == [("ana@new.example",), ("bo@shop.example",)]
