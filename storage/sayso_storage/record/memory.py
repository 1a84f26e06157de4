"""Conversations' memory in SQL, one row for each run."""

from collections.abc import Sequence

from sayso_core.models.conversations import ConversationInfo, ConversationKey, Exchange
from sayso_core.state.records import moment
from sayso_storage.database import Database, as_json

_KEY = "tenant, requester, conversation"
_WHOSE = "tenant = :tenant AND requester = :requester AND conversation = :conversation"
_RECENT = 2000  # A listing looks through this many exchanges first.


class SqlMemory:
    def __init__(self, database: Database, keep: float) -> None:
        self._database, self._keep = database, keep

    def recall(self, key: ConversationKey) -> list[Exchange]:
        found = self._database.read(
            f"""SELECT exchange FROM sayso.exchanges WHERE {_WHOSE} AND at + :keep > $now
                ORDER BY at, run_id""",
            keep=self._keep,
            **key._asdict(),
        )
        return [Exchange.model_validate_json(text) for (text,) in found]

    def add(self, key: ConversationKey, exchange: Exchange) -> None:
        self._database.write(
            f"""INSERT INTO sayso.exchanges ({_KEY}, run_id, at, exchange)
                VALUES (:tenant, :requester, :conversation, :run_id, :at, :exchange)
                ON CONFLICT DO NOTHING""",
            run_id=exchange.run_id,
            at=exchange.at.timestamp(),
            exchange=_text(exchange),
            **key._asdict(),
        )

    def revise(self, key: ConversationKey, changed: Sequence[Exchange]) -> None:
        self._database.write(
            f"""UPDATE sayso.exchanges SET exchange = given.body
                FROM $rows(:changed, id text, body text) WHERE {_WHOSE} AND run_id = given.id""",
            changed=as_json([{"id": each.run_id, "body": _text(each)} for each in changed]),
            **key._asdict(),
        )

    def drop(self, key: ConversationKey, run_ids: Sequence[str]) -> None:
        self._database.write(
            f"DELETE FROM sayso.exchanges WHERE {_WHOSE} AND run_id $in(:ids)",
            ids=as_json(run_ids),
            **key._asdict(),
        )

    def erase(self, key: ConversationKey) -> None:
        self._database.write(f"DELETE FROM sayso.exchanges WHERE {_WHOSE}", **key._asdict())

    def listing(self, tenant: str, limit: int) -> list[ConversationInfo]:
        beyond = "SELECT 1 FROM sayso.exchanges WHERE tenant = :tenant LIMIT 1 OFFSET :recent"
        recent = _RECENT
        while True:
            found = self._among_recent(tenant, recent, limit)
            if len(found) == limit or not self._database.read(beyond, tenant=tenant, recent=recent):
                return found
            recent *= 8

    def _among_recent(self, tenant: str, recent: int, limit: int) -> list[ConversationInfo]:
        found = self._database.read(
            f"""SELECT requester, conversation, count(*), sum(length(exchange)), max(at)
                FROM sayso.exchanges
                WHERE at + :keep > $now AND ({_KEY}) IN (
                    SELECT {_KEY} FROM sayso.exchanges WHERE tenant = :tenant
                    ORDER BY at DESC LIMIT :recent)
                GROUP BY requester, conversation ORDER BY max(at) DESC LIMIT :limit""",
            tenant=tenant,
            keep=self._keep,
            recent=recent,
            limit=limit,
        )
        return [
            ConversationInfo(
                requester=requester, conversation=name, runs=runs, size=size, updated_at=moment(at)
            )
            for requester, name, runs, size, at in found
        ]

    def prune(self, limit: int) -> int:
        """Delete expired exchanges, and the facts of each conversation that has none left."""
        database = self._database
        old = f"SELECT {_KEY}, run_id FROM sayso.exchanges WHERE at < $now - :keep LIMIT :limit"
        if not database.read(old, keep=self._keep, limit=1):
            return 0
        with database.transaction() as connection:
            gone = database.run(
                connection,
                f"DELETE FROM sayso.exchanges WHERE ({_KEY}, run_id) IN ({old}) RETURNING {_KEY}",
                keep=self._keep,
                limit=limit,
            )
            database.run(
                connection,
                f"""DELETE FROM sayso.facts WHERE ({_KEY}) IN (
                    SELECT {_KEY} FROM $rows(:keys, tenant text, requester text, conversation text)
                    WHERE NOT EXISTS (
                        SELECT 1 FROM sayso.exchanges AS kept
                        WHERE (kept.tenant, kept.requester, kept.conversation)
                            = (given.tenant, given.requester, given.conversation)))""",
                keys=as_json([ConversationKey(*row)._asdict() for row in gone]),
            )
        return len(gone)


def _text(exchange: Exchange) -> str:
    return exchange.model_dump_json(exclude_defaults=True)
