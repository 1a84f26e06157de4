"""Putting the steps of an undo in an order that foreign keys allow."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from sayso_changes.capture.entries import Entry, values_of
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Link
from sayso_changes.tables.stored import Image, Key
from sayso_changes.undo.steps import Step


def in_undoing_order(schema: Schema, entries: list[Entry]) -> list[Entry]:
    """Last first, except that a parent comes back before its children and leaves after them."""
    backwards = sorted(entries, key=lambda entry: -entry.position)
    if len(entries) < 2:
        return backwards
    owners: dict[tuple[Link, Key, bool], Entry] = {}
    for entry in entries:
        for link in schema.incoming.get(entry.shape.id, ()):
            old, new = values_of(entry.before, link.referred), values_of(entry.after, link.referred)
            if old != new:
                owners[link, old, True] = owners[link, new, False] = entry
    # Each holds who waits, for whom, and whether a null can stand in meanwhile.
    waits: list[tuple[Entry, Entry, bool]] = []
    changed = set(entries)
    for entry in entries if owners else ():
        # Under a collation, a child's key need not be spelled like its parent's.
        if entry.source == "cascade" and entry.cause and entry.cause in changed:
            waits.append((entry, entry.cause, False))
        for link in schema.outgoing.get(entry.shape.id, ()):
            old, new = values_of(entry.before, link.columns), values_of(entry.after, link.columns)
            if old and (parent := owners.get((link, old, True), entry)) is not entry:
                waits.append((entry, parent, not new and bool(_nullable(entry.shape, link))))
            parent = owners.get((link, new, False), entry)
            if new and parent is not entry and parent.before is None:
                waits.append((parent, entry, False))
    for needed in (waits, [wait for wait in waits if not wait[2]]) if waits else ():
        sorter = TopologicalSorter[Entry](dict.fromkeys(backwards, ()))
        for entry, earlier, _ in needed:
            sorter.add(entry, earlier)
        with suppress(CycleError):
            return list(sorter.static_order())
    return backwards


def without_cycles(schema: Schema, steps: list[Step]) -> Iterator[Step]:
    """Of deleted rows that refer to each other, one comes back with a null, filled in later."""

    def referable(shape: Shape, image: Image | None) -> set[tuple[Link, Key]]:
        return {(k, values_of(image, k.referred)) for k in schema.incoming.get(shape.id, ())}

    absent = {each for step in steps if not step.now for each in referable(step.shape, step.then)}
    unfinished: list[tuple[set[tuple[Link, Key]], Step]] = []
    for step in steps:
        shape, then = step.shape, step.then
        absent -= referable(shape, then)
        links = () if step.now else schema.outgoing.get(shape.id, ())
        awaited = {(link, values_of(then, link.columns)) for link in links} & absent
        if then and (blank := [name for link, _ in awaited for name in _nullable(shape, link)]):
            unfinished.append((awaited, replace(step, now=then | dict.fromkeys(blank))))
            step = replace(step, then=then | dict.fromkeys(blank))
        yield step
        yield from (rest for awaited, rest in unfinished if not awaited & absent)
        unfinished = [each for each in unfinished if each[0] & absent]


def _nullable(shape: Shape, link: Link) -> list[str]:
    return [name for name in link.columns if shape.key and shape.fields[name].nullable]
