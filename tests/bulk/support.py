"""A table of 2,100 items, which is five pages. The first 100 are archived, and item 77 is dear."""

from contextlib import ExitStack

import sqlalchemy as sa

from sayso import App

ROWS = 2100
TABLES = f"""
CREATE TABLE item (
    id INTEGER PRIMARY KEY, name TEXT, status TEXT, price NUMERIC(10, 2), owner TEXT, pin TEXT);
CREATE TABLE note (id INTEGER PRIMARY KEY, item_id INTEGER {{reference}}, words TEXT);
WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < {ROWS})
INSERT INTO item SELECT n, 'Item no' || n, CASE WHEN n <= 100 THEN 'archived' ELSE 'live' END,
    CASE WHEN n = 77 THEN 5000 ELSE 10 END, 'default', 'hush-' || n || '-hush' FROM up
"""
EVERY = [{"column": "id", "op": "gt", "value": 0}]
RISE = {"where": EVERY, "adjust": [{"column": "price", "op": "multiply", "value": "1.1"}]}


class Warehouse:
    def __init__(self, database_url, redis_url):
        self._urls = {"database_url": database_url, "redis_url": redis_url}
        self._open = ExitStack()
        self._engine = sa.create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"))

    def build(self, *, cascading=False, policy=None, **options):
        reference = "REFERENCES item ON DELETE CASCADE" * cascading
        self.sql(TABLES.format(reference=reference))
        self.sql("INSERT INTO note VALUES (1, 5, 'fragile'), (2, 2000, 'heavy')")
        self.app = App(**self._urls)
        options = {"max_rows": 100_000, "hide": ["pin"], **options}
        self.app.expose("item", operations=["find", "update", "delete"], **options)
        self.app.expose("note")
        if policy:
            self.app.policy(policy)
        return self.app

    def start(self, **options):
        self._open.enter_context(self.build(**options).start(workers=True, migrate=True))
        self.client = self.app.client()
        return self

    def sql(self, script):
        with self._engine.begin() as connection:
            for statement in script.split(";"):
                result = connection.execute(sa.text(statement))
            return result.all() if result.returns_rows else None

    def count(self, condition):
        return self.sql(f"SELECT count(*) FROM item WHERE {condition}")[0][0]

    def ask(self, arguments=RISE, name="update_item"):
        return self.client.ask(actions=[{"name": name, "arguments": arguments}], timeout=30)

    def approve(self, run, **choice):
        return self.client.wait(self.client.approve(run, **choice))

    def close(self):
        self._open.close()
        self._engine.dispose()
