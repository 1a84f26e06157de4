"""Idempotency records: a lease while a request is in progress, and then its answer."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sayso_storage.database import Database, as_json


class KeyedRequest(NamedTuple):
    id: str
    fingerprint: str
    holder: str
    status: int | None = None  # The status is None while the request is in progress.
    answer: str | None = None


class IdempotencyRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def write(self, entries: Sequence[KeyedRequest], lease: float) -> set[str]:
        """Claim keys and store answers, in one statement. Return the holders that succeeded.

        Only its holder may answer a record, and another may take it once the lease has lapsed.
        The ids must differ. They are locked in order, so that two servers cannot deadlock.
        """
        written = self._database.write(
            """INSERT INTO sayso.idempotency AS kept
                   (id, fingerprint, holder, claimed_at, status, answer)
               SELECT id, fingerprint, holder, $now, status, answer
               FROM $rows(:rows, id text, fingerprint text, holder text, status integer,
                          answer text)
               WHERE true ORDER BY id
               ON CONFLICT (id) DO UPDATE
               SET holder = excluded.holder, status = excluded.status, answer = excluded.answer,
                   claimed_at = CASE WHEN kept.holder = excluded.holder
                                     THEN kept.claimed_at ELSE excluded.claimed_at END
               WHERE kept.status IS NULL AND kept.fingerprint = excluded.fingerprint
                 AND (kept.holder = excluded.holder
                      OR excluded.status IS NULL AND kept.claimed_at < $now - :lease)
               RETURNING holder""",
            rows=as_json([entry._asdict() for entry in entries]),
            lease=lease,
        )
        return {holder for (holder,) in written}

    def load(self, ids: Collection[str]) -> dict[str, KeyedRequest]:
        found = self._database.read(
            """SELECT id, fingerprint, holder, status, answer FROM sayso.idempotency
               WHERE id $in(:ids)""",
            ids=as_json(list(ids)),
        )
        return {row[0]: KeyedRequest(*row) for row in found}

    def release(self, entry: KeyedRequest) -> None:
        self._database.write(
            "DELETE FROM sayso.idempotency WHERE id = :id AND holder = :holder AND status IS NULL",
            id=entry.id,
            holder=entry.holder,
        )
