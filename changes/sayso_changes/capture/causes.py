"""Working out why each row changed: by the action itself, by a cascade or by a trigger."""

from collections import defaultdict, deque
from collections.abc import Iterator

from sayso_changes.capture.entries import Entry, values_of
from sayso_changes.drivers.capture import Writer
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Link
from sayso_changes.tables.stored import Key


def explain(schema: Schema, entries: list[Entry]) -> list[Entry]:
    """Set each entry's source and cause. In the result, a cause comes before its effects."""
    children = _possible_cascades(schema, entries) if len(entries) > 1 else {}
    has_parent = {child for found in children.values() for child, _ in found}
    ordered: list[Entry] = []
    placed: set[Entry] = set()

    def place(roots: list[Entry]) -> None:
        waiting = deque(roots)
        placed.update(roots)
        while waiting:
            ordered.append(parent := waiting.popleft())
            for child, link in children.get(parent, ()):
                if child not in placed:
                    child.source, child.cause, child.link = "cascade", parent, link
                    placed.add(child)
                    waiting.append(child)

    own = [e for e in entries if e.writer != Writer.CASCADE_OR_TRIGGER and e not in has_parent]
    own.sort(key=lambda entry: entry.position)
    if own[1:] and len({entry.shape for entry in own}) == 1 and own[0].given is not None:
        own.sort(key=lambda entry: entry.shape.order(entry.first))  # A new review keeps its order.
    for entry in own:
        entry.source = "action"
    if len(own) == len(entries):
        return own
    place(own)
    entry_of = {write: entry for entry in ordered for write in entry.writes}
    # Rows that refer to each other all have a parent, so one of them has to go first.
    for entry in sorted(entries, key=has_parent.__contains__):
        if entry not in placed:
            origins = (entry_of.get(write.origin) for write in entry.writes if write.origin)
            entry.cause = next(filter(None, origins), None)
            place([entry])
    return ordered


def _possible_cascades(
    schema: Schema, entries: list[Entry]
) -> dict[Entry, list[tuple[Entry, Link]]]:
    """Return, for each row, the rows that changed as its foreign keys would change them."""
    parents: dict[tuple[Link, Key], Entry] = {}
    for entry in entries:
        for link in _links(schema.incoming, schema, entry):
            old = values_of(entry.before, link.referred)
            if old != values_of(entry.after, link.referred):
                parents[link, old] = entry
                parents.setdefault((link, _loosely(old)), entry)
    children = defaultdict(list)
    for entry in entries if parents else ():
        for link in _links(schema.outgoing, schema, entry):
            old = values_of(entry.before, link.columns)
            parent = parents.get((link, old)) or parents.get((link, _loosely(old)))
            if parent and parent is not entry and _follows(entry, link, parent):
                children[parent].append((entry, link))
    return children


def _links(links: dict[str, list[Link]], schema: Schema, entry: Entry) -> Iterator[Link]:
    for table in schema.lineage(entry.shape.id) if entry.before else ():
        yield from links.get(table, ())


def _loosely(values: Key) -> Key:
    """Under a collation or another type, a child can spell its parent's key differently."""
    return ("loosely", *(str(value).casefold().rstrip() for value in values))


def _follows(child: Entry, link: Link, parent: Entry) -> bool:
    # A row that changed before its parent did was changed by a statement of its own.
    earlier = child.writer == Writer.STATEMENT_OR_CASCADE and child.position < parent.position
    if earlier or child.writer == Writer.STATEMENT:
        return False
    reaction = link.on_delete if parent.after is None else link.on_update
    if parent.after is None and reaction == "cascade":
        return child.after is None
    if reaction == "refuse" or child.after is None or set(link.columns).isdisjoint(child.changed):
        return False
    # The action's own statement may have written the row after the cascade did.
    return sum(write.writer != Writer.CASCADE_OR_TRIGGER for write in child.writes) <= 1
