"""Lengths of time that can be added to a date, such as "1 month 2 days"."""

import calendar
import re
from datetime import datetime, timedelta
from typing import NamedTuple


class Span(NamedTuple):
    months: int
    days: int
    seconds: int

    def after(self, moment: datetime) -> datetime:
        """Return the moment moved by this span.

        A month after 31 January is the last day of February.
        """
        year, month = divmod(moment.year * 12 + moment.month - 1 + self.months, 12)
        day = min(moment.day, calendar.monthrange(year, month + 1)[1])
        moved = moment.replace(year=year, month=month + 1, day=day)
        return moved + timedelta(self.days, self.seconds)


_UNITS = {
    "year": Span(12, 0, 0),
    "month": Span(1, 0, 0),
    "week": Span(0, 7, 0),
    "day": Span(0, 1, 0),
    "hour": Span(0, 0, 3600),
    "minute": Span(0, 0, 60),
    "second": Span(0, 0, 1),
}
_PART = re.compile(rf"([-+]?[0-9]{{1,5}}) ?({'|'.join(_UNITS)})s? ?")


def read_span(text: str) -> Span:
    text = text.strip().lower()
    if not 0 < len(text) <= 100 or _PART.sub("", text):
        raise ValueError('takes a span like "30 days", "-2 hours" or "1 year 6 months"')
    parts = [[int(count) * size for size in _UNITS[unit]] for count, unit in _PART.findall(text)]
    return Span(*map(sum, zip(*parts, strict=True)))
