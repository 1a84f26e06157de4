"""The grammar's slots that give a row's parent by its name: "albums by AC/DC"."""

from sayso_core.actions.tables import ColumnInfo
from sayso_workers.providers.local.patterns import Slot
from sayso_workers.providers.local.reading import Condition, Draft, Reading
from sayso_workers.providers.local.slots.row_slots import label
from sayso_workers.providers.local.slots.table_slots import Drafts, column, narrowed
from sayso_workers.providers.local.words import lexicon
from sayso_workers.providers.local.words.vocabulary import Table


def named_parent(reading: Reading, draft: Draft, _: str) -> Drafts:
    """Only a search takes a name here. A change needs the parent's key."""
    if draft.operation != "find":
        return
    if mentioned := list(column(reading, draft, "parent")):
        for after in mentioned:
            assert after.column
            yield from _by_name(reading, after, after.column)
    elif _is_a_name(reading, draft):
        # With no word for the parent, the table must have only one that could be meant.
        keys = [each for each in draft.table.info.columns if _parent(draft.table, each)]
        if len(keys) == 1:
            yield from _by_name(reading, draft, keys[0])


def _is_a_name(reading: Reading, draft: Draft) -> bool:
    text, at = reading.text, draft.at
    if text.quoted(at) is not None:
        return True
    word = text.word(at)
    is_schema = draft.table.columns.at(text, at) or reading.vocabulary.tables.at(text, at)
    is_other = word in lexicon.TIMES or word in lexicon.NOT_NAMES or word in lexicon.COUNTRIES
    return word[:1].isalpha() and not (text.plain(at) or is_schema or is_other)


def _parent(table: Table, key: ColumnInfo) -> Table | None:
    """Return the table that a foreign key leads to, if its rows can be found by name."""
    parent = table.parent(key)
    if parent is None or parent is table or "find" not in parent.actions or not parent.key:
        return None
    return parent if parent.title or parent.person else None


def _by_name(reading: Reading, draft: Draft, key: ColumnInfo) -> Drafts:
    parent = _parent(draft.table, key)
    if parent is None or key.type == "text":  # A word after a text key is that key.
        return
    for row in label(reading, Draft(draft.at, parent), ""):
        yield narrowed(draft, row.at, Condition(key, "eq", parent=row.where)).flagged("filtered")


SLOTS: dict[str, Slot] = {"named_parent": named_parent}
