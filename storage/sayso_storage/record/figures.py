"""Figures about one tenant's runs. Ids begin with their time, so ranges of ids are spans of time.

Every query reads a bounded stretch of the listing's index, and adds no index for writes to keep.
"""

from collections.abc import Sequence

from sayso_core.state.runs import OPEN, State
from sayso_storage.database import Database, as_json

_IN_STATE = "FROM sayso.runs WHERE tenant = :tenant AND state = :state"


def newest_runs(state: State, most: int, since: str = "''") -> str:
    """Return a table of the tenant's newest runs in a state. `since` is SQL for the lowest id.

    The inner query selects only ids, which the listing's index holds. For any other column, the
    planner may walk the primary key instead, and then reads every run to find that none match.
    """
    return f"""(SELECT id AS newest FROM sayso.runs
                WHERE tenant = :tenant AND state = '{State(state)}' AND id >= {since}
                ORDER BY id DESC LIMIT {most:d}) AS listed JOIN sayso.runs AS run ON id = newest"""


def id_at(time: float) -> str:
    """Return the start of the ids that are drawn at this time."""
    return f"{min(max(round(time * 1000), 0), 16**11 - 1):011x}"


def _time_of(id: str) -> float:
    return int(id[:11], 16) / 1000


def now(database: Database) -> float:
    return float(database.read("SELECT $now")[0][0])


def open_counts(database: Database, tenant: str) -> dict[str, int]:
    """A plan for any state would expect a large share of all runs, and start parallel workers."""
    statement = "SELECT count(*) FROM sayso.runs WHERE tenant = :tenant AND state = '{}'"
    return {state: database.read(statement.format(state), tenant=tenant)[0][0] for state in OPEN}


def open_by_agent(
    database: Database, tenant: str, state: State, newest: int
) -> list[tuple[list[str], int]]:
    """Count the newest runs in a state by the agents that took part in them."""
    found = database.read(
        f"SELECT agents, count(*) FROM {newest_runs(state, newest)} GROUP BY 1", tenant=tenant
    )
    return [([name for name in agents.split("\t") if name], count) for agents, count in found]


def reach_back(database: Database, tenant: str, state: State, since: float, most: int) -> float:
    """Return `since`, or a later time if more than `most` runs in this state began after it."""
    found = database.read(
        f"SELECT id {_IN_STATE} AND id >= :since ORDER BY id DESC LIMIT 1 OFFSET :most",
        tenant=tenant,
        state=state,
        since=id_at(since),
        most=most,
    )
    return _time_of(found[0][0]) + 0.001 if found else since


def counts_between(
    database: Database, tenant: str, state: State, spans: Sequence[tuple[float, float]]
) -> list[int]:
    """Count the runs in a state that began in each span."""
    found = database.read(
        f"""SELECT (SELECT count(*) {_IN_STATE} AND id >= given.low AND id < given.high)
            FROM $rows(:spans, low text, high text) ORDER BY given.low""",
        tenant=tenant,
        state=state,
        spans=as_json([{"low": id_at(low), "high": id_at(high)} for low, high in spans]),
    )
    return [count for (count,) in found]


def waits(
    database: Database, tenant: str, state: State, since: float, newest: int
) -> list[tuple[float, float]]:
    """Return when each of the newest runs in a state began, and how long its review waited."""
    found = database.read(
        f"""SELECT id, (SELECT max(at) FROM sayso.audit WHERE run_id = run.id AND kind = 'decided')
                       - parked_at
            FROM {newest_runs(state, newest, ":since")} WHERE parked_at IS NOT NULL""",
        tenant=tenant,
        since=id_at(since),
    )
    return [(_time_of(id), wait) for id, wait in found if wait is not None and wait >= 0]


def next_expiry(database: Database, tenant: str) -> float | None:
    found = database.read(
        """SELECT due_at FROM sayso.runs WHERE tenant = :tenant AND state = 'parked'
           ORDER BY due_at LIMIT 1""",
        tenant=tenant,
    )
    return found[0][0] if found else None
