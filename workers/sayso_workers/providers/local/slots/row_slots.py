"""The grammar's slots that say which rows a request is about."""

from collections.abc import Iterator
from typing import Any

from sayso_core.actions.tables import ColumnInfo
from sayso_core.text.folding import fold_name
from sayso_core.text.names import readable
from sayso_workers.providers.local.asking.questions import either
from sayso_workers.providers.local.patterns import Slot
from sayso_workers.providers.local.reading import Condition, Draft, Reading
from sayso_workers.providers.local.slots import bare_text, literals
from sayso_workers.providers.local.slots.table_slots import Drafts, among, column, narrowed
from sayso_workers.providers.local.words import lexicon
from sayso_workers.providers.local.words.names import split
from sayso_workers.providers.local.words.tokens import Text


def keys(reading: Reading, draft: Draft, _: str) -> Drafts:
    text, key = reading.text, draft.table.key
    if len(key) > 1:
        if found := composite_key(text, key, draft.at):
            parts = (among(column, [value]) for column, value in zip(key, found[1], strict=True))
            yield narrowed(draft, found[0], *parts)
            return
        # In (tenant_id, id) or (payment_date, payment_id), people know a row by its id alone.
        own = (("id",), (*split(draft.table.noun), "id"))
        key = tuple(column for column in key if split(column.name) in own)
    if len(key) != 1:
        return
    span = literals.key_range(text, draft.at)
    if span and key[0].type == "integer" and "plural" in draft.flags:
        bounds = Condition(key[0], "ge", span[1]), Condition(key[0], "le", span[2])
        yield narrowed(draft, span[0], *bounds)
    if key[0].type == "text" and not _is_code(text, draft):
        return
    for end, values in literals.keys(reading, key[0], draft.at):
        if len(values) == 1 and "plural" in draft.flags and text.plain(draft.at):
            continue  # "delete suppliers abroad"
        after = narrowed(draft, end, among(key[0], values))
        yield after.flagged("many") if len(values) > 1 else after


def composite_key(text: Text, key: tuple[ColumnInfo, ...], at: int) -> tuple[int, list[Any]] | None:
    """ "(1, 3402)", "1, 3402" or "1/3402"."""
    end = at + 1
    if len(parts := text.word(at).split("/")) == len(key):
        text, at = Text(", ".join(text.tokens[at].text.split("/"))), 0
        found = composite_key(text, key, 0)
        return (end, found[1]) if found and all(parts) else None
    bracketed = text.word(at) == "("
    places = range(at + bracketed, at + bracketed + 2 * len(key), 2)
    values = [literals.one_key(text, column, i) for column, i in zip(key, places, strict=True)]
    if None in values or any(text.word(i - 1) != "," for i in places[1:]):
        return None
    if bracketed and text.word(places[-1] + 1) != ")":
        return None
    return places[-1] + 1 + bracketed, values


def _is_code(text: Text, draft: Draft) -> bool:
    """Return whether a word after a table with a text key is that key, and not the row's name."""
    table, at = draft.table, draft.at
    if at >= len(text) or (text.plain(at) and table.columns.at(text, at)):
        return False
    if text.word(at - 1) in ("id", "ids") or not (table.title or table.person):
        return True
    typed = text.tokens[at].text
    return table.title in table.key or not (" " in typed or (typed.isalpha() and typed.istitle()))


def names_at(reading: Reading, draft: Draft) -> Iterator[tuple[int, str]]:
    if (quoted := reading.text.quoted(draft.at)) is not None:
        yield draft.at + 1, quoted
    else:
        for end in bare_text.ends(reading, draft.table, draft.at, "title"):
            yield end, reading.text.span(draft.at, end)


def name_list(reading: Reading, draft: Draft) -> Iterator[tuple[int, list[str]]]:
    """ "Polka, Ska and Dub": two or more names, none of which holds a comma or "and"."""
    text, at, found = reading.text, draft.at, []
    while options := [
        (end, name)
        for end, name in names_at(reading, draft._replace(at=at))
        if not {",", "and"} & set(map(text.word, range(at, end)))
    ]:
        end, name = options[-1]
        found.append(name)
        if text.word(at - 1) == "and" or text.word(end) not in (",", "and"):
            if len(found) > 1:
                yield from ((end, [*found[:-1], name]) for end, name in options)
            return
        at = end + 1 + (text.word(end + 1) == "and")


