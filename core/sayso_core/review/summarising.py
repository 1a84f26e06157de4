"""Working out the summary of a paged review: each group's figures, the outliers and a sample."""

import heapq
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import MAX_PREC, Context, Decimal, localcontext
from typing import Any, NamedTuple

from sayso_core.review.changes import Change
from sayso_core.review.grouping import Amounts, Column, Grouping, Kind
from sayso_core.review.paged import Pages, digest_of_lines, items_of
from sayso_core.review.summary import ColumnSummary, Group, Highlight, Spread, Summary, group_id
from sayso_core.values import JsonObject

_SAMPLE = 5
_MAX_OUTLIERS = 6
_OUTLIERS_OF_A_COLUMN = 3
_FAR = 5  # A row stands out if it is this many times the mean.
_RARE = 3  # So does a row whose group has no more rows than this.
_LONGEST_VALUE = 200  # A longer value that all rows share is left to the rows themselves.
_EXACT = Context(prec=MAX_PREC)


class Mark(NamedTuple):
    """How a change stands to the run's last review."""

    moved: bool = False
    left_out: bool = False


class Summarised(NamedTuple):
    summary: Summary
    groups: Sequence[int]  # This is the number of each change's group, in order.


class _Spread:
    def __init__(self) -> None:
        self._first: list[Any] = []
        self._varies = False
        self._figures: list[Decimal] = []

    def add(self, values: Sequence[Any], numbers: Iterable[Decimal | None]) -> None:
        self._first = self._first or [*values[:1]]
        if values and not self._varies:
            self._varies = values.count(self._first[0]) < len(values)
        if known := [number for number in numbers if number is not None]:
            total, least, most = self._figures or (Decimal(), known[0], known[0])
            with localcontext(_EXACT):
                self._figures = [sum(known, total), min(least, min(known)), max(most, max(known))]

    def done(self) -> Spread | None:
        if not self._first:
            return None
        value = self._first[0]
        varies = self._varies or len(str(value)) > _LONGEST_VALUE
        if isinstance(value, Decimal):
            value = f"{value:f}"
        total, least, most = [f"{figure:f}" for figure in self._figures] or (None, None, None)
        shared = None if varies else value
        return Spread(varies=varies, value=shared, total=total, least=least, most=most)


class _Extremes:
    """The rows with the largest values of one measure, and the mean of all."""

    def __init__(self) -> None:
        self._top: list[tuple[float, int, JsonObject]] = []
        self._total, self._count = 0.0, 0

    def add(self, sizes: Sequence[float], changes: Sequence[JsonObject]) -> None:
        largest = heapq.nlargest(_OUTLIERS_OF_A_COLUMN, range(len(sizes)), key=sizes.__getitem__)
        found = [(sizes[index], -self._count - index, changes[index]) for index in largest]
        self._top = heapq.nlargest(_OUTLIERS_OF_A_COLUMN, [*self._top, *found])
        self._total += sum(sizes)
        self._count += len(sizes)

    def far_out(self) -> Iterator[JsonObject]:
        mean = self._total / self._count
        return (change for size, _, change in self._top if size > _FAR * mean)


class _Tally:
    """One group, while its changes are still being counted."""

    def __init__(self, number: int, kind: Kind, mark: Mark) -> None:
        self.number, self.kind, self.mark = number, kind, mark
        self.count = 0
        self.first: list[JsonObject] = []
        self._spreads = {name: (_Spread(), _Spread(), _Spread()) for name in kind.columns}

    def add(self, changes: Sequence[JsonObject], columns: list[Column], rows: list[int]) -> None:
        self.count += len(rows)
        self.first += [changes[row] for row in rows[: _RARE - len(self.first)]]

        def own(values: Sequence[Any]) -> Sequence[Any]:
            return values if len(values) in (0, len(rows)) else [values[row] for row in rows]

        for column in columns:
            old, new, difference = self._spreads[column.name]
            olds, news = own(column.old_numbers), own(column.new_numbers)
            if self.kind.op != "create":
                old.add(own(column.old), olds)
            if self.kind.op != "delete":
                new.add(own(column.new), news)
            pairs = zip(olds, news, strict=True)
            moves = [_EXACT.subtract(b, a) for a, b in pairs if a is not None and b is not None]
            difference.add(moves, moves)

    def done(self, number: int) -> Group:
        action, op, table, _, hidden, follows = self.kind
        columns = tuple(
            ColumnSummary(column=name, old=old.done(), new=new.done(), difference=moves.done())
            for name, (old, new, moves) in self._spreads.items()
        )
        return Group(
            id=group_id(number),
            action=action,
            op=op,
            table=table,
            count=self.count,
            columns=columns,
            hidden=hidden,
            follows=follows,
            moved=self.mark.moved,
            left_out=self.mark.left_out,
        )


