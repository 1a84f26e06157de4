"""A reader who follows the guide in order gets what it says."""

import re
import sqlite3
import sys
from contextlib import closing

import pytest

from sayso.cli.setup import first_config
from sayso.config.loading import load_app
from sayso.demo.shop import open_shop
from tests.manual.test_manual import ROOT, blocks

GUIDE = ROOT / "docs/guide"


def typed(page):
    """Return the requests that a page gives to `sayso ask`."""
    return re.findall(r'sayso ask "([^"]+)"', (GUIDE / page).read_text("utf-8"))


def test_the_demos_requests_end_as_the_first_page_says(tmp_path):
    page = (GUIDE / "1-try-it.md").read_text("utf-8")
    with open_shop(tmp_path / "shop.db") as app:
        client = app.client()
        states = [client.ask(request).state for request in re.findall(r"^\| `(.+?)`", page, re.M)]
        assert states == ["answered", "parked", "parked", "executed", "failed"]

        first, second = map(client.ask, re.findall(r"^\d\. Ask `(.+?)`", page, re.M))
        assert client.wait(client.approve(second)).state == "executed"
        again = client.wait(client.approve(first))
        assert again.review.changes[0].before == {"city": "Paris"}


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SAYSO_DATABASE_URL", "sqlite:///shop.db")
    monkeypatch.setattr(sys, "path", list(sys.path))
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript((ROOT / "examples/no_code/shop.sql").read_text("utf-8"))
    yield tmp_path
    sys.modules.pop("guide_shop", None)


def test_the_guides_files_add_up_to_an_app_that_takes_its_requests(readers_folder):
    config, _ = first_config.write((), writable=True, force=False)
    section, rules = blocks(GUIDE / "2-your-database.md", "toml")
    assert section in config.read_text("utf-8")
    _, agent = blocks(GUIDE / "3-a-model.md", "toml")
    (declared,) = blocks(GUIDE / "4-your-actions.md", "toml")
    config.write_text("\n".join([config.read_text("utf-8"), rules, agent, declared]), "utf-8")
    (program,) = blocks(GUIDE / "4-your-actions.md", "python")
    (readers_folder / "guide_shop.py").write_text(program, "utf-8")

    with load_app("guide_shop:app") as app:
        client = app.client()
        for request in typed("2-your-database.md") + typed("4-your-actions.md"):
            assert client.wait(client.approve(client.ask(request))).state == "executed", request

    with closing(sqlite3.connect("shop.db")) as db:
        emails = db.execute("SELECT email FROM customer ORDER BY id").fetchall()
        orders = db.execute("SELECT customer_id, total FROM orders ORDER BY id").fetchall()
    assert emails == [("ana@new.example",), ("bo@shop.example",)]
    assert orders == [(1, 25.10), (2, 18.25), (2, 48.10)]
