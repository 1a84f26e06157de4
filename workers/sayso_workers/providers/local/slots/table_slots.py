"""The grammar's slots that say which table, operation, columns and order a request is about."""

from collections.abc import Iterator
from typing import Any, cast

from sayso_core.actions.tables import ColumnInfo, Operation
from sayso_core.text.names import readable
from sayso_workers.providers.local.asking.questions import either
from sayso_workers.providers.local.patterns import Slot
from sayso_workers.providers.local.reading import Condition, Draft, Reading
from sayso_workers.providers.local.slots import literals
from sayso_workers.providers.local.words import lexicon
from sayso_workers.providers.local.words.names import is_plural, split

Drafts = Iterator[Draft]

_OTHER_DATES = lexicon.words("birth dob update updated modified deleted expires due")
_IMPLIED = {
    "amount": ("total", "amount", "price"),
    "status": ("status",),
    "switch": ("active", "enabled"),
    "assignee": ("assignee", "assignedto"),
}


def narrowed(draft: Draft, end: int, *conditions: Condition) -> Draft:
    return draft._replace(at=end, where=draft.where + conditions)


def among(column: ColumnInfo, values: list[Any]) -> Condition:
    if len(values) == 1:
        return Condition(column, "eq", values[0])
    return Condition(column, "in", tuple(values))


def flag(reading: Reading, draft: Draft, name: str) -> Drafts:
    yield draft.flagged(name)


def do(reading: Reading, draft: Draft, operation: str) -> Drafts:
    yield draft._replace(operation=cast(Operation, operation))


def table(reading: Reading, draft: Draft, _: str) -> Drafts:
    mention = reading.vocabulary.tables.at(reading.text, draft.at)
    if mention and draft.table in mention.meanings:
        number = "plural" if is_plural(reading.text.name(mention.end - 1)) else "singular"
        # The last mention is the one that names the rows: "the customer email of customers in...".
        flags = draft.flags - {"plural", "singular"} | {number, "named"}
        yield draft._replace(at=mention.end, named_until=mention.end, flags=flags)


def implied(reading: Reading, draft: Draft, _: str) -> Drafts:
    """With only a "where", the table must have been named, or else its key."""
    keyed = draft.table.key and {each.column for each in draft.where} >= set(draft.table.key)
    if keyed or "named" in draft.flags:
        yield draft


def link(reading: Reading, draft: Draft, _: str) -> Drafts:
    if draft.table.is_link:
        yield draft


def column(reading: Reading, draft: Draft, sort: str) -> Drafts:
    if not (mention := draft.table.columns.at(reading.text, draft.at)):
        return
    found, typed = mention.meanings, reading.text.span(draft.at, mention.end)
    if len(found) > 1:
        found = [column for column in found if column.name == typed] or found
    if len(found) > 1:
        names = [readable(column.name) for column in found]
        gap = reading.gap(draft.at, mention.end).offering(names)
        reading.wonder(mention.end, f'Does "{typed}" mean {either(names)}?', gap)
    elif {"": True, "date": found[0].type in literals.DATED, "parent": _refers(found[0])}[sort]:
        yield draft._replace(at=mention.end, column=found[0])


def _refers(column: ColumnInfo) -> bool:
    name = split(column.name)
    return bool(column.references) or (len(name) > 1 and name[-1] == "id")


def the(reading: Reading, draft: Draft, role: str) -> Drafts:
    """The column that goes without saying, if there is exactly one."""
    table = draft.table
    if role == "title":
        found = [table.title] if table.title else []
    elif role == "date":
        found = [column for column in table.info.columns if column.type in literals.DATED]
        found = [column for column in found if column in table.columns.get("created")] or found
        found = [c for c in found if len(found) > 1 or _OTHER_DATES.isdisjoint(split(c.name))]
    else:
        found = [column for name in _IMPLIED[role] for column in table.columns.get(name)]
    if not found:
        return
    if role == "amount" and draft.operation != "find" and not _speaks_of_money(reading, draft.at):
        return  # "delete payments between 1 and 5" may mean their keys.
    if len(set(found)) == 1:
        yield draft._replace(column=found[0])


def _speaks_of_money(reading: Reading, at: int) -> bool:
    words = [reading.text.word(near) for near in range(at, at + 8)]
    return any(not lexicon.CURRENCIES.isdisjoint((word, word[:1], word[-1:])) for word in words)


def limit(reading: Reading, draft: Draft, _: str) -> Drafts:
    found = literals.number(reading.text, ColumnInfo("limit", "integer"), draft.at)
    if found and found[1] > 0 and draft.limit is None:
        yield draft._replace(at=found[0], limit=found[1])


def best(reading: Reading, draft: Draft, _: str) -> Drafts:
    """ "The cheapest track" is one row."""
    yield draft._replace(limit=1) if draft.limit is None and "singular" in draft.flags else draft


def sort(reading: Reading, draft: Draft, direction: str) -> Drafts:
    assert draft.column
    implied = not draft.flags.isdisjoint(("descending", "last")) and not draft.order
    descending = implied if direction == "default" else direction == "desc"
    yield draft._replace(order=(*draft.order, (draft.column, descending)))


SLOTS: dict[str, Slot] = {
    slot.__name__: slot for slot in (flag, do, table, implied, link, column, the, limit, best, sort)
}
