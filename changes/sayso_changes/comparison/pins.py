"""Pins: what a rehearsal stores, so that any worker can hold the commit to it. They are JSON.

A changed column is pinned as [before, after]. `before` is a fingerprint, or null if it is free.
`after` is null for a delete, a fingerprint for an exact value, or one of these:

    ["any"]                          The value is picked anew.
    ["coarse", fingerprint]          It is concealed, and its numbers are free.
    ["total", sign, {cause: "20"}]   It is a running total, to which each cause adds this much.
    ["pattern", fingerprint, holes]  The fingerprint covers the text between the holes.

A hole is [length of the text before it, kind, origins, detail]. It may repeat any of its origins.
The detail of a time is the rehearsed time. That of a loose copy is the length and fingerprint of
the rehearsed text, which may also stay.
"""

from collections import defaultdict
from decimal import Decimal
from typing import Any, NotRequired, TypedDict

from sayso_changes.capture.entries import Entry, RowName
from sayso_changes.capture.outcome import Outcome
from sayso_changes.capture.tokens import in_utc, text_of
from sayso_changes.comparison.fingerprints import Fingerprints, bound_columns
from sayso_changes.comparison.marks import Hole, Marks, difference, sign
from sayso_changes.drivers.capture import Write
from sayso_changes.drivers.cells import Concealed
from sayso_core.review.changes import Op

PINS_VERSION = 2
BETWEEN_HOLES = "\0"


class RowPins(TypedDict):
    """The rows of one table that must not change while the review waits."""

    columns: list[str]
    filtered: list[str]
    rows: list[tuple[list[Any], str, list[str]]]  # Each has its key, fingerprint and users.


class ChangePin(TypedDict):
    id: str
    action: str
    table: str
    op: Op
    row: RowName | None  # This is None for a new row, and for one without a key.
    columns: dict[str, tuple[str | None, Any]]
    causes: NotRequired[list[str]]  # Approving any of these changes approves this one.
    counted: NotRequired[bool]


class Pins(TypedDict):
    version: int
    rows: dict[str, RowPins]
    targets: dict[str, list[RowName]]
    references: dict[str, dict[str, RowName]]
    changes: list[ChangePin]
    clock: NotRequired[dict[str, Any]]
    absent_facts: NotRequired[list[str]]


def pin(outcome: Outcome, marks: dict[Entry, Marks], fingerprints: Fingerprints) -> Pins:
    entry_of = {write: entry for entry in outcome.entries for write in entry.writes}
    pins: Pins = {
        "version": PINS_VERSION,
        "rows": _rows(outcome, fingerprints),
        "targets": {id: [row.name for row in rows] for id, rows in outcome.targets.items()},
        "references": dict(outcome.references),
        "changes": [_change(e, marks[e], entry_of, fingerprints) for e in outcome.entries],
    }
    if outcome.has_clock:
        pins["clock"] = {"windows": outcome.clock.windows, "zones": outcome.clock.zones}
        pins["absent_facts"] = [n for n, v in outcome.surroundings.facts.items() if v is None]
    return pins


def _is_held(entry: Entry) -> bool:
    """Return whether the whole row must stay as it is.

    A row that only a trigger reaches may be hot.
    """
    return bool(entry.row and entry.row.original and not (entry.counted or entry.by_trigger))


def _rows(outcome: Outcome, fingerprints: Fingerprints) -> dict[str, RowPins]:
    users = {row: list(row.users) for row in outcome.rows}
    for entry in filter(_is_held, outcome.entries):
        assert entry.row
        users[entry.row].append(entry.id)
    tables: dict[str, RowPins] = {}
    for row, own in users.items():
        if own and row.original and isinstance(row.name, list):
            if (table := tables.get(row.shape.id)) is None:
                filtered = sorted(outcome.filtered[row.shape.id])
                columns = bound_columns(row.shape, filtered)
                table = tables[row.shape.id] = RowPins(columns=columns, filtered=filtered, rows=[])
            fingerprint = fingerprints.row(row.shape, table["columns"], row.original)
            table["rows"].append((row.name, fingerprint, own))
    return tables


def _change(
    entry: Entry, marks: Marks, entry_of: dict[Write, Entry], fingerprints: Fingerprints
) -> ChangePin:
    shape, before, after = entry.shape, entry.before, entry.after
    columns: dict[str, tuple[str | None, Any]] = {}
    for name in () if after is None and _is_held(entry) else entry.changed:
        field = shape.fields[name]
        new: Any = None
        if after is not None:
            if name in marks.totals:
                new = ["total", sign(after[name]), _shares(entry, name, entry_of)]
            elif holes := marks.after.get(name):
                new = _pattern(after[name], holes, fingerprints)
            elif name in marks.coarse:
                new = ["coarse", fingerprints.text(after[name].coarse)]
            else:
                new = fingerprints.written(field, after[name])
        free = name in marks.before or name in shape.ignored or isinstance(new, list)
        if after and type(after[name]) is Concealed:
            free = free or after[name].is_stamp  # Other traffic may have stamped the row meanwhile.
        bound = before is not None and not (free or field.computed)
        columns[name] = (
            (fingerprints.stored(field, before[name]) if before and bound else None),
            new,
        )
    for name in shape.key if before and after and not entry.row else ():
        columns.setdefault(name, (fingerprints.stored(shape.fields[name], entry.first[name]), None))
    pinned: ChangePin = {
        "id": entry.id,
        "action": entry.action,
        "table": shape.id,
        "op": entry.op,
        "row": entry.row.name if entry.row and before else None,
        "columns": columns,
    }
    if entry.source != "action":
        pinned["causes"] = sorted({_cause(entry, write, entry_of) for write in entry.writes})
    if entry.counted:
        pinned["counted"] = True
    return pinned


def _cause(entry: Entry, write: Write, entry_of: dict[Write, Entry]) -> str:
    """Return the action's own change that led to a write, or the action if that is not known."""
    root = entry.root
    if root.source == "action":
        return root.id
    origin = write.origin and entry_of.get(write.origin)
    return origin.root.id if origin else entry.action


def _shares(entry: Entry, name: str, entry_of: dict[Write, Entry]) -> dict[str, str]:
    shares: dict[str, Decimal] = defaultdict(Decimal)
    field = entry.shape.fields[name]
    for write in entry.writes:
        moved = (
            difference(field, write.old[name], write.new[name]) if write.old and write.new else None
        )
        if moved is None:  # It went through a null, or was deleted and inserted again.
            whole = difference(field, entry.first[name], (entry.after or {})[name])
            return {_cause(entry, write, entry_of): str(whole)}
        shares[_cause(entry, write, entry_of)] += moved
    return {cause: str(share) for cause, share in shares.items()}


def _pattern(value: Any, holes: list[Hole], fingerprints: Fingerprints) -> list[Any]:
    if holes[0].kind == "any":
        return ["any"]
    text, start = text_of(value) or "", 0
    between, pinned = [], []
    for hole in holes:
        between.append(in_utc(text[start : hole.start]))
        rehearsed, start = text[hole.start : hole.end], hole.end
        origins = [(origin.entry and origin.entry.id, origin.name) for origin in hole.origins]
        kept = in_utc(rehearsed)
        detail: Any = rehearsed if hole.kind == "time" else None
        if hole.loose:
            detail = len(kept), fingerprints.text(kept)
        pinned.append((len(between[-1]), hole.kind, origins, detail))
    between.append(in_utc(text[start:]))
    return ["pattern", fingerprints.text(BETWEEN_HOLES.join(between)), pinned]
