"""The whole record, as one object."""

import secrets

from sayso_storage.database import Database
from sayso_storage.record.changes import Changes
from sayso_storage.record.facts import Facts
from sayso_storage.record.halts import Halts
from sayso_storage.record.queries import Queries
from sayso_storage.record.reputation import Reputations
from sayso_storage.record.retention import Retention
from sayso_storage.record.runs import Runs
from sayso_storage.record.spending import Spending
from sayso_storage.record.tokens import Tokens


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.runs = Runs(database)
        self.queries = Queries(database)
        self.changes = Changes(database)
        self.tokens = Tokens(database)
        self.halts = Halts(database)
        self.facts = Facts(database)
        self.spending = Spending(database)
        self.reputations = Reputations(database)
        self.retention = Retention(database)

    def secret(self, name: str) -> bytes:
        """Return a random key that the whole fleet shares. The first process to ask makes it."""
        (row,) = self.database.write(
            """INSERT INTO sayso.secrets (name, value) VALUES (:name, :value)
               ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING value""",
            name=name,
            value=secrets.token_hex(32),
        )
        return bytes.fromhex(row[0])
