"""A catalog's names, indexed once so that a request costs the same however many there are."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from sayso_core.actions.catalog import Action
from sayso_core.actions.tables import ColumnInfo, Operation, TableInfo
from sayso_core.text.folding import fold_name
from sayso_core.text.names import readable
from sayso_workers.providers.local.parameters import signature
from sayso_workers.providers.local.words.columns import kind_of, loose_names
from sayso_workers.providers.local.words.names import (
    EXACT,
    INFLECTED,
    LOOSE,
    Mention,
    Names,
    is_plural,
    singular,
    split,
)
from sayso_workers.providers.local.words.tokens import Text


class Table:
    def __init__(self, info: TableInfo, vocabulary: "Vocabulary") -> None:
        self.info = info
        self.vocabulary = vocabulary
        self.actions: dict[Operation, str] = {}
        by_name = {column.name: column for column in info.columns}
        self.key = tuple(by_name[name] for name in info.key if name in by_name)
        if len(self.key) != len(info.key):
            self.key = ()
        self.label = tuple(by_name[name] for name in info.label if name in by_name)

    @cached_property
    def columns(self) -> Names[ColumnInfo]:
        names: Names[ColumnInfo] = Names()
        for column in self.info.columns:
            names.add(split(column.name), column)
            for name in loose_names(column, self.info.name):
                names.add(name, column, LOOSE)
            if (parent := self.parent(column)) and parent is not self:
                for name in parent.spellings():
                    names.add(name, column, LOOSE + 1)
                    names.add((*name, "id"), column, LOOSE + 1)
        for column in (*names.get("firstname"), *names.get("lastname")):
            names.add(("name",), column, LOOSE)
        if len(self.key) == 1:
            names.add(("id",), self.key[0], INFLECTED)
        return names

    @cached_property
    def states(self) -> Names[tuple[ColumnInfo, object]]:
        """Words that stand for a column and its value: "shipped", "inactive"."""
        names: Names[tuple[ColumnInfo, object]] = Names()
        for column in self.info.columns:
            for choice in column.choices if column.type != "array" else ():
                names.add(split(choice), (column, choice))
            if column.type == "boolean":
                name = split(column.name)
                name = name[1:] if name[:1] == ("is",) else name
                names.add(name, (column, True))
                for prefix in ("in", "un", "non", "not"):
                    names.add((prefix, *name), (column, False), INFLECTED)
        return names

    @cached_property
    def noun(self) -> str:
        """One row, as a person would call it."""
        *first, last = readable(self.info.name).split(" ")
        return " ".join([*first, singular(last) if is_plural(last) else last])

    @cached_property
    def is_link(self) -> bool:
        """Whether a row only joins two others, as a playlist's track does."""
        others = [
            c for c in self.info.columns if not c.references and (c.required or c in self.key)
        ]
        parents = [column for column in self.info.columns if column.references]
        return len(parents) == 2 and (not others or tuple(others) == self.key[:1] == self.key)

    @cached_property
    def person(self) -> tuple[ColumnInfo, ColumnInfo] | None:
        first, last = self.columns.get("firstname"), self.columns.get("lastname")
        return (first[0], last[0]) if len(first) == len(last) == 1 else None

    @cached_property
    def title(self) -> ColumnInfo | None:
        """The one column that holds a row's name."""
        if len(self.label) == 1 and self.label[0].type == "text" and not self.person:
            return self.label[0]
        named = self.columns.get("name")
        return named[0] if len(named) == 1 and kind_of(named[0].name) == "title" else None

    def parent(self, column: ColumnInfo) -> "Table | None":
        return self.vocabulary.by_name.get(column.references or "")

    def spellings(self) -> Iterator[tuple[str, ...]]:
        for name in (self.info.name, *self.info.aliases):
            yield split(name)


class Vocabulary:
    def __init__(self, actions: Sequence[Action]) -> None:
        self.by_name: dict[str, Table] = {}
        self.by_action: dict[str, tuple[Table, Operation]] = {}
        self.tables: Names[Table] = Names()
        # Each link table is listed under the tables that it joins.
        self.links: dict[str, list[Table]] = defaultdict(list)
        self.custom = [action for action in actions if action.table is None]
        self.reads = {action.name for action in actions if action.kind == "read"}
        # Custom actions by the first word of a name, and by the whole name as one word.
        self.openers: dict[str, list[tuple[Action, tuple[str, ...]]]] = defaultdict(list)
        for action in actions:
            if action.table and action.operation:
                table = self._table(action.table)
                table.actions[action.operation] = action.name
                self.by_action[action.name] = (table, action.operation)
        for action in self.custom:
            for name in filter(None, dict.fromkeys(map(split, (action.name, *action.aliases)))):
                for length in range(1, len(name) + 1):
                    self.openers["".join(name[:length])].append((action, name[length:]))

    def _table(self, info: TableInfo) -> Table:
        if info.name not in self.by_name:
            table = self.by_name[info.name] = Table(info, self)
            for name in table.spellings():
                self.tables.add(name, table, EXACT)
            if "." in info.name:
                self.tables.add(split(info.name.rpartition(".")[2]), table, LOOSE)
            elif (name := split(info.name))[:1] in (("tbl",), ("t",)):
                self.tables.add(name[1:], table, LOOSE)
            if table.is_link:
                for column in info.columns:
                    if column.references:
                        self.links[column.references].append(table)
        return self.by_name[info.name]

    @cached_property
    def choices(self) -> set[str]:
        """The enumerated values of several words, which nobody types as a mere refusal."""
        columns = [column for table in self.by_name.values() for column in table.info.columns]
        columns += [p.column for action in self.custom for p in signature(action).parameters]
        return {
            fold_name(choice) for c in columns for choice in c.choices if len(split(choice)) > 1
        }

    @cached_property
    def people(self) -> list[Table]:
        """Tables whose rows can be named with no table: "Ana Lee's phone"."""
        return [
            table
            for table in self.by_name.values()
            if len(table.label) == 2 and table.person is not None
        ]

    def mentions(self, text: Text, start: int, end: int) -> Iterator[tuple[int, Mention[Table]]]:
        start, prefixes = max(start, 0), self.tables.prefixes
        for at, token in enumerate(text.tokens[start:end], start):
            if token.name in prefixes and (mention := self.tables.at(text, at)):
                yield at, mention


class Vocabularies:
    """The last few catalogs' vocabularies. Actions compare by identity, so a key is cheap."""

    def __init__(self) -> None:
        self._known: dict[tuple[Action, ...], Vocabulary] = {}

    def of(self, actions: Sequence[Action]) -> Vocabulary:
        key = tuple(actions)
        if (found := self._known.get(key)) is None:
            if len(self._known) >= 32:
                self._known.clear()
            found = self._known[key] = Vocabulary(key)
        return found
