"""Changed rows as a diff. No value is shortened, since what is shown is what gets approved."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich.text import Text

from sayso.cli.views.terminal import counted, literal, text
from sayso_core.review.changes import GENERATED, Change, Reference, Row, Tally
from sayso_core.review.paths import ABSENT, changed_paths, is_same
from sayso_core.review.summary import Summary
from sayso_core.values import JsonObject

_COLOURS = {"create": "green", "update": "yellow", "delete": "red"}
_SOURCES = {
    "cascade": "by a foreign key's cascade",
    "unexposed": "in a table that is not exposed",
    "trigger or raw SQL": "by a trigger or raw SQL",
}
_SIGNS = {"before": ("-", "red"), "after": ("+", "green"), "hidden": ("~", "yellow")}

_Line = tuple[str, str, str]  # A line has a side, a column or path, and what to say of it.


def change_lines(changes: Sequence[Change], tallies: Iterable[Tally] = ()) -> Iterator[Text]:
    by_id = {change.id: change for change in changes}
    for change in changes:
        yield from one_change(change, by_id.get(change.cause or ""))
    for tally in tallies:
        yield text(
            (f"  also {tally.op} ", f"bold {_COLOURS[tally.op]}"),
            f"{counted(tally.count, 'row')} of {tally.table}, {_SOURCES[tally.source]}",
        )


def one_change(
    change: Change, cause: Change | None = None, mark: str = "", *, with_id: bool = False
) -> Iterator[Text]:
    yield text(
        (f"  {change.id}  " if with_id else "  ", "dim"),
        (f"{change.op} ", f"bold {_COLOURS[change.op]}"),
        mention(change),
        (f"  as a result of {cause.op[:-1]}ing {_key_of(cause)}" if cause else "", "dim"),
        (f"  {mark}" if mark else "", "bold yellow"),
    )
    kept = [reference for reference in change.references if reference.side == "both"]
    for column in dict.fromkeys(reference.columns[-1] for reference in kept):
        yield text((f"        {column}: ", "dim"), _pointed_at(change, "both", column))
    yield from diff_lines(change)


def diff_lines(change: Change) -> Iterator[Text]:
    lines = [
        line
        for name in (change.before or {}) | (change.after or {})
        for line in _column(change, name)
    ]
    lines += [("hidden", name, "(hidden, and changes too)") for name in change.hidden]
    return _aligned(lines)


def values_diff(before: JsonObject, after: JsonObject) -> Iterator[Text]:
    """The same for values that belong to no row, such as an action's arguments."""
    change = Change(id="", action="", op="update", table="", key={}, before=before, after=after)
    return diff_lines(change)


def value_lines(values: Mapping[str, Any]) -> Iterator[Text]:
    width = max(map(len, values), default=0)
    for name, value in values.items():
        yield text((f"        {name:<{width}}  ", "dim"), literal(value))


def totals(
    changes: Sequence[Change], tallies: Sequence[Tally], summary: Summary | None = None
) -> str:
    counts = dict.fromkeys(_COLOURS, 0)
    for change in () if summary else changes:
        counts[change.op] += 1
    for group in summary.groups if summary else ():
        counts[group.op] += group.count
    for tally in tallies:
        counts[tally.op] += tally.count
    return ", ".join(f"{counted(count, 'row')} {op}d" for op, count in counts.items() if count)


def mention(row: Change | Row | Reference) -> str:
    return _key_of(row) + (f"  {row.label}" if row.label else "")


def _key_of(row: Change | Row | Reference) -> str:
    known = ", ".join(f"{name} {literal(v)}" for name, v in row.key.items() if v != GENERATED)
    return row.table + (f" ({known})" if known else "")


def _column(change: Change, name: str) -> Iterator[_Line]:
    before, after = ((side or {}).get(name, ABSENT) for side in (change.before, change.after))
    masked = [path for path in change.masked_changes if path[0] == name]
    for path, old, new in changed_paths(before, after):
        place = name + "".join(
            f"[{step}]" if isinstance(step, int) else f".{step}" for step in path
        )
        for side, value in (("before", old), ("after", new)):
            if value is not ABSENT:
                yield side, place, _shown(change, side, name, value)
    # A value may be stored anew in a form that reads the same.
    if is_same(before, after) and not masked:
        yield from ((side, name, literal(after)) for side in ("before", "after"))
    yield from (("hidden", ".".join(path), "(a hidden value changes)") for path in masked)


def _shown(change: Change, side: str, name: str, value: Any) -> str:
    if side == "after" and name in change.generated and value == GENERATED:
        return "(generated at commit)"
    if side == "after" and (delta := change.deltas.get(name)):
        return f"{delta} ({literal(value)} if nothing else moves it)"
    if side == "after" and (total := change.follows.get(name)):
        return f"{literal(value)} (follows {total})"
    names = _pointed_at(change, side, name)
    return f"{literal(value)}  {names}" if names else literal(value)


def _pointed_at(change: Change, side: str, column: str) -> str:
    """A row with no label is followed by the labels of the rows that it points at."""
    found = (each for each in change.references if each.side == side and each.columns[-1] == column)
    return ", ".join(each.label or mention(each) for each in found)


def _aligned(lines: Sequence[_Line]) -> Iterator[Text]:
    width = max((len(name) for _, name, _ in lines), default=0)
    for side, name, shown in lines:
        sign, colour = _SIGNS[side]
        yield text((f"      {sign} {name:<{width}}  {shown}", colour))
