"""Pruning, a small batch at a time."""

from sayso_core.limits import Limits
from sayso_core.state.places import Wait
from sayso_storage.database import Database, as_json
from sayso_storage.record import audit, indexing, pages
from sayso_storage.record.memory import SqlMemory


class Retention:
    """Each function returns how many rows it took, so that its caller knows whether to go on."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def prune_runs(self, age: float, limit: int) -> int:
        database = self._database
        found = database.read(
            f"""SELECT id FROM sayso.runs
                WHERE waits_in = '{Wait.RETENTION}' AND due_at < $now - :age
                ORDER BY due_at LIMIT :limit""",
            age=age,
            limit=limit,
        )
        if found:
            ids = as_json([id for (id,) in found])
            database.write(pages.DROP, ids=ids)
            database.write("DELETE FROM sayso.runs WHERE id $in(:ids) AND key IS NULL", ids=ids)
            # The key stays for good, so that a late repeat of the request cannot run again.
            database.write(
                """UPDATE sayso.runs SET version = version + 1, waits_in = NULL, request = NULL,
                       work = NULL, review = NULL, outcome = NULL, events = NULL,
                       tenant = '', requester = '', agents = ''
                   WHERE id $in(:ids)""",
                ids=ids,
            )
            database.write("UPDATE sayso.search SET standing = '' WHERE run_id $in(:ids)", ids=ids)
            indexing.forget(database, [id for (id,) in found])
        return len(found)

    def prune_all(self, limits: Limits, reputation_age: float, limit: int) -> bool:
        """Prune one batch of each kind, and return True if any batch was full."""
        database = self._database
        taken = [
            self.prune_runs(limits.keep_runs, limit),
            audit.prune(database, limits.keep_audit, limit) if limits.keep_audit else 0,
            SqlMemory(database, limits.keep_conversations).prune(limit),
        ]
        for table, key, time, age in (
            ("facts", "tenant, requester, conversation", "updated_at", limits.keep_runs),
            ("reputation", "tenant, agent, action, day", "day * 86400.0", reputation_age),
            ("plans", "id", "expires_at", 3600),
            ("notices", "channel, run_id, generation, kind", "expires_at", 60),
        ):
            taken.append(self.prune(table, key, time, age, limit))
        return max(taken) >= limit

    def prune(self, table: str, key: str, time: str, age: float, limit: int) -> int:
        """Delete a table's old rows. `key` lists its key columns, and `time` is in seconds."""
        old = f"SELECT {key} FROM sayso.{table} WHERE {time} < $now - :age LIMIT :limit"
        statement = f"DELETE FROM sayso.{table} WHERE ({key}) IN ({old}) RETURNING 1"
        return len(self._database.write(statement, age=age, limit=limit))
