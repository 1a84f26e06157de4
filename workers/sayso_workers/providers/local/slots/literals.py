"""Reading a value of a column's type. Validation converts and checks it afterwards."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sayso_core.actions.tables import ColumnInfo
from sayso_core.text.folding import fold_name
from sayso_workers.providers.local.reading import Reading
from sayso_workers.providers.local.slots import bare_text
from sayso_workers.providers.local.words import lexicon
from sayso_workers.providers.local.words.columns import kind_of
from sayso_workers.providers.local.words.names import split
from sayso_workers.providers.local.words.tokens import Text
from sayso_workers.providers.local.words.vocabulary import Table

NUMERIC = ("integer", "decimal", "number")
DATED = ("date", "datetime")

_NUMBER = re.compile(
    r"(?P<sign>-?)(?P<mark>[#$\u20ac\u00a3]?)"
    r"(?P<digits>(?:[1-9]\d{0,2}(?:,\d{3}){1,8}|\d{1,30})(?:\.\d{1,30})?|\.\d{1,30})"
    r"(?P<unit>[%$\u20ac\u00a3]?)",
    re.ASCII,
)
TWO_WAY_NUMBER = re.compile(r"(?<![\d,.])\d{1,3},(?!000)\d{3}(?![\d,]|\.\d)")
_POINT_OR_GROUP = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_MONEY = lexicon.words("price cost total amount balance fee salary credit limit budget")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_SPAN = r"(?:[smhdw]|(?:second|minute|hour|day|week)s?)"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_TIME = (
    r"(?:\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?|\d{1,2} ?[ap]m)(?: ?(?:z|utc|[+-][\d:]+))?"
)
_DATE = (
    rf"(?:\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|{_DAY}[ -](?:of )?{_MONTH},?[ -]\d{{4}}"
    rf"|{_MONTH} {_DAY},? \d{{4}})"
)
SHAPES = {
    type: re.compile(shape, re.IGNORECASE)
    for type, shape in {
        "date": _DATE,
        "datetime": rf"{_DATE}(?:(?:t| | at ){_TIME})?",
        "time": _TIME,
        "interval": rf"(?:\d+(?:\.\d+)? ?{_SPAN} ?)+|[\d:]+:\d\d",
        "uuid": r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}",
    }.items()
}
_SHARES = lexicon.words("percent percentage pct")
_UNITS = lexicon.CURRENCIES | {"%", "percent"}
_SMALL_COINS = lexicon.words("cents cent pence pennies minor")


def read(
    reading: Reading, table: Table | None, column: ColumnInfo, at: int
) -> Iterator[tuple[int, Any]]:
    """Yield each value that could start at this token, with where it ends."""
    text = reading.text
    if at >= len(text):
        return
    quoted = text.quoted(at)
    if column.choices and column.type != "array":
        yield from _choices(text, column, at)
    elif quoted is not None:
        yield at + 1, quoted
    elif column.type == "text":
        for end in bare_text.ends(reading, table, at, kind_of(column.name)):
            yield end, text.span(at, end)
    elif bare_text.PLACEHOLDER.fullmatch(text.tokens[at].text):
        yield at + 1, text.tokens[at].text
    elif column.type in NUMERIC:
        if (found := number(text, column, at)) and _is_plain(reading, column, at, *found):
            yield found
    elif column.type in ("json", "array"):
        yield from _json(reading, at)
    elif column.type == "boolean":
        if text.word(at) in lexicon.TRUTHS:
            yield at + 1, lexicon.TRUTHS[text.word(at)]
    elif column.type in SHAPES and (after := shaped(text, column.type, at)):
        yield after, text.span(at, after)


def _is_plain(reading: Reading, column: ColumnInfo, at: int, end: int, value: Any) -> bool:
    """Much of Europe writes 1200 as 1.200, and nobody writes a price with three decimals."""
    if not _POINT_OR_GROUP.fullmatch(str(value)):
        return True
    has_unit = reading.text.span(at, end) != value
    if not (has_unit or value.endswith("0") or not _MONEY.isdisjoint(split(column.name))):
        return True
    whole, fraction = value.replace(".", ""), value.rstrip("0").rstrip(".")
    gap = reading.gap(at, end).offering((whole, f'"{fraction}"'))
    reading.wonder(len(reading.text) + 1, f"Does {value} mean {whole} or {fraction}?", gap)
    return False


def _json(reading: Reading, at: int) -> Iterator[tuple[int, str]]:
    """Yield an object or a list, as it was typed."""
    text = reading.text
    if text.word(at)[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            stop = json.JSONDecoder().raw_decode(text.source, text.offset(at))[1]
            end = bisect_left(text.tokens, stop, key=lambda token: token.start)
            reading.spend((end - at) // 10)
            if text.tokens[end - 1].end == stop:
                yield end, text.span(at, end)


def shaped(text: Text, type: str, at: int) -> int | None:
    for end in range(min(at + 9, len(text)), at, -1):
        short = text.tokens[end - 1].end - text.tokens[at].start < 60
        if short and SHAPES[type].fullmatch(text.span(at, end)):
            return end
    return None


def _choices(text: Text, column: ColumnInfo, at: int) -> Iterator[tuple[int, str]]:
    for end in range(at + 1, min(at + 5, len(text)) + 1):
        typed = text.quoted(at) if end == at + 1 else None
        typed = text.span(at, end) if typed is None else typed
        same = [choice for choice in column.choices if choice == typed]
        same = same or [c for c in column.choices if c.casefold() == typed.casefold()]
        if not same and all(text.name(i) for i in range(at, end)):
            same = [
                c for c in column.choices if c[-1:].isalnum() and fold_name(c) == fold_name(typed)
            ]
        yield from ((end, choice) for choice in same)


def is_share(column: ColumnInfo) -> bool:
    return not _SHARES.isdisjoint(split(column.name))


def number(text: Text, column: ColumnInfo, at: int) -> tuple[int, Any] | None:
    if text.word(at) in lexicon.NUMBERS:
        return at + 1, lexicon.NUMBERS[text.word(at)]
    end = at + 1
    while text.word(end) == "," and text.joined(end) and text.joined(end + 1) and end < at + 20:
        end += 2
    match = _NUMBER.fullmatch(text.span(at, end)) if at < len(text) else None
    if match is None and (match := _NUMBER.fullmatch(text.word(at))):
        end = at + 1
    if match is None:
        return None
    units = {match["mark"], match["unit"]} - {"", "#"}
    if text.word(end) in _UNITS:
        units.add(text.word(end).replace("percent", "%"))
        end += 1
    if "%" in units and not is_share(column):
        return None
    if units - {"%"} and (column.references or not _SMALL_COINS.isdisjoint(split(column.name))):
        return None
    digits = match["sign"] + match["digits"].replace(",", "")
    if column.type != "integer" and not units and TWO_WAY_NUMBER.fullmatch(match["digits"]):
        return end, match["sign"] + match["digits"]  # Validation will ask what the comma means.
    if "." not in digits:
        return end, int(digits)
    if column.type == "integer":
        return None
    return end, digits  # It stays text, so that no float rounds it.


def one_key(text: Text, column: ColumnInfo, at: int) -> Any:
    """Return the key that this single token is, or None."""
    if at >= len(text) or text.tokens[at].kind == "mark":
        return None
    typed, quoted = text.tokens[at].text, text.quoted(at) is not None
    if column.type == "integer":
        digits = typed.removeprefix("#")
        whole = not quoted and digits.isascii() and digits.isdigit() and len(digits) <= 30
        return int(digits) if whole else None
    if column.type in SHAPES:
        return typed if len(typed) < 60 and SHAPES[column.type].fullmatch(typed) else None
    if quoted:
        return typed
    grammar = text.word(at) in _NOT_KEYS and (text.plain(at) or text.shouted)
    return None if grammar or text.word(at) == "'s" else typed.removeprefix("#") or None


_NOT_KEYS = (
    lexicon.QUALIFIERS
    | lexicon.CLAUSE_WORDS
    | lexicon.PREPOSITIONS
    | lexicon.VAGUE
    | lexicon.VERBS
    | lexicon.words("and of the a an")
)
_RANGE = re.compile(r"(\d{1,18})[-\u2013](\d{1,18})", re.ASCII)


def keys(reading: Reading, column: ColumnInfo, at: int) -> Iterator[tuple[int, list[Any]]]:
    """Yield one key, and the longest list that it begins: "3, 4 and 7"."""
    text, found = reading.text, list[Any]()
    start = end = at
    while (key := one_key(text, column, at)) is not None:
        if column.type == "text" and reading.vocabulary.tables.at(text, at):
            break
        if text.plain(at) and not text.plain(start):
            break  # "W101, reason ..." is one key
        grouped = text.word(at - 1) == "," and text.joined(at) and len(text.word(at)) == 3
        if found and grouped and column.type == "integer" and len(text.word(at - 2)) < 3:
            return  # 1,234 may be one key or two
        found.append(key)
        end = at + 1
        last = text.word(at - 1) in ("and", "&") and len(found) > 1
        at = end + (text.word(end) == ",")
        at += text.word(at) in ("and", "&")
        if at == end or (last and column.type == "text"):
            break
    reading.spend(len(found) // 4)
    if found:
        yield start + 1, found[:1]
    if len(found) > 1:
        yield end, list(dict.fromkeys(found))


def key_range(text: Text, at: int) -> tuple[int, int, int] | None:
    """Return where "3-7" or "3 through 7" ends, and its bounds."""
    end = at + 3 if text.word(at + 1) in ("through", "thru") else at + 1
    match = _RANGE.fullmatch("-".join(map(text.word, range(at, end, 2))))
    if match and int(match[1]) < int(match[2]):
        return end, int(match[1]), int(match[2])
    return None
