"""When each receiver of notices may next be sent to. Every worker keeps to the same pace."""

from collections.abc import Collection

from sayso_storage.database import Database, as_json
from sayso_storage.record.notices import Notice


def take_turn(database: Database, receiver: str, channel: str, seconds: float) -> bool:
    """Become the receiver's only sender for up to `seconds`, if the channel has a notice due."""
    # Reading first spares SQLite its write lock on every quiet round.
    if not database.read(
        """SELECT 1 FROM sayso.notices WHERE channel = :channel AND due_at <= $now AND NOT EXISTS (
               SELECT 1 FROM sayso.receivers WHERE id = :receiver AND free_at > $now) LIMIT 1""",
        channel=channel,
        receiver=receiver,
    ):
        return False
    taken = database.write(
        """INSERT INTO sayso.receivers (id, free_at) VALUES (:receiver, $now + :seconds)
           ON CONFLICT (id) DO UPDATE SET free_at = excluded.free_at
           WHERE sayso.receivers.free_at <= $now RETURNING id""",
        receiver=receiver,
        seconds=seconds,
    )
    return bool(taken)


def end_turn(database: Database, receiver: str, pause: float) -> None:
    database.write(
        "UPDATE sayso.receivers SET free_at = $now + :pause WHERE id = :receiver",
        receiver=receiver,
        pause=pause,
    )


def put_back(database: Database, channel: str, notices: Collection[Notice]) -> None:
    """The receiver asked for a pause, so these are due again and their attempt does not count."""
    database.write(
        """UPDATE sayso.notices SET due_at = $now, attempts = attempts - 1
           FROM $rows(:notices, run_id text, generation integer, kind text)
           WHERE channel = :channel AND sayso.notices.run_id = given.run_id
             AND sayso.notices.generation = given.generation AND sayso.notices.kind = given.kind""",
        channel=channel,
        notices=as_json([notice._asdict() for notice in notices]),
    )
