"""Reading the audit, newest first. Every filter has an index, so old entries are found quickly."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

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
LONGEST_STRETCH = 64_000  # A search can only be ended between two stretches.
_LAST_ID = 2**63 - 1
# Ids and times can disagree by this many seconds, since a statement takes its time before it waits
# for locks and draws its id.
_SKEW = 600
_IDS_BY_RUN = 20_000

_Index = Literal["tenant", "actor", "kind", "run"]
_Stretch = tuple[int, int, _Index]  # It holds the ids from the first up to before the second.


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


class Batch(NamedTuple):
    entries: Sequence[LoggedEntry]
    reached: int  # Every entry from this id up has now been looked at.


def batches(
    database: Database, wanted: EntryFilter, before: int | None, size: int
) -> Iterator[Batch]:
    """Yield the entries that pass the filter. A long search yields empty batches on its way."""
    low = _first_at(database, wanted.since.timestamp() - _SKEW) if wanted.since else 0
    high = _LAST_ID if before is None else before
    if wanted.until:
        high = min(high, _first_at(database, wanted.until.timestamp() + _SKEW))
    for start, end, index in _stretches(database, wanted, low, high):
        runs = _run_ids(database, wanted) if index == "run" else None
        # By run, each statement reads every match, so it keeps the ids of many batches.
        limit = size if runs is None else _IDS_BY_RUN
        while start < end:
            ids = _ids(database, wanted, (start, end, index), runs, limit)
            for first in range(0, len(ids), size):
                some = ids[first : first + size]
                yield Batch(_load(database, some), some[-1])
            end = ids[-1] if len(ids) == limit else start
        if start > low:
            yield Batch((), start)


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


def _stretches(database: Database, wanted: EntryFilter, low: int, high: int) -> Iterator[_Stretch]:
    """Yield ranges of ids, newest first, each with the index that suits it.

    Nothing says how far back the next match lies. So more and more entries are tested, until
    fewer runs than that match.
    """
    if wanted.run_ids is not None or (wanted.rows and wanted.rows.key):
        yield low, high, "run"
        return
    index, reach = _index_in_order(database, wanted, low, high), TESTED_FIRST
    while (wanted.matches or wanted.rows or wanted.fragment) and low < high:
        for tested in range(0, reach, LONGEST_STRETCH):
            edge = _edge(database, wanted, (low, high, index), min(reach - tested, LONGEST_STRETCH))
            yield edge, high, index
            if (high := edge) <= low:
                return
        reach *= 4
        if wanted.matches or wanted.rows:
            sql = SearchSql(database)
            if sql.count(_runs_by_index(sql, wanted), reach) < reach:
                yield low, high, "run"
                return
    yield low, high, index


def _index_in_order(database: Database, wanted: EntryFilter, low: int, high: int) -> _Index:
    """Of an actor and a kind, the rarer one is looked up, and the other is tested."""
    if not wanted.actor:
        return "kind" if wanted.kind or wanted.commits else "tenant"
    if not wanted.kind:
        return "actor"
    actor_edge = _edge(database, wanted, (low, high, "actor"), TESTED_FIRST)
    kind_edge = _edge(database, wanted, (low, high, "kind"), TESTED_FIRST)
    return "actor" if actor_edge <= kind_edge else "kind"


def _edge(database: Database, wanted: EntryFilter, stretch: _Stretch, reach: int) -> int:
    """Return the id that lies `reach` entries back in the index, or else the stretch's lowest."""
    low, _, index = stretch
    indexed = EntryFilter(
        tenant=wanted.tenant,
        actor=wanted.actor if index == "actor" else None,
        kind=(wanted.kind or "executed") if index == "kind" else None,
    )
    sql = SearchSql(database)
    statement = f"{_scan(sql, indexed, stretch, [])} LIMIT 1 OFFSET {sql.bound(reach - 1)}"
    found = database.read(statement, **sql.parameters)
    return int(found[0][0]) if found else low


def _scan(sql: SearchSql, wanted: EntryFilter, stretch: _Stretch, more: list[str]) -> str:
    """Return a query for ids, newest first. How its columns are written decides the index."""
    low, high, index = stretch
    id = "id" if index == "tenant" else "(id + 0)"
    tenant = "tenant || ''" if index == "run" else "tenant"
    conditions = [
        f"{tenant} = {sql.bound(wanted.tenant)}",
        f"{id} >= {sql.bound(low)} AND {id} < {sql.bound(high)}",
        sql.between("at", wanted.since, wanted.until),
        *more,
    ]
    if wanted.actor:
        actor = "lower(actor)" if index == "actor" else "lower(actor) || ''"
        conditions.append(f"{actor} = lower({sql.bound(wanted.actor)})")
    if wanted.kind:
        kind = "kind" if index == "kind" else "kind || ''"
        conditions.append(f"{kind} = {sql.bound(wanted.kind.lower())}")
    where = " AND ".join(conditions)
    return f"SELECT id FROM sayso.audit AS entry WHERE {where} ORDER BY {id} DESC"


