"""Reading the audit, newest first, at a bounded cost for each page."""

import re

import orjson

from sayso_core.oversight.audit import AuditSearch, LoggedEntry
from sayso_core.state.records import moment
from sayso_storage.database import Database

MOST_SCANNED = 20_000  # entries for one page
_LAST_ID = 2**63 - 1
_SKEW = 600  # seconds; a statement's time is taken before it waits for locks and draws its id
_SELECT = "SELECT id, at, run_id, kind, actor, detail FROM sayso.audit"


def stretch(database: Database, tenant: str, search: AuditSearch) -> tuple[int, int, bool]:
    """The ids that one page looks at, from low up to but not high, and whether more lie below."""
    low = _first_at(database, search.since.timestamp() - _SKEW) if search.since else 0
    high = int(search.after) if search.after else _LAST_ID
    if search.until:
        high = min(high, _first_at(database, search.until.timestamp() + _SKEW))
    if search.run:
        return low, high, False
    edge = database.read(
        """SELECT id FROM sayso.audit WHERE tenant = :tenant AND id >= :low AND id < :high
           ORDER BY id DESC LIMIT 1 OFFSET :skipped""",
        tenant=tenant,
        low=low,
        high=high,
        skipped=MOST_SCANNED - 1,
    )
    return (edge[0][0], high, True) if edge else (low, high, False)


def candidates(
    database: Database, tenant: str, search: AuditSearch, low: int, high: int, limit: int
) -> list[LoggedEntry]:
    """Entries that pass every filter but `text`, which only narrows them here."""
    # The two databases fold case alike only in ASCII, and JSON escapes some of that.
    words = re.findall(r"[a-z0-9@.-]+", (search.text or "").lower())
    filters = {
        "run_id = :run": search.run,
        "lower(actor) = lower(:actor)": search.actor,
        "kind = lower(:kind)": search.kind,
        "at >= :since": search.since,
        "at < :until": search.until,
        "lower(coalesce(run_id, '') || kind || actor || detail) LIKE :word": words,
    }
    found = database.read(
        f"""{_SELECT} WHERE tenant {"|| ''" if search.run else ""} = :tenant
            AND id >= :low AND id < :high
            {" ".join(f"AND {condition}" for condition, given in filters.items() if given)}
            ORDER BY id {"+ 0" if search.run else ""} DESC LIMIT :limit""",
        tenant=tenant,
        low=low,
        high=high,
        limit=limit,
        run=search.run,
        actor=search.actor,
        kind=search.kind,
        since=search.since and search.since.timestamp(),
        until=search.until and search.until.timestamp(),
        word=f"%{max(words, key=len, default='')}%",
    )
    return [
        LoggedEntry(
            id=id, at=moment(at), run_id=run, kind=kind, actor=actor, detail=orjson.loads(detail)
        )
        for id, at, run, kind, actor, detail in found
    ]


def _first_at(database: Database, time: float) -> int:
    """Ids rise with time, so a bisection spares every write an index on the time."""
    low, high = 0, (database.read("SELECT max(id) FROM sayso.audit")[0][0] or 0) + 1
    while low < high:
        middle = (low + high) // 2
        statement = "SELECT at FROM sayso.audit WHERE id >= :id ORDER BY id LIMIT 1"
        found = database.read(statement, id=middle)
        low, high = (middle + 1, high) if found and found[0][0] < time else (low, middle)
    return low
