"""Reading the audit, newest first. Every filter has an index, so old entries are found quickly."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from sayso_core import exact_json
from sayso_core.oversight.audit import LoggedEntry
from sayso_core.review.row_keys import row_id
from sayso_core.search.matches import Match, all_of
from sayso_core.state.records import moment
from sayso_core.values import JsonObject
from sayso_storage.database import Database, as_json
from sayso_storage.record.changes import RECEIPT, Rows
from sayso_storage.record.search_sql import SearchSql

# An index of runs has to read every match before it can sort their entries. If matches are common,
# it is quicker to test this many entries in order, so that is tried first.
TESTED_FIRST = 4000
_LAST_ID = 2**63 - 1
# Ids and times can disagree by this many seconds, since a statement takes its time before it waits
# for locks and draws its id.
_SKEW = 600
_SELECT = "SELECT id, at, run_id, kind, actor, detail FROM sayso.audit AS entry"


@dataclass(frozen=True, kw_only=True)
class EntryFilter:
    tenant: str
    run_ids: Collection[str] | None = None
    actor: str | None = None
    kind: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    matches: Sequence[Match] = ()  # The entry's run must match these.
    fragment: str = ""  # An entry that is not in the search index must hold this text instead.
    commits: bool = False  # If it is true, only commits and the erasures of `rows` are wanted.
    rows: Rows | None = None


def entries(
    database: Database, wanted: EntryFilter, before: int | None, batch: int
) -> Iterator[LoggedEntry]:
    """Yield the entries that pass the filter, which are read `batch` at a time."""
    low = _first_at(database, wanted.since.timestamp() - _SKEW) if wanted.since else 0
    high = _LAST_ID if before is None else before
    if wanted.until:
        high = min(high, _first_at(database, wanted.until.timestamp() + _SKEW))
    if wanted.run_ids is not None or (wanted.rows and wanted.rows.key):
        stretches = [(low, high, True)]
    elif wanted.matches or wanted.rows:
        edge = _edge(database, wanted.tenant, low, high)
        stretches = [(edge, high, False), (low, edge, True)]
    else:
        stretches = [(low, high, False)]
    for start, end, by_run in stretches:
        while start < end:
            found = _read(database, wanted, start, end, batch, by_run=by_run)
            yield from found
            end = found[-1].id if len(found) == batch else start


def requests(database: Database, run_ids: Collection[str]) -> dict[str, JsonObject]:
    """Return who asked for each run, in what words and why. This outlives the run."""
    found = database.read(
        """SELECT run_id, actor, detail FROM sayso.audit
           WHERE run_id $in(:ids) AND kind || '' = 'submitted'""",
        ids=as_json(list(run_ids)),
    )
    asked = {}
    for run_id, actor, text in found:
        detail = exact_json.loads(text)
        said = {name: detail.get(name) for name in ("agent", "intent", "reason", "undoes")}
        asked[run_id] = {"requester": actor, **said}
    return asked


def _read(
    database: Database, wanted: EntryFilter, low: int, high: int, limit: int, *, by_run: bool
) -> list[LoggedEntry]:
    sql = SearchSql(database)

    def scan(conditions: list[str], *, in_order: bool) -> str:
        # How the columns are written decides the index: by tenant, by actor or kind, or by run.
        by_tenant = in_order and not (wanted.actor or wanted.kind or wanted.commits)
        id = "id" if by_tenant else "(id + 0)"
        tenant = "tenant" if in_order else "tenant || ''"
        conditions = [
            f"{tenant} = {sql.bound(wanted.tenant)}",
            f"{id} >= {sql.bound(low)} AND {id} < {sql.bound(high)}",
            sql.between("at", wanted.since, wanted.until),
            *conditions,
        ]
        if wanted.actor:
            conditions.append(f"lower(actor) = lower({sql.bound(wanted.actor)})")
        if wanted.kind:
            conditions.append(f"kind = {sql.bound(wanted.kind.lower())}")
        return f"""SELECT * FROM ({_SELECT} WHERE {" AND ".join(conditions)}
                   ORDER BY {id} DESC LIMIT :limit) AS scan_{len(sql.parameters)}"""

    scans = [scan(_of_runs(sql, wanted, by_run=by_run), in_order=not by_run)]
    if wanted.rows and wanted.run_ids is None:
        table, key = wanted.rows.table, wanted.rows.key
        named = exact_json.dumps({"table": table, **({"row": row_id(key)} if key else {})})
        erasures = ["kind = 'erased'", _contains(sql, "detail", named.strip("{}"))]
        scans.append(scan(erasures, in_order=True))
    elif by_run and wanted.run_ids is None and not wanted.commits:
        scans.append(scan(["run_id IS NULL", _has_fragment(sql, wanted)], in_order=False))
    found = database.read(
        f"{' UNION ALL '.join(scans)} ORDER BY id DESC LIMIT :limit", limit=limit, **sql.parameters
    )
    return [
        LoggedEntry(
            id=id, at=moment(at), run_id=run, kind=kind, actor=by, detail=exact_json.loads(detail)
        )
        for id, at, run, kind, by, detail in found
    ]


def _of_runs(sql: SearchSql, wanted: EntryFilter, *, by_run: bool) -> list[str]:
    """With `by_run`, the narrowest filter finds the runs, and the others only test them."""
    conditions = ["kind = 'executed'"] if wanted.commits else []
    match, rows = all_of(*wanted.matches) if wanted.matches else None, wanted.rows
    if wanted.run_ids is not None:
        conditions.append(f"run_id $in({sql.bound(as_json(list(wanted.run_ids)))})")
    elif by_run and rows and (rows.key or not match):
        changed = f"SELECT run_id FROM {rows.changes(sql)} WHERE generation = {RECEIPT}"
        conditions.append(f"run_id IN ({changed})")
        rows = None
    elif by_run and match:
        conditions.append(f"run_id IN (SELECT run_id FROM {sql.rows(match)})")
        match = None
    if rows:
        conditions.append(
            f"""(SELECT true FROM sayso.changes WHERE run_id = entry.run_id
                 AND generation = {RECEIPT} AND {rows.test(sql)} LIMIT 1)"""
        )
    if match:
        unindexed = "false" if wanted.commits else _has_fragment(sql, wanted)
        holds = sql.holds(match, "entry.run_id")
        conditions.append(f"({holds} OR is_indexed IS NULL AND {unindexed})")
    elif wanted.fragment and not wanted.matches:
        conditions.append(_has_fragment(sql, wanted))
    return conditions


def _has_fragment(sql: SearchSql, wanted: EntryFilter) -> str:
    return _contains(sql, "lower(coalesce(run_id, '') || kind || actor || detail)", wanted.fragment)


def _contains(sql: SearchSql, column: str, part: str) -> str:
    escaped = part.replace("!", "!!").replace("%", "!%").replace("_", "!_")
    return f"{column} LIKE {sql.bound(f'%{escaped}%')} ESCAPE '!'"


def _edge(database: Database, tenant: str, low: int, high: int) -> int:
    found = database.read(
        """SELECT id FROM sayso.audit WHERE tenant = :tenant AND id >= :low AND id < :high
           ORDER BY id DESC LIMIT 1 OFFSET :skipped""",
        tenant=tenant,
        low=low,
        high=high,
        skipped=TESTED_FIRST - 1,
    )
    return int(found[0][0]) if found else low


def _first_at(database: Database, time: float) -> int:
    """Ids rise with time, so a bisection spares every write an index on the time."""
    low, high = 0, (database.read("SELECT max(id) FROM sayso.audit")[0][0] or 0) + 1
    while low < high:
        middle = (low + high) // 2
        statement = "SELECT at FROM sayso.audit WHERE id >= :id ORDER BY id LIMIT 1"
        found = database.read(statement, id=middle)
        low, high = (middle + 1, high) if found and found[0][0] < time else (low, middle)
    return low
