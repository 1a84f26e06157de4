"""What people and policies are shown of a pass."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from sayso_changes.capture.entries import Entry
from sayso_changes.capture.outcome import Outcome
from sayso_changes.capture.tokens import text_of
from sayso_changes.comparison.hidden_copies import HiddenValues
from sayso_changes.comparison.marks import Hole, Holes, Marks, difference
from sayso_changes.drivers.cells import Digest
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.structure import Field
from sayso_changes.tables.stored import Image, show
from sayso_core.review.changes import GENERATED, Change, Op, Row, Tally, in_pages_if_long
from sayso_core.values import JsonObject

LARGE_VALUE = "<large value>"  # This stands for one that a trigger changed and was not fetched.
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


def number(outcome: Outcome, taken: Collection[str]) -> None:
    """Give each entry an id. `only` takes actions and changes alike, so none may recur."""
    used = {*taken, *(entry.id for entry in outcome.entries)}
    numbers: Counter[str] = Counter()
    for entry in outcome.entries:
        letter = "n" if entry.counted else "c"
        numbers[letter] += 1
        if not entry.id:
            entry.id = f"{letter}{numbers[letter]}"
            while entry.id in used:
                entry.id = letter + entry.id


def rehearsed_changes(outcome: Outcome, marks: dict[Entry, Marks]) -> tuple[Change, ...]:
    hidden = HiddenValues(outcome)
    return tuple(_change(e, marks[e], hidden, None) for e in outcome.entries if not e.counted)


class Freedoms(NamedTuple):
    """The columns that a reviewed change left open, named as in a Change."""

    generated: tuple[str, ...] = ()
    deltas: tuple[str, ...] = ()
    follows: dict[str, str] | None = None


def freedoms(changes: Iterable[Change]) -> dict[str, Freedoms]:
    """A commit keeps only this much of its review's changes, which may be very many."""
    return {
        change.id: Freedoms(change.generated, tuple(change.deltas), change.follows or None)
        for change in changes
        if change.generated or change.deltas or change.follows
    }


def committed_changes(outcome: Outcome, reviewed: Mapping[str, Freedoms]) -> Sequence[Change]:
    """These have the real values, and name those that the review showed as generated."""
    hidden, none = HiddenValues(outcome), Freedoms()

    def committed(entry: Entry) -> Change:
        marks, (generated, deltas, follows) = Marks(), reviewed.get(entry.id, none)
        for name in deltas if entry.after else ():
            old, new = entry.first[name], (entry.after or {})[name]
            marks.totals[name] = difference(entry.shape.fields[name], old, new) or Decimal()
        change = _change(entry, marks, hidden, generated)
        return change.model_copy(update={"follows": follows}) if follows else change

    listed = [entry for entry in outcome.entries if not entry.counted]
    return in_pages_if_long(map(committed, listed), len(listed))


def tallies(outcome: Outcome) -> tuple[Tally, ...]:
    counts: Counter[tuple[str, str, Op, bool]] = Counter(
        (entry.action, entry.shape.name, entry.op, entry.source == "cascade")
        for entry in outcome.entries
        if entry.counted
    )
    counted = (
        Tally(action=action, table=table, op=op, count=n, source="cascade" if by else "unexposed")
        for (action, table, op, by), n in counts.items()
    )
    return (*counted, *outcome.unwatched)


def ref_rows(outcome: Outcome) -> tuple[Row, ...]:
    rows: dict[Any, Row] = {}
    for action, shape, image in outcome.refs:
        rows[action, shape.id, shape.key_of(image)] = Row(
            action=action,
            table=shape.name,
            key=_values(shape, image, shape.key, {}),
            label=shape.label_of(image),
            values=_values(shape, image, shape.fields, {}),
        )
    return tuple(rows.values())


def _change(
    entry: Entry, marks: Marks, hidden: HiddenValues, generated: tuple[str, ...] | None
) -> Change:
    shape, names, before, after = entry.shape, entry.changed, entry.before, entry.after
    holes = marks.before if before else marks.after
    withheld = [name for name in names if name not in shape.visible]
    if entry.op != "update":
        withheld = [name for name in withheld if after and after[name] is not None]
    if generated is None:
        masked = [name for name, own in marks.after.items() if any(hole.masked for hole in own)]
        generated = tuple(name for name in names if name in masked and name in shape.visible)
    cause = entry.cause
    while cause and cause.counted:
        cause = cause.cause

    def values(image: Image, names: Iterable[str], holes: Holes) -> JsonObject:
        return hidden.without_copies(entry, image, _values(shape, image, names, holes))

    label = values(entry.first, [name for name in shape.label if name not in holes], {})
    return Change(
        id=entry.id,
        action=entry.action,
        op=entry.op,
        table=shape.name,
        key=values(entry.first, shape.key, holes),
        label=" ".join(str(part) for part in label.values() if part)[:120],
        before=before and values(before, names, marks.before),
        after=after and values(after, names, marks.after),
        generated=generated,
        hidden=tuple(withheld),
        cause=cause and cause.id,
        deltas={name: f"{n:+f}" for name, n in marks.totals.items() if name in shape.visible},
        follows={
            name: f"{total.entry.shape.name}.{total.name}"
            for name, total in marks.follows.items()
            if total.entry and name in shape.visible
        },
    )


def _values(shape: Shape, image: Image, names: Iterable[str], holes: Holes) -> JsonObject:
    visible = shape.visible
    return {n: _value(visible[n], image[n], holes.get(n)) for n in names if n in visible}


def _value(field: Field, value: Any, holes: list[Hole] | None) -> Any:
    masked = [hole for hole in holes if hole.masked] if holes else None
    if not masked:
        return LARGE_VALUE if type(value) is Digest else show(field, value)
    text = text_of(value) or ""
    whole = masked[0].kind == "any" or masked[0].end - masked[0].start == len(text)
    if whole or field.kind not in ("text", "json", "array", "other"):
        return GENERATED
    # In JSON, a placeholder for a number needs quotes of its own.
    strings = _JSON_STRING.finditer(text) if field.kind == "json" else None
    parts, start, string = [], 0, strings and next(strings, None)
    for hole in masked:
        while strings and string and string.end() <= hole.start:
            string = next(strings, None)
        bare = strings and not (string and string.start() < hole.start)
        parts += [text[start : hole.start], f'"{GENERATED}"' if bare else GENERATED]
        start = hole.end
    return show(field, "".join([*parts, text[start:]]))