def summarise(
    pages: Iterable[tuple[str, list[JsonObject]]],
    total: int,
    amounts: Amounts,
    marks_of: Callable[[list[JsonObject]], Sequence[Mark]] | None = None,
) -> tuple[Pages, Summarised]:
    """`pages` gives each page as text and parsed. The texts are returned, to be stored."""
    grouping, kept = Grouping(amounts), Pages()
    for text, changes in pages:
        grouping.learn(changes)
        kept.append(text)
    tallies: dict[Any, _Tally] = {}
    extremes: dict[tuple[Kind, str], _Extremes] = defaultdict(_Extremes)
    numbers, sample = array("I"), []
    sampled = [(2 * step + 1) * total // (2 * _SAMPLE) for step in range(_SAMPLE)]
    for changes in map(items_of, kept):
        start = len(numbers)
        numbers.extend([0] * len(changes))
        sample += [changes[place - start] for place in sampled if start <= place < len(numbers)]
        marks = marks_of(changes) if marks_of else [Mark()] * len(changes)
        for kind, places, columns, groups in grouping.split(changes, marks):
            own = [changes[place] for place in places]
            for key, rows in groups.items():
                if (tally := tallies.get((kind, key))) is None:
                    tally = tallies[kind, key] = _Tally(len(tallies), kind, key[0])
                tally.add(own, columns, rows)
                for row in rows:
                    numbers[start + places[row]] = tally.number
            for why, sizes in _measures(kind, columns):
                extremes[kind, why].add(sizes, own)
    ordered = sorted(tallies.values(), key=lambda t: (not t.mark.moved, t.kind.follows, -t.count))
    renumbered = {tally.number: number for number, tally in enumerate(ordered, 1)}
    summary = Summary(
        groups=tuple(tally.done(renumbered[tally.number]) for tally in ordered),
        outliers=_outliers(ordered, extremes),
        sample=tuple(map(Change.model_validate, sample)),
        rows_digest=digest_of_lines(kept),
    )
    return kept, Summarised(summary, array("I", map(renumbered.__getitem__, numbers)))


def _measures(kind: Kind, columns: list[Column]) -> Iterator[tuple[str, list[float]]]:
    """Yield each way in which a row can stand out, with how far each row goes."""
    for column in (column for column in columns if column.is_amount):
        olds = [float(number or 0) for number in column.old_numbers]
        news = [float(number or 0) for number in column.new_numbers]
        sizes = [abs(new - old) for old, new in zip(olds, news, strict=True)]
        if kind.op != "update":
            yield f"Its {column.name} is far larger than most.", sizes
            continue
        yield f"Its {column.name} moves far more than most.", sizes
        shares = [size / abs(old) if old else 0 for size, old in zip(sizes, olds, strict=True)]
        yield f"Its {column.name} moves by a far larger share than most.", shares


def _outliers(
    tallies: Sequence[_Tally], extremes: dict[tuple[Kind, str], _Extremes]
) -> tuple[Highlight, ...]:
    found = [(why, change) for (_, why), each in extremes.items() for change in each.far_out()]
    rare = [tally for tally in tallies if tally.count <= _RARE and tally.mark == Mark()]
    found += [("Few rows change like this.", change) for tally in rare for change in tally.first]
    once: dict[str, Highlight] = {}
    for why, change in found:
        once.setdefault(change["id"], Highlight(why=why, change=Change.model_validate(change)))
    return tuple(once.values())[:_MAX_OUTLIERS]
