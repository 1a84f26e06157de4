"""Reading runs."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection

from sayso_core.access.identity import Principal
from sayso_core.errors import Code, SaysoError
from sayso_core.state.events import Event
from sayso_core.state.places import Queue, Wait
from sayso_core.state.records import Record
from sayso_core.state.runs import OPEN, State
from sayso_storage.database import Database, as_json
from sayso_storage.record import rows, run_search
from sayso_storage.record.tokens import VALID

_KEPT = "request IS NOT NULL"  # A pruned run keeps only its key.


class Waiting(NamedTuple):
    id: str
    waits_in: Wait | Queue
    message_id: str | None


class Signer(NamedTuple):
    principal: Principal
    public_key: str


@lru_cache(maxsize=256)
def _to_signer(principal: str, public_key: str) -> Signer:
    return Signer(Principal.model_validate_json(principal), public_key)


class Queries:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, ids: Collection[str], *, work: bool = True) -> dict[str, Record]:
        found = self._database.read(
            f"""SELECT {rows.WHOLE if work else rows.FOR_VIEWING} FROM sayso.runs
                WHERE id $in(:ids) AND {_KEPT}""",
            ids=as_json([id for id in ids if id.isalnum()]),
        )
        return {row[0]: rows.to_record(row) for row in found}

    def answered(
        self, answers: Collection[tuple[str, str]]
    ) -> tuple[dict[str, Signer], dict[str, Record]]:
        """Given token ids and run ids, read the valid tokens and the runs in one statement."""
        given = [{"token_id": token_id, "run_id": run_id} for token_id, run_id in answers]
        found = self._database.read(
            f"""SELECT token_id, principal, public_key, {rows.WHOLE}
                FROM $rows(:answers, token_id text, run_id text)
                JOIN (SELECT id AS signer, principal, public_key FROM sayso.tokens WHERE {VALID})
                    AS token ON signer = token_id
                LEFT JOIN sayso.runs ON id = run_id AND {_KEPT}""",
            answers=as_json(given),
        )
        signers = {id: _to_signer(*rest) for id, *rest in {tuple(row[:3]) for row in found}}
        try:
            return signers, {row[3]: rows.to_record(row[3:]) for row in found if row[3]}
        except ValueError:
            return signers, {}  # `decide` loads them again, so that the run at fault fails alone.

    def one(self, id: str) -> Record | None:
        return self.load([id]).get(id)

    def by_key(self, key: str, connection: Connection | None = None) -> Record | None:
        statement = f"SELECT {_KEPT}, {rows.FOR_VIEWING} FROM sayso.runs WHERE key = :key"
        database = self._database
        found = (
            database.run(connection, statement, key=key)
            if connection
            else database.read(statement, key=key)
        )
        if found and not found[0][0]:
            raise SaysoError(
                Code.CONFLICT, f"This key started the run {found[0][1]}, which has been pruned."
            )
        return rows.to_record(found[0][1:]) if found else None

    def events(self, id: str, after: int) -> list[Event]:
        found = self._database.read("SELECT events FROM sayso.runs WHERE id = :id", id=id)
        return rows.to_events(id, found[0][0] or "", after) if found else []

    def first_page(self, tenant: str, states: Sequence[State], limit: int) -> list[Record]:
        """Return the newest runs, or the parked ones that expire first, for viewing."""
        wanted = run_search.RunFilter(tenant=tenant, states=states)
        ids = [id for _, id in run_search.page(self._database, wanted, None, limit)]
        loaded = self.load(ids, work=False)
        return [loaded[id] for id in ids if id in loaded]

    def successor(self, run_id: str) -> Record | None:
        """Return the live run that undoes, retries or answers this one."""
        found = self._database.read(
            f"""SELECT {rows.FOR_VIEWING} FROM sayso.runs
                WHERE succeeds = :id AND {rows.LIVE} AND {_KEPT}""",
            id=run_id,
        )
        return rows.to_record(found[0]) if found else None

    def open_ids(self, tenant: str, agent: str | None) -> list[str]:
        found = self._database.read(
            """SELECT id FROM sayso.runs WHERE tenant = :tenant AND state $in(:states)
               AND (:agent = '' OR replace(agents, :agent, '') <> agents)""",
            tenant=tenant,
            states=as_json(list(OPEN)),
            agent=rows.agent_key(agent),
        )
        # Asked to sort them, the planner would walk every run by its primary key.
        return sorted(id for (id,) in found)

    def backlog(self, tenant: str) -> int:
        statement = "SELECT count(*) FROM sayso.runs WHERE tenant = :tenant AND state = 'queued'"
        return int(self._database.read(statement, tenant=tenant)[0][0])

    def overdue(self, limit: int) -> list[Waiting]:
        """Return the longest overdue runs in each place, except those in an open transaction."""
        scans = " UNION ALL ".join(
            f"""SELECT * FROM (
                SELECT id, waits_in, message_id FROM sayso.runs
                WHERE waits_in = '{place}' AND due_at <= $now ORDER BY due_at LIMIT :limit
                {"$lock(FOR UPDATE SKIP LOCKED)" if place == Wait.CLAIM else ""}
            ) AS place_{number}"""
            for number, place in enumerate((Wait.CLAIM, Wait.TIMER, Wait.REVIEW, *Queue))
        )
        return [
            Waiting(id, rows.PLACES[place], sent)
            for id, place, sent in self._database.read(scans, limit=limit)
        ]

    def still_overdue(self, ids: Collection[str]) -> list[Record]:
        found = self._database.read(
            f"SELECT {rows.WHOLE} FROM sayso.runs WHERE id $in(:ids) AND due_at + 0 <= $now "
            f"AND {_KEPT}",
            ids=as_json(list(ids)),
        )
        return [rows.to_record(row) for row in found]

    def parked_since(
        self, after: tuple[float, str], older_than: float, limit: int
    ) -> list[tuple[float, str, int]]:
        """Return when each run was parked, its id and its generation, in that order."""
        found = self._database.read(
            """SELECT parked_at, id, generation FROM sayso.runs
               WHERE state = 'parked' AND (parked_at, id) > (:at, :id) AND parked_at < $now - :age
               ORDER BY parked_at, id LIMIT :limit""",
            at=after[0],
            id=after[1],
            age=older_than,
            limit=limit,
        )
        return [(at, id, generation) for at, id, generation in found]

    def parked_among(self, ids: Collection[str]) -> set[str]:
        found = self._database.read(
            "SELECT id FROM sayso.runs WHERE id $in(:ids) AND state || '' = 'parked'",
            ids=as_json([id for id in ids if id.isalnum()]),
        )
        return {id for (id,) in found}

    def counts(self) -> dict[str, int]:
        """Count the runs in each queue, in review and in settlement, across tenants."""
        places = (*Queue, Wait.REVIEW, Wait.SETTLEMENT)
        found = self._database.read(
            "SELECT waits_in, count(*) FROM sayso.runs WHERE waits_in $in(:places) GROUP BY 1",
            places=as_json(places),
        )
        return dict.fromkeys(places, 0) | dict(map(tuple, found))

    def oldest_parked_seconds(self) -> float:
        statement = "SELECT $now - min(parked_at) FROM sayso.runs WHERE state = 'parked'"
        return max(0.0, self._database.read(statement)[0][0] or 0)
