"""What app code has established in a conversation, such as who the customer is."""

from sqlalchemy import Connection

from sayso_core import exact_json
from sayso_core.state.records import Record
from sayso_core.values import JsonObject
from sayso_storage.database import Database

_WHOSE = "tenant = :tenant AND requester = :requester AND conversation = :conversation"
_SAVE = """
    INSERT INTO sayso.facts (tenant, requester, conversation, facts, updated_at)
    VALUES (:tenant, :requester, :conversation, :facts, $now)
    ON CONFLICT (tenant, requester, conversation)
    DO UPDATE SET facts = excluded.facts, updated_at = excluded.updated_at"""


class Facts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, run: Record) -> JsonObject:
        if run.conversation is None:
            return {}
        found = self._database.read(f"SELECT facts FROM sayso.facts WHERE {_WHOSE}", **_whose(run))
        return dict(exact_json.loads(found[0][0])) if found else {}

    def save(self, run: Record, facts: JsonObject, connection: Connection | None = None) -> None:
        if run.conversation is None:
            return
        if connection is None:
            self._database.write(_SAVE, facts=exact_json.dumps(facts), **_whose(run))
        else:
            self._database.run(connection, _SAVE, facts=exact_json.dumps(facts), **_whose(run))

    def erase(self, tenant: str, requester: str, conversation: str) -> None:
        self._database.write(
            f"DELETE FROM sayso.facts WHERE {_WHOSE}",
            tenant=tenant,
            requester=requester,
            conversation=conversation,
        )


def _whose(run: Record) -> dict[str, str | None]:
    return {"tenant": run.tenant, "requester": run.requester, "conversation": run.conversation}
