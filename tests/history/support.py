"""Committing changes, and reading back everything that Sayso keeps."""

from sqlalchemy import inspect

from tests.support.shop import call


def where(column, value):
    return [{"column": column, "op": "in" if isinstance(value, list) else "eq", "value": value}]


def update(table, id, **values):
    return call(f"update_{table}", where=where("id", id), set=values)


def commit(app, *actions, intent=None, by="ana", **options):
    """`by` asks, and bo approves."""
    parked = app.client(by).ask(intent, actions=actions, **options)
    assert parked.state == "parked", parked.error
    done = app.client("bo").wait(app.client("bo").approve(parked))
    assert done.state == "executed", done.error
    return done


def everything_kept(shop, app):
    """Return all the text in Sayso's tables and in Redis, in lower case."""
    if shop.engine.name == "sqlite":
        tables = [t for t in inspect(shop.engine).get_table_names() if t.startswith("sayso_")]
    else:
        tables = [f"sayso.{name}" for name in inspect(shop.engine).get_table_names("sayso")]
    kept = [(table, shop.sql(f"SELECT * FROM {table}")) for table in tables]
    redis = app.runtime.transport.client
    readers = {
        b"stream": redis.xrange,
        b"hash": redis.hgetall,
        b"string": redis.get,
        b"list": lambda key: redis.lrange(key, 0, -1),
    }
    for key in redis.scan_iter():
        if read := readers.get(redis.type(key)):
            kept.append((key, read(key)))
    return str(kept).lower()
