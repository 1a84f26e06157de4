"""The summary of a review or receipt with too many rows to list. It fits on a screen."""

from collections.abc import Iterable, Iterator
from decimal import Decimal

from rich.text import Text

from sayso.cli.views.changes import mention
from sayso.cli.views.terminal import literal, text
from sayso_core.review.changes import Change, Locks
from sayso_core.review.summary import ColumnSummary, Group, Spread, Summary

_MAX_COLUMNS = 4
_MAX_MOVED = 30
_LONGEST_PART = 60


def moved_lines(summary: Summary) -> Iterator[Text]:
    if total := sum(group.count for group in summary.groups if group.moved):
        yield Text()
        yield text((f"{_rows(total)} moved since the last review:", "bold yellow"))
        for each in summary.moved[:_MAX_MOVED]:
            earlier = f"It was {_values(each.earlier)}." if each.earlier else each.why
            yield _row(each.change, earlier)
        if total > _MAX_MOVED:
            yield text(("  The rest are in the groups that are marked as moved.", "dim"))
    if summary.dropped:
        yield text((f"No longer part of it: {_rows(summary.dropped)}.", "yellow"))


def group_lines(groups: Iterable[Group]) -> Iterator[Text]:
    for group in groups:
        marks = {"as a result": group.follows, "moved": group.moved}
        marks["left out last time"] = group.left_out
        yield text(
            (f"  {group.id}  ", "dim"),
            (f"{group.op} {_rows(group.count)} of {group.table}", "bold"),
            ("".join(f"  ({mark})" for mark, holds in marks.items() if holds), "yellow"),
        )
        telling = [each for each in group.columns if group.op == "update" or _is_telling(each)]
        for column in telling[:_MAX_COLUMNS]:
            yield from _column_lines(column)
        if others := [each.column for each in telling[_MAX_COLUMNS:]] + [*group.hidden]:
            yield text((f"      and {', '.join(others)}", "dim"))


def notable_lines(summary: Summary) -> Iterator[Text]:
    if summary.outliers:
        yield Text()
        yield text(("Rows that stand out:", "bold"))
        yield from (_row(each.change, each.why) for each in summary.outliers)
    yield Text()
    yield text(("A sample:", "bold"))
    yield from map(_row, summary.sample)


def lock_line(locks: Locks) -> Text:
    held = f"locks {_rows(locks.rows)} of {', '.join(locks.tables)}"
    if locks.whole_database:
        held = "holds up every other write to the database"
    return text(f"The commit {held} for about {locks.seconds} s. Reads go on.")


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _row(change: Change, note: str = "") -> Text:
    line = f"{_cut(mention(change))}  {_cut(_values(change))}"
    return text((f"  {change.id}  ", "dim"), line, (note and f"  {note}", "yellow"))


def _cut(words: str) -> str:
    return words if len(words) <= _LONGEST_PART else f"{words[: _LONGEST_PART - 1]}…"


def _values(change: Change) -> str:
    before, after = change.before, change.after
    if before is None or after is None:
        return f"{change.op}d"
    return ", ".join(f"{name} {literal(before[name])} → {literal(after[name])}" for name in after)


def _is_telling(column: ColumnSummary) -> bool:
    side = column.old or column.new
    return side is not None and (not side.varies or side.total is not None)


def _column_lines(column: ColumnSummary) -> Iterator[Text]:
    sides = [side for side in (column.old, column.new) if side]
    yield text((f"      {column.column}  ", "dim"), " → ".join(map(_spread, sides)))
    totals = [_figure(side.total) for side in sides if side.total is not None]
    if len(totals) == len(sides):
        line = f"total {' → '.join(totals)}"
        if moves := column.difference:
            each = dict.fromkeys(_figure(end, "+") for end in (moves.least, moves.most))
            line += f" ({_figure(moves.total, '+')}), each {' to '.join(each)}"
        yield text(f"      {' ' * len(column.column)}  {line}")


def _spread(side: Spread) -> str:
    if not side.varies:
        return literal(side.value)
    return "various" if side.least is None else f"{_figure(side.least)} to {_figure(side.most)}"


def _figure(number: str | None, sign: str = "") -> str:
    try:
        return f"{Decimal(str(number)):{sign},f}"
    except ArithmeticError:  # It has been erased.
        return str(number)
