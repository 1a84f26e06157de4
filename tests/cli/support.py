import json
import sqlite3
from contextlib import closing
from pathlib import Path

from sayso import Scope

ROOT = Path(__file__).parents[2]


def use_desk_app(sayso, shop, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")
    sayso.settings.update(
        app="tests.cli.desk_app:app", database_url=shop.database_url, redis_url=shop.redis_url
    )


def tokens_for(shop, *names):
    """Made in this process, which is quicker than `sayso token create`."""
    app = shop.start(workers=False)
    tokens = [app.create_token(name, list(Scope)) for name in names]
    app.close()
    return tokens


def batch(name, **arguments):
    return "--actions", json.dumps([{"name": name, "arguments": arguments}])


def sqlite(file, script):
    """Run a script or a query, and return the query's rows."""
    with closing(sqlite3.connect(file)) as db:
        if script.startswith("SELECT"):
            return db.execute(script).fetchall()
        db.executescript(f"PRAGMA synchronous = OFF; {script}")
    return None
