"""Keeping secrets out of a review when an action uses a table that nobody has exposed."""

from collections import defaultdict
from collections.abc import Sequence

from sayso_changes.capture.entries import Entry
from sayso_changes.capture.keys import foreign_keys
from sayso_changes.exposure.judge import Level, TableFacts, judge_columns, row_copies
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.tables.stored import Image

_ROWS, _CHARACTERS = 50, 400  # The judge is shown no more of a table than this.


def withhold_secrets(schema: Schema, shape: Shape, found: Sequence[Image]) -> None:
    """Hide the columns that would stay hidden if the table were exposed, judging by these rows."""
    if shape.exposure:
        return
    references = {
        name: (schema.relations[parent].name, referred)
        for name, (parent, referred) in foreign_keys(schema, shape.id).items()
    }
    samples = {
        name: [v[:_CHARACTERS] for row in found[:_ROWS] if (v := row[name]) and type(v) is str]
        for name, field in shape.visible.items()
        if field.kind == "text" and name not in references
    }
    facts = TableFacts(shape.relation.name, shape.fields, shape.key, references, samples)
    reasons = {n: c.reason for n, c in judge_columns(facts).items() if c.level >= Level.SECRET}
    reasons |= dict.fromkeys(row_copies(facts) if found else (), "it holds copies of other rows")
    if not reasons.keys().isdisjoint(shape.visible):
        shape.withhold(reasons)


def guard_own_rows(schema: Schema, entries: list[Entry]) -> None:
    """A row whose very key is a secret, as a session's is, shows only as a count."""
    by_shape: dict[Shape, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.source == "action" and not (entry.shape.exposure or entry.concealed):
            by_shape[entry.shape].append(entry)
    for shape, own in by_shape.items():
        withhold_secrets(schema, shape, [entry.before for entry in own if entry.before])
        for entry in own if shape.hidden.intersection(shape.key) else ():
            entry.counted = True
