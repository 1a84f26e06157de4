"""An action with no preview must leave the changes that the review showed in place."""

from collections import defaultdict
from collections.abc import Iterator

from sayso_changes.capture.entries import TrackedRow
from sayso_changes.capture.outcome import Outcome
from sayso_changes.capture.reading import Reader
from sayso_changes.drivers.cells import same
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.stored import Key


def overwritten(reader: Reader, outcome: Outcome) -> Iterator[str]:
    """Say how the rows differ now from what the previewed actions made of them."""
    shown: dict[Shape, dict[TrackedRow, tuple[Key, set[str]]]] = defaultdict(dict)
    for entry in outcome.entries:
        if entry.row and not (entry.by_trigger or entry.withheld):
            _, names = shown[entry.shape].get(entry.row, ((), set()))
            key = entry.shape.key_of(entry.after or entry.first)
            shown[entry.shape][entry.row] = key, names.union(entry.changed)
    for shape, rows in shown.items():
        found = reader.by_key(shape, [key for key, _ in rows.values()], lock=False)
        for row, (key, names) in rows.items():
            now, then = found[key].image if key in found else None, row.latest
            if not (now and then):
                if now or then:
                    yield f"takes back a change to {shape.name}"
                continue
            names = {name for name in names - shape.generated if not same(now[name], then[name])}
            if names := {name for name in names if not outcome.is_stamp(now[name])}:
                listed = ", ".join(sorted(names & shape.visible.keys())) or "a column"
                yield f"overwrites {listed} of {shape.name}"