def label(reading: Reading, draft: Draft, how: str) -> Drafts:
    table, text, at = draft.table, reading.text, draft.at
    bare = text.quoted(at) is None
    if how == "person" and (text.plain(at) or text.shouted or not table.person):
        return
    if not how:
        numbered = bare and text.word(at).lstrip("#-")[:1].isdigit()
        keyed = len(table.key) == 1 and table.key[0].type == "text" and _is_code(text, draft)
        if numbered or keyed or table.states.at(text, at):
            return
    if table.title and "plural" in draft.flags and how != "person":
        lists = list(name_list(reading, draft))
        yield from (narrowed(draft, end, among(table.title, names)) for end, names in lists)
        if lists or (not how and bare):
            return
    for end, name in names_at(reading, draft):
        if not how and bare and text.plain(at) and not lexicon.VAGUE.isdisjoint(name.split()):
            continue
        if "@" in name and len(email := table.columns.get("email")) == 1 and how != "person":
            yield narrowed(draft, end, Condition(email[0], "eq", name))
        elif table.title and how != "person":
            yield narrowed(draft, end, Condition(table.title, "eq", name))
        elif (
            table.person and len(parts := name.split()) == 2 and not _has_grammar(reading, at, end)
        ):
            first, last = table.person
            found = Condition(first, "eq", parts[0]), Condition(last, "eq", parts[1])
            yield narrowed(draft, end, *found).flagged("one")
        elif table.person and how != "person" and _is_one_name(draft, name):
            options = either(f"the {readable(column.name)}" for column in table.person)
            if text.name(end) and not text.plain(end) and text.word(end) != "'s":
                continue
            start = at - bool(how)
            gap = reading.gap(start, end, "with ")._replace(tail=f" {text.span(at, end)}")
            gap = gap.offering(readable(column.name) for column in table.person)
            reading.wonder(len(text), f'Is "{name[:60]}" {options}?', gap)


def _is_one_name(draft: Draft, name: str) -> bool:
    """A search can try a name in lower case too, since it changes nothing."""
    return len(name.split()) == 1 and (
        name.istitle() or (name.isalpha() and draft.operation == "find")
    )


def _has_grammar(reading: Reading, start: int, end: int) -> bool:
    text = reading.text
    return any(
        text.word(at) in ("'s", ",") or reading.vocabulary.tables.at(text, at)
        for at in range(start, end)
    )


def parent(reading: Reading, draft: Draft, _: str) -> Drafts:
    """ "Customer 5" as a condition on the table that refers to customers."""
    text = reading.text
    for named in column(reading, draft, "parent"):
        assert named.column
        if named.column in draft.table.key and len(draft.table.key) == 1:
            continue
        if (
            {"removing", "from"} <= draft.flags
            and named.column.nullable
            and not draft.table.is_link
        ):
            noun, name = draft.table.noun, readable(named.column.name)
            question = f'Should the {noun} be deleted, or lose its {name}? Say "delete" or "clear".'
            reading.wonder(len(text), question)
            continue
        at = text.skip(named.at, ("id", "number", "#"))
        for end, values in literals.keys(reading, named.column, at):
            after = narrowed(draft, end, among(named.column, values)).flagged("filtered")
            yield after.flagged("many") if len(values) > 1 else after
        if named.column.type == "integer" and text.name(at)[:1].isalpha() and not text.plain(at):
            typed = text.span(draft.at, named.at)
            end = max((end for end, _ in names_at(reading, named)), default=at + 1)
            question = f"What is the key of that {typed}? A name cannot stand for it here."
            reading.wonder(end, question, reading.gap(at, end))


def place(reading: Reading, draft: Draft, _: str) -> Drafts:
    text, columns = reading.text, draft.table.columns
    if text.plain(draft.at) or not text.name(draft.at)[:1].isalpha():
        return
    for end in bare_text.ends(reading, draft.table, draft.at, "proper"):
        name = text.span(draft.at, end)
        if text.word(draft.at) in lexicon.TIMES or any(map(str.isdigit, name)):
            return
        kinds = (
            ("country",) if fold_name(name) in lexicon.COUNTRIES else ("city", "state", "region")
        )
        found = [column for kind in kinds for column in columns.get(kind) if column.type == "text"]
        found = [column for column in found if not column.name.lower().endswith(("code", "id"))]
        if len(found) == 1:
            yield narrowed(draft, end, Condition(found[0], "eq", name))
        elif found:
            gap = reading.gap(draft.at - 1, end, "with ")._replace(tail=f" {name}")
            gap = gap.offering(readable(column.name) for column in found)
            options = either(f"the {readable(column.name)}" for column in found)
            reading.wonder(end + 1, f'Is "{name}" {options}?', gap)


def selection(reading: Reading, draft: Draft, _: str) -> Drafts:
    if reading.has_selected(draft.table):
        yield draft.flagged("selected")
    else:
        noun = draft.table.noun
        reading.wonder(len(reading.text), f"No {noun} is selected. Which {noun} do you mean?")


SLOTS: dict[str, Slot] = {slot.__name__: slot for slot in (keys, label, parent, place, selection)}
