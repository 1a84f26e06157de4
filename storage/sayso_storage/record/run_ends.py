"""Finding the runs whose end a channel has not yet been told of.

A run that has ended waits to be pruned, or for an effect to be settled. Its `due_at` is then the
time at which it began to wait, so the index of due runs lists these in order.
"""

from typing import NamedTuple

from sayso_core.state.places import Wait
from sayso_storage.database import Database


class Ended(NamedTuple):
    run_id: str
    generation: int
    tenant: str
    ended_at: float


def cursor(database: Database, channel: str, default: float) -> float:
    """The cursor is stored, so that a restart neither repeats old ends nor misses new ones."""
    select = "SELECT since FROM sayso.end_cursors WHERE channel = :channel"
    if found := database.read(select, channel=channel):
        return float(found[0][0])
    move_cursor(database, channel, default)
    return default


def move_cursor(database: Database, channel: str, since: float) -> None:
    database.write(
        """INSERT INTO sayso.end_cursors (channel, since) VALUES (:channel, :since)
           ON CONFLICT (channel) DO UPDATE SET since = excluded.since
           WHERE sayso.end_cursors.since < excluded.since""",
        channel=channel,
        since=since,
    )


def unseen(database: Database, channel: str, since: float, limit: int) -> list[Ended]:
    found = database.read(
        f"""SELECT id, generation, tenant, due_at FROM sayso.runs AS run
            WHERE waits_in IN ('{Wait.RETENTION}', '{Wait.SETTLEMENT}') AND due_at >= :since
              AND NOT EXISTS (
                SELECT 1 FROM sayso.notices AS notice WHERE channel = :channel
                AND notice.run_id = run.id AND notice.kind = 'ended')
            ORDER BY due_at LIMIT :limit""",
        channel=channel,
        since=since,
        limit=limit,
    )
    return [Ended(*row) for row in found]
