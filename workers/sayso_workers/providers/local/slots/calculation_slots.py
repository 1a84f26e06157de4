"""The grammar's slots for counts, totals and relative changes. The database does the sums."""

import re
from decimal import Decimal

from sayso_workers.providers.local.patterns import Slot
from sayso_workers.providers.local.reading import Draft, Reading
from sayso_workers.providers.local.slots import literals
from sayso_workers.providers.local.slots.table_slots import Drafts

_PERCENTAGE = re.compile(r"(\d{1,6}(?:\.\d{1,6})?) ?(?:%|percent|per cent)", re.ASCII | re.I)


def measure(reading: Reading, draft: Draft, op: str) -> Drafts:
    yield draft._replace(measure=(op, None))


def of_column(reading: Reading, draft: Draft, _: str) -> Drafts:
    """The column that was just named is the one to measure. Keys are not worth adding up."""
    column = draft.column
    assert draft.measure and column
    if column.type in literals.NUMERIC and not column.references and column not in draft.table.key:
        yield draft._replace(measure=(draft.measure[0], column))


def measured(reading: Reading, draft: Draft, _: str) -> Drafts:
    """ "The total of invoice 5" is a column of one row, and not a sum."""
    is_total_column = "implied" in draft.flags and draft.table.columns.get("total")
    if draft.groups or not (is_total_column and "plural" not in draft.flags):
        yield draft


def group(reading: Reading, draft: Draft, period: str) -> Drafts:
    assert draft.column
    yield draft._replace(groups=(*draft.groups, (draft.column, period)))


def no_column(reading: Reading, draft: Draft, _: str) -> Drafts:
    """A table's own column named "year" wins over the year of its date."""
    if not draft.table.columns.at(reading.text, draft.at):
        yield draft


def difference(reading: Reading, draft: Draft, _: str) -> Drafts:
    """ "By 5%" multiplies, and "by 5" adds."""
    text, column, at = reading.text, draft.target, draft.at
    assert column
    if column.type not in literals.NUMERIC or column.references or column in draft.table.key:
        return
    sign = -1 if "lowering" in draft.flags else 1
    for end in range(at + 1, min(at + 3, len(text)) + 1):
        if percentage := _PERCENTAGE.fullmatch(text.span(at, end)):
            factor = 1 + sign * Decimal(percentage[1]) / 100
            # A column of percentages could also be raised by that many points.
            if factor >= 0 and not literals.is_share(column):
                yield draft._replace(at=end, adjustment=(column, "multiply", str(factor)))
            return
    for end, value in literals.read(reading, draft.table, column, at):
        if not str(value).startswith("-"):  # "Lower it by -5" can be meant either way.
            amount = f"-{value}" if sign < 0 else str(value)
            yield draft._replace(at=end, adjustment=(column, "add", amount))


SLOTS: dict[str, Slot] = {
    slot.__name__: slot for slot in (measure, of_column, measured, group, no_column, difference)
}