def _ids(
    database: Database,
    wanted: EntryFilter,
    stretch: _Stretch,
    runs: Collection[str] | None,
    limit: int,
) -> list[int]:
    sql, (low, high, _) = SearchSql(database), stretch
    scans = [_scan(sql, wanted, stretch, _of_runs(sql, wanted, runs))]
    if wanted.rows and wanted.run_ids is None:
        table, key = wanted.rows.table, wanted.rows.key
        named = exact_json.dumps({"table": table, **({"row": row_id(key)} if key else {})})
        erasures = ["kind = 'erased'", _contains(sql, "detail", named.strip("{}"))]
        scans.append(_scan(sql, wanted, (low, high, "kind"), erasures))
    elif runs is not None and wanted.run_ids is None and not wanted.commits:
        scans.append(_scan(sql, wanted, stretch, ["run_id IS NULL", _has_fragment(sql, wanted)]))
    each = (f"SELECT id FROM ({scan} LIMIT :limit) AS scan_{n}" for n, scan in enumerate(scans))
    statement = f"{' UNION ALL '.join(each)} ORDER BY id DESC LIMIT :limit"
    return [id for (id,) in database.read(statement, limit=limit, **sql.parameters)]


def _load(database: Database, ids: Sequence[int]) -> list[LoggedEntry]:
    found = database.read(
        """SELECT id, at, run_id, kind, actor, detail
           FROM $rows(:ids, wanted bigint) JOIN sayso.audit ON id = wanted ORDER BY id + 0 DESC""",
        ids=as_json([{"wanted": id} for id in ids]),
    )
    return [
        LoggedEntry(
            id=id, at=moment(at), run_id=run, kind=kind, actor=by, detail=exact_json.loads(detail)
        )
        for id, at, run, kind, by, detail in found
    ]


def _run_ids(database: Database, wanted: EntryFilter) -> Collection[str]:
    """These are read apart, since the planner cannot tell how few they are."""
    if wanted.run_ids is not None:
        return wanted.run_ids
    sql = SearchSql(database)
    found = database.read(f"SELECT run_id FROM {_runs_by_index(sql, wanted)}", **sql.parameters)
    return {id for (id,) in found}


def _of_runs(sql: SearchSql, wanted: EntryFilter, runs: Collection[str] | None) -> list[str]:
    """If the narrowest filter has found the `runs`, then only the others are tested."""
    conditions = ["kind = 'executed'"] if wanted.commits else []
    match, rows = all_of(*wanted.matches) if wanted.matches else None, wanted.rows
    if runs is not None:
        conditions.append(f"run_id $in({sql.bound(as_json(list(runs)))})")
        if wanted.run_ids is None:
            match, rows = (match, None) if _is_found_by_rows(wanted) else (None, rows)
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


def _is_found_by_rows(wanted: EntryFilter) -> bool:
    return bool(wanted.rows and (wanted.rows.key or not wanted.matches))


def _runs_by_index(sql: SearchSql, wanted: EntryFilter) -> str:
    """Return the FROM and WHERE clauses that find runs by the narrowest filter."""
    if wanted.rows and _is_found_by_rows(wanted):
        return f"{wanted.rows.changes(sql)} WHERE generation = {RECEIPT}"
    return sql.rows(all_of(*wanted.matches))


def _has_fragment(sql: SearchSql, wanted: EntryFilter) -> str:
    return _contains(sql, "lower(coalesce(run_id, '') || kind || actor || detail)", wanted.fragment)


def _contains(sql: SearchSql, column: str, part: str) -> str:
    escaped = part.replace("!", "!!").replace("%", "!%").replace("_", "!_")
    return f"{column} LIKE {sql.bound(f'%{escaped}%')} ESCAPE '!'"


def _first_at(database: Database, time: float) -> int:
    """Ids rise with time, so a bisection spares every write an index on the time."""
    low, high = 0, (database.read("SELECT max(id) FROM sayso.audit")[0][0] or 0) + 1
    while low < high:
        middle = (low + high) // 2
        statement = "SELECT at FROM sayso.audit WHERE id >= :id ORDER BY id LIMIT 1"
        found = database.read(statement, id=middle)
        low, high = (middle + 1, high) if found and found[0][0] < time else (low, middle)
    return low
