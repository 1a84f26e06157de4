"""Each mistake gets one line that says what to change, and nothing is changed."""

import re
import socket

import pytest

from tests.cli.support import sqlite

TABLES = "SELECT name FROM sqlite_master"
NO_KEY = """[provider]
kind = "http"
base_url = "http://127.0.0.1/never-called"
api_key_env = "UNSET_MODEL_KEY"
"""


@pytest.fixture
def refused(sayso):
    file = sayso.folder / "shop.db"
    sqlite(file, "CREATE TABLE customer (id INTEGER PRIMARY KEY)")
    (sayso.folder / "sayso.toml").write_text("[tables.customer]")
    sayso.settings["database_url"] = "sqlite:///shop.db"

    def run(*arguments, status=2, **settings):
        done = sayso.run(*arguments, status=status, **settings)
        assert (done.stdout, len(done.stderr.splitlines())) == ("", 1), done
        assert sqlite(file, TABLES) == [("customer",)]
        assert [path.name for path in sayso.folder.glob("*.db")] == ["shop.db"]
        return done.stderr

    return run


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("bad.toml", "[tables.customer", "bad.toml is not valid TOML"),
        ("bad.toml", "[tables.custmer]", "Did you mean 'customer'?"),
        ("bad.toml", NO_KEY, "Set the environment variable UNSET_MODEL_KEY"),
        ("bad.toml", "[agents.lead]\nchildren = ['clerk']", "needs an agent 'clerk'"),
        ("bad.py", "\n{}['port']", "KeyError: 'port' at .*bad.py:2"),
    ],
)
def test_a_broken_app_is_named(sayso, refused, name, content, said):
    (sayso.folder / name).write_text(content)
    assert re.search(said, refused("up", "--port", 0, app=name.replace(".py", ":app")))


def test_a_port_in_use_is_found_before_migrating(refused):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refused("up", "--port", taken.getsockname()[1])


def test_a_fleet_needs_redis_and_never_migrates(refused, real_redis_url):
    assert "SAYSO_REDIS_URL" in refused("serve", "--port", 0)
    assert "sayso migrate" in refused("worker", redis_url=real_redis_url)


def test_what_cannot_be_reached_is_named_without_its_password(refused, closed_port):
    place = f"ana:hunter22@127.0.0.1:{closed_port}"
    said = [
        refused("migrate", status=3, database_url=f"postgresql://{place}/shop"),
        refused("up", "--port", 0, status=3, redis_url=f"redis://{place}"),
        refused("inbox", status=3, url=f"http://127.0.0.1:{closed_port}", token="sayso_unknown"),
    ]
    for message, setting in zip(said, ("DATABASE_URL", "REDIS_URL", "URL"), strict=True):
        assert f"SAYSO_{setting}" in message
        assert "hunter22" not in message


def test_a_wrong_argument_is_named(refused):
    assert "Did you mean 'approve'?" in refused("token", "create", "ana", "--scopes", "aprove")
    assert "duration" in refused("token", "create", "ana", "--scopes", "read", "--expires", "soon")
    assert "--edit takes JSON" in refused("approve", "r1", "--edit", "amount=5")
    assert "SAYSO_TOKEN" in refused("inbox")
