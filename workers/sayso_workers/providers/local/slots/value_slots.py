"""The grammar's slots that read values: those to compare with, and those to write."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from typing import Any, cast

from sayso_core.actions.tables import ColumnInfo, Operator
from sayso_core.text.folding import fold_name
from sayso_core.text.names import readable
from sayso_workers.providers.local.asking.questions import wanted
from sayso_workers.providers.local.patterns import Slot
from sayso_workers.providers.local.reading import Condition, Draft, Gap, Reading
from sayso_workers.providers.local.slots import literals
from sayso_workers.providers.local.slots.row_slots import name_list, names_at
from sayso_workers.providers.local.slots.table_slots import Drafts, among, narrowed
from sayso_workers.providers.local.words import lexicon
from sayso_workers.providers.local.words.columns import kind_of

_ORDERED = (*literals.NUMERIC, *literals.DATED, "time", "interval")
_YEAR = re.compile(r"(19|20)\d\d")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"


def _values(reading: Reading, draft: Draft, column: ColumnInfo) -> Iterator[tuple[int, Any]]:
    at, text = draft.at, reading.text
    mention = reading.vocabulary.tables.at(text, at)
    if mention and draft.table.parent(column) in mention.meanings:
        at = mention.end  # "to employee 2"
    return literals.read(reading, draft.table, column, at)


def _is_a_list(reading: Reading, start: int, end: int) -> bool:
    text = reading.text
    listed = not {"and", ","}.isdisjoint(text.words[start:end])
    return listed and fold_name(text.span(start, end)) not in lexicon.COUNTRIES


def op(reading: Reading, draft: Draft, name: str) -> Drafts:
    yield draft._replace(op=cast(Operator, name))


def reop(reading: Reading, draft: Draft, name: str) -> Drafts:
    """ "20 or more" gives its operator after its value."""
    *others, last = draft.where
    yield draft._replace(where=(*others, last._replace(op=cast(Operator, name))))


def test(reading: Reading, draft: Draft, how: str) -> Drafts:
    column, text, at = draft.column, reading.text, draft.at
    assert column
    ordered = how == "bound" or draft.op in ("lt", "le", "gt", "ge")
    if how == "date" and column.type not in (*literals.DATED, "time"):
        return
    if ordered and column.type not in _ORDERED and text.quoted(at) is None:
        return
    if draft.op in ("contains", "starts_with") and column.type in ("text", "enum"):
        # Any part of a value will do, so it is read as free text.
        column = replace(column, name="title", type="text", choices=())
    elif draft.op in ("contains", "starts_with") and text.quoted(at) is None:
        return
    if text.word(at) in lexicon.NULLS and draft.op in ("eq", "ne") and not column.choices:
        if how != "bound":
            missing: Operator = "is_null" if draft.op == "eq" else "not_null"
            yield narrowed(draft, at + 1, Condition(column, missing))
        return
    for end, value in _values(reading, draft, column):
        if column.type == "text" and text.quoted(at) is None:
            one_name = kind_of(column.name) in ("title", "address") and draft.op != "ne"
            if _is_a_list(reading, at, end) and not one_name:
                continue
            if how == "terse" and text.plain(at) and (end > at + 1 or value in _OPERATORS):
                continue
        assert draft.column
        yield narrowed(draft, end, Condition(draft.column, draft.op, value))
    if ordered and column.type in literals.DATED and _YEAR.fullmatch(text.word(at)):
        year = int(text.word(at)) + (draft.op in ("gt", "le"))
        side: Operator = "ge" if draft.op in ("gt", "ge") else "lt"
        if how != "bound":
            yield narrowed(draft, at + 1, Condition(column, side, f"{year}-01-01"))


_OPERATORS = lexicon.words("set unset present exists")


def period(reading: Reading, draft: Draft, _: str) -> Drafts:
    """ "2021" or "March 2021"."""
    text, at, months = reading.text, draft.at, _MONTHS.split()
    word = text.word(at)
    month = months.index(word[:3]) + 1 if word[:3] in months and word in _MONTH_NAMES else 0
    at += bool(month)
    if draft.column and _YEAR.fullmatch(text.word(at)):
        first = date(int(text.word(at)), month or 1, 1)
        after = (first + timedelta(days=31 if month else 366)).replace(day=1)
        bounds = (
            Condition(draft.column, "ge", str(first)),
            Condition(draft.column, "lt", str(after)),
        )
        yield narrowed(draft, at + 1, *bounds)


_MONTH_NAMES = lexicon.TIMES | lexicon.words(_MONTHS)


def like(reading: Reading, draft: Draft, _: str) -> Drafts:
    pattern = reading.text.quoted(draft.at) or ""
    match = re.fullmatch(r"(%?)([^%_]+)%", pattern)
    if match and draft.column:
        operator: Operator = "contains" if match[1] else "starts_with"
        yield narrowed(draft, draft.at + 1, Condition(draft.column, operator, match[2]))


def list_(reading: Reading, draft: Draft, operator: str) -> Drafts:
    column, text = draft.column, reading.text
    assert column
    at, found = draft.at, list[Any]()
    while True:
        if column.type == "integer":
            *_, (end, found) = (at, []), *literals.keys(reading, column, at)
            options = [(end, found.pop())] if found else []
        else:
            options = list(literals.read(reading, draft.table, column, at))
            options = [(end, v) for end, v in options if not _is_a_list(reading, at, end)]
        reading.spend(len(found) // 8 + 1)
        for end, value in options:
            if column.type in literals.DATED and not found:
                continue
            values = [*found, value]
            if operator == "in":
                yield narrowed(draft, end, among(column, values))
            else:
                yield narrowed(draft, end, *(Condition(column, "ne", value) for value in values))
        if not options or column.type == "integer":
            return
        end, value = options[-1]
        found.append(value)
        at = end + (text.word(end) == ",")
        at += text.word(at) in ("and", "or")
        if at == end:
            return


def null(reading: Reading, draft: Draft, operator: str) -> Drafts:
    assert draft.column
    if draft.column.type != "boolean":
        yield narrowed(draft, draft.at, Condition(draft.column, cast(Operator, operator)))


def present(reading: Reading, draft: Draft, _: str) -> Drafts:
    """ "With a company", unless it goes on: "with a total over 20"."""
    if reading.at_break(draft.at) or reading.text.word(draft.at) in ("and", ",", "to", "sorted"):
        yield from null(reading, draft, "not_null")


def truth(reading: Reading, draft: Draft, use: str) -> Drafts:
    """A yes-or-no column on its own means yes."""
    if draft.column and draft.column.type == "boolean":
        yield from _state(draft, draft.at, draft.column, use != "unset", use)


def state(reading: Reading, draft: Draft, use: str) -> Drafts:
    mention = draft.table.states.at(reading.text, draft.at)
    if mention and len(mention.meanings) == 1:
        yield from _state(draft, mention.end, *mention.meanings[0], use)


def _state(draft: Draft, end: int, column: ColumnInfo, value: object, use: str) -> Drafts:
    if use in ("set", "unset"):
        yield from _written(draft, end, column, value)
    else:
        yield narrowed(draft, end, Condition(column, "eq", value))


def target(reading: Reading, draft: Draft, _: str) -> Drafts:
    yield draft._replace(target=draft.column)


def _written(draft: Draft, end: int, column: ColumnInfo, value: Any) -> Drafts:
    if all(column is not known for known, _ in draft.values):
        yield draft._replace(at=end, values=(*draft.values, (column, value)))


def value(reading: Reading, draft: Draft, how: str) -> Drafts:
    column, text, at = draft.target, reading.text, draft.at
    assert column
    if how == "absent" and not reading.at_break(at):
        return
    found = list(_values(reading, draft, column))
    if not found and text.word(at) in lexicon.NULLS:
        yield from clear(reading, draft._replace(at=at + 1), "")
        return
    if how == "terse" and column.type == "text" and not column.choices and text.plain(at):
        found = []  # "change customer 5's address details" gives no value
    if how == "terse" and text.word(at).startswith("-"):
        found = []  # "change product 1 stock -5" may be a difference
    for end, item in found:
        is_listed = column.type == "text" and _is_a_list(reading, at, end)
        yield from _written(draft.flagged("listed") if is_listed else draft, end, column, item)
    if not found:
        _ask_for_value(reading, column, at, how)


def _ask_for_value(reading: Reading, column: ColumnInfo, at: int, how: str) -> None:
    text = reading.text
    gap: Gap | None
    if reading.at_break(at):
        gap = reading.gap(at, at, "to " if how else "").offering(column.choices)
    elif how != "terse" and text.word(at - 1) in ("to", "=", ":"):
        end = next(i for i in range(at, at + 42) if reading.at_break(i) or i == at + 41)
        simple = not any(text.word(i) in _MORE for i in range(at, end)) and end < at + 5
        gap = reading.gap(at, end).offering(column.choices) if simple else None
    else:
        return
    reading.wonder(at + 1, f"What should the {readable(column.name)} be? {wanted(column)}", gap)


_MORE = lexicon.QUALIFIERS | lexicon.PREPOSITIONS | lexicon.NEGATIONS | {"and", ",", "of"}


def old(reading: Reading, draft: Draft, _: str) -> Drafts:
    """ "From Paris to Lyon" changes the row only if it still says Paris."""
    return test(reading, draft._replace(column=draft.target, op="eq"), "")


def clear(reading: Reading, draft: Draft, _: str) -> Drafts:
    column = draft.target
    assert column
    if "deleting" in draft.flags and column.references:
        return  # "delete the album of track 5" may mean the album itself
    if column.nullable:
        yield from _written(draft, draft.at, column, None)
    else:
        question = f"The {readable(column.name)} cannot be empty. What should it be set to instead?"
        reading.wonder(draft.at + 1, question)


def name(reading: Reading, draft: Draft, how: str) -> Drafts:
    """The name of a new row. With no "called" before it, it must stand out as a name."""
    text, table = reading.text, draft.table
    if not how and (text.plain(draft.at) or text.word(draft.at).lstrip("#")[:1].isdigit()):
        return
    if is_a_column(reading, draft) or ("plural" in draft.flags and list(name_list(reading, draft))):
        return
    if table.title is None:
        yield from full_name(reading, draft, "")
        return
    for end, typed in names_at(reading, draft):
        linked = (
            text.plain(i) and text.word(i) in lexicon.PREPOSITIONS for i in range(draft.at, end)
        )
        if how or not any(linked):
            yield from _written(draft, end, table.title, typed)


def is_a_column(reading: Reading, draft: Draft) -> bool:
    mention = draft.table.columns.at(reading.text, draft.at)
    return bool(mention and mention.rank == 0)


def names(reading: Reading, draft: Draft, _: str) -> Drafts:
    if draft.table.title and "plural" in draft.flags and not reading.text.plain(draft.at):
        for end, found in name_list(reading, draft):
            yield from _written(draft.flagged("each"), end, draft.table.title, tuple(found))


def full_name(reading: Reading, draft: Draft, _: str) -> Drafts:
    if draft.table.person and not draft.table.title:
        for end, typed in names_at(reading, draft):
            if len(parts := typed.split()) == 2 and "," not in typed:
                first, last = draft.table.person
                for half in _written(draft, end, first, parts[0]):
                    yield from _written(half, end, last, parts[1])
            elif reading.at_break(end):
                names = " or ".join(readable(column.name) for column in draft.table.person)
                question = f'Is "{typed[:60]}" a {names}? Name each column in the request.'
                reading.wonder(end, question)


SLOTS: dict[str, Slot] = {
    slot.__name__.rstrip("_"): slot
    for slot in (
        *(op, reop, test, period, like, list_, null, present, truth, state),
        *(target, value, old, clear, name, names, full_name),
    )
}
