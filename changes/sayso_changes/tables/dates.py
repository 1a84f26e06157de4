"""Dates and times as people type them."""

import calendar
import re
from contextlib import suppress
from datetime import date, datetime, time

from sayso_core.actions.options import replacing
from sayso_core.errors import Ask

_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_CLOCK = re.compile(
    r"(?<![\d:.])(?P<hour>\d{1,2})(?=:| ?[ap]\.?m)(?P<rest>(:\d\d){0,2}(\.\d+)?)"
    r" ?((?P<half>[ap])\.?m\.?)? ?(?P<zone>z|utc|gmt|[+-]\d\d(:?\d\d)?)?$"
)
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th)\b|\b(of|at|the|on)\b|(?<=\d)t$")
_HOW = "must be a date like 2025-03-31"


def read_time(text: str) -> time:
    clock = _CLOCK.fullmatch(text.strip().lower())
    if not clock or (clock["half"] and not 1 <= int(clock["hour"]) <= 12):
        raise ValueError("must be a time like 14:30")
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    zone = "Z" if clock["zone"] in ("z", "utc", "gmt") else clock["zone"] or ""
    try:
        return time.fromisoformat(f"{hour:02}{clock['rest']}{zone}")
    except ValueError:
        raise ValueError("must be a time like 14:30") from None


def read_moment(text: str, column: str) -> date | datetime:
    """Return a date, or a datetime if the text has a time. Asks when it could be read two ways."""
    text = text.strip()
    if len(text) > 100:
        raise ValueError(_HOW)
    with suppress(ValueError):
        return date.fromisoformat(text)
    if clock := _CLOCK.search(text.lower()):
        return datetime.combine(_read_date(text[: clock.start()], column), read_time(clock[0]))
    return _read_date(text, column)


def _read_date(text: str, column: str) -> date:
    text = text.strip()
    words = re.split(r"[\s,./-]+", _FILLER.sub(" ", text.lower()).strip(" ,."))
    numbers = [word for word in words if word.isascii() and word.isdigit()]
    months = [
        number
        for word in words
        for number, month in enumerate(_MONTHS, 1)
        if len(word) >= 3 and month.startswith(word)
    ]
    if len(numbers) + len(months) != len(words) or len(months) > 1 or len(words) not in (2, 3):
        raise ValueError(_HOW)
    years = [number for number in numbers if len(number) == 4]
    if not years and all(len(number) <= 2 for number in numbers):
        raise Ask(f"Which date is {text} for {column}? Give it with its year, like 2025-03-31.")
    rest = [int(number) for number in numbers if len(number) <= 2]
    if len(years) != 1 or len(rest) + len(months) != 2:
        raise ValueError(_HOW)
    first, second = months + rest
    orders = {(first, second)}
    if not months and len(words[0]) != 4:
        orders.add((second, first))
    year = int(years[0])
    readings = sorted(
        date(year, month, day)
        for month, day in orders
        if year and 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1]
    )
    if not readings:
        raise ValueError("is not a day in the calendar")
    if len(readings) > 1:
        names = {str(d): f"{d.day} {_MONTHS[d.month - 1].title()} {year}" for d in readings}
        either = " or ".join(f"{name} ({day})" for day, name in names.items())
        options = [replacing(text, day, name) for day, name in names.items()]
        raise Ask(f"For {column}, does {text} mean {either}?", options)
    return readings[0]
