"""Recording what it would take to undo a batch."""

from collections.abc import Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from sayso_changes.capture.entries import Entry
from sayso_changes.capture.outcome import UNSEEN, Outcome, changed_columns
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Link
from sayso_changes.tables.bad_text import inexact
from sayso_changes.tables.stored import Image, Key, pack
from sayso_core.values import JsonObject

INVERSE_VERSION = 1


def why_irreversible(outcome: Outcome) -> str | None:
    for tally in outcome.tallies:
        if tally.source == UNSEEN:
            return f"A trigger or raw SQL wrote to {tally.table}, and those rows were not recorded."
    entries = [entry for entries in outcome.entries for entry in entries]
    for entry in entries:
        if not entry.shape.key and entry.op != "delete" and not entry.follows:
            return f"{entry.shape.name} has no primary key, so its rows cannot be found again."
        if entry.shape.relation.inherited and entry.op == "delete":
            return (
                f"Rows deleted from {entry.shape.name} may belong to tables that inherit from it."
            )
        if entry.before and inexact(entry.shape, map(entry.before.get, changed_columns(entry))):
            return f"{entry.shape.name} held text that is not UTF-8, which cannot be put back."
    return None if entries else "The run changed no rows."


def inverse_of(schema: Schema, outcome: Outcome) -> JsonObject:
    steps = [
        {
            "table": entry.shape.id,
            "from": entry.after and {name: pack(value) for name, value in entry.after.items()},
            "to": entry.before and {name: pack(value) for name, value in entry.before.items()},
            "follows": entry.follows and entry.op == "update",
            "counted": entry.counted,
        }
        for entries in reversed(outcome.entries)
        for entry in _in_undoing_order(schema, entries)
    ]
    return {"version": INVERSE_VERSION, "steps": steps}


def _in_undoing_order(schema: Schema, entries: list[Entry]) -> list[Entry]:
    """Last first, except that a parent comes back before its children and leaves after them."""
    backwards = entries[::-1]
    if len(entries) < 2:
        return backwards
    owners: dict[tuple[Link, Key, bool], Entry] = {}
    for entry in entries:
        for link in schema.incoming.get(entry.shape.id, ()):
            old, new = values_of(entry.before, link.referred), values_of(entry.after, link.referred)
            if old != new:
                owners[link, old, True] = owners[link, new, False] = entry
    waits: list[tuple[Entry, Entry, bool]] = []  # who, for whom, and whether a null can stand in
    changed = set(entries)
    for entry in entries:
        # Under a collation, a child's key need not be spelled like its parent's.
        if entry.cause and entry.cause in changed:
            waits.append((entry, entry.cause, False))
        for link in schema.outgoing.get(entry.shape.id, ()):
            old, new = values_of(entry.before, link.columns), values_of(entry.after, link.columns)
            if old and (parent := owners.get((link, old, True), entry)) is not entry:
                waits.append((entry, parent, not new and bool(nullable_columns(entry.shape, link))))
            parent = owners.get((link, new, False), entry)
            if new and parent is not entry and parent.before is None:
                waits.append((parent, entry, False))
    for needed in (waits, [wait for wait in waits if not wait[2]]):
        sorter = TopologicalSorter[Entry](dict.fromkeys(backwards, ()))
        for entry, earlier, _ in needed:
            sorter.add(entry, earlier)
        with suppress(CycleError):
            return list(sorter.static_order())
    return backwards


def nullable_columns(shape: Shape, link: Link) -> list[str]:
    return [name for name in link.columns if shape.key and shape.fields[name].nullable]


def values_of(image: Image | None, names: Sequence[str]) -> Key:
    return tuple(image[name] for name in names) if image else ()
