"""Which notices each channel owes. A row stays until its review expires, so none is owed twice."""

from collections.abc import Sequence
from typing import NamedTuple

from sayso_storage.database import Database, as_json

_KEY = "channel, run_id, generation, kind"


class Opened(NamedTuple):
    run_id: str
    generation: int
    tenant: str
    parked_at: float
    expires_at: float


class Notice(NamedTuple):
    run_id: str
    generation: int
    kind: str
    attempts: int


def unseen(database: Database, channel: str, since: float, limit: int) -> list[Opened]:
    """Return the open reviews that the channel has no notices for, oldest first."""
    found = database.read(
        """SELECT id, generation, tenant, parked_at, due_at FROM sayso.runs AS run
           WHERE state = 'parked' AND parked_at >= :since AND due_at + 0 > $now AND NOT EXISTS (
               SELECT 1 FROM sayso.notices AS notice WHERE channel = :channel
               AND notice.run_id = run.id AND notice.generation = run.generation)
           ORDER BY parked_at LIMIT :limit""",
        channel=channel,
        since=since,
        limit=limit,
    )
    return [Opened(*row) for row in found]


def add(database: Database, channel: str, owed: Sequence[tuple[Opened, str, float | None]]) -> None:
    """Add notices, each given as a review, a kind and a due time. None means never."""
    database.write(
        f"""INSERT INTO sayso.notices ({_KEY}, due_at, expires_at)
            SELECT :channel, run_id, generation, kind, due_at, expires_at FROM $rows(:owed,
                run_id text, generation integer, kind text, due_at float8, expires_at float8)
            WHERE true ORDER BY run_id, kind ON CONFLICT DO NOTHING""",
        channel=channel,
        owed=as_json([{**seen._asdict(), "kind": kind, "due_at": at} for seen, kind, at in owed]),
    )


def claim(database: Database, channel: str, seconds: float, limit: int) -> list[Notice]:
    """Take notices that are due. If their sender dies, they fall due again after `seconds`."""
    due = f"""SELECT {_KEY} FROM sayso.notices WHERE channel = :channel AND due_at <= $now
              ORDER BY due_at LIMIT :limit"""
    # Reading first spares SQLite its write lock on every quiet round.
    if not database.read(due, channel=channel, limit=1):
        return []
    found = database.write(
        f"""UPDATE sayso.notices SET attempts = attempts + 1, due_at = $now + :seconds
            WHERE ({_KEY}) IN ({due} $lock(FOR UPDATE SKIP LOCKED))
            RETURNING run_id, generation, kind, attempts""",
        channel=channel,
        seconds=seconds,
        limit=limit,
    )
    return [Notice(*row) for row in found]


def settle(database: Database, channel: str, delays: dict[Notice, float | None]) -> None:
    """Each notice is tried again after its delay, or with None never again."""
    database.write(
        """UPDATE sayso.notices SET due_at = $now + given.delay
           FROM $rows(:delays, run_id text, generation integer, kind text, delay float8)
           WHERE channel = :channel AND sayso.notices.run_id = given.run_id
             AND sayso.notices.generation = given.generation AND sayso.notices.kind = given.kind""",
        channel=channel,
        delays=as_json([{**notice._asdict(), "delay": delay} for notice, delay in delays.items()]),
    )
