"""The choices that a model is offered, built from the schema and the request's own text."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sayso_core.actions.catalog import Action
from sayso_core.actions.tables import ColumnInfo, Operation, Operator
from sayso_core.text.names import readable
from sayso_workers.providers.local.parameters import signature
from sayso_workers.providers.local.reading import Reading
from sayso_workers.providers.local.slots import literals
from sayso_workers.providers.local.words import lexicon
from sayso_workers.providers.local.words.names import Names, split
from sayso_workers.providers.local.words.vocabulary import Table

MAX_ACTIONS = 40
SELECTED = "the selected rows"

_VERBS: dict[Operation, str] = {
    "find": "show", "create": "add", "update": "change", "delete": "delete",
}  # fmt: skip
_FOR_ORDERED: dict[str, Operator] = {">": "gt", "<": "lt", ">=": "ge", "<=": "le"}
_FOR_TEXT: dict[str, Operator] = {"contains": "contains", "starts with": "starts_with"}
_BEFORE_A_VALUE = lexicon.words("to is as be = : called named titled contains containing")
_IN_A_LIST = lexicon.words(", and # number")
_COMPARING = lexicon.words("over under above below than least most < > <= >=")
_NO_VALUE = lexicon.NULLS | lexicon.words("clear remove erase unset wipe delete no without missing")


class Literal(NamedTuple):
    value: Any
    tokens: range  # The request says it in these tokens.


class Clause(NamedTuple):
    column: ColumnInfo
    op: Operator
    literal: Literal


class Task(NamedTuple):
    """A table and an operation, or else a custom action."""

    name: str
    table: Table | None = None
    operation: Operation | None = None
    action: Action | None = None


def tasks(reading: Reading) -> dict[str, Task]:
    """Return the actions on the tables that the request names, and custom ones with its words."""
    text, vocabulary = reading.text, reading.vocabulary
    said = {text.name(at) for at in range(len(text))}
    custom = sorted(vocabulary.custom, key=lambda action: -_overlap(action, said))
    found = {readable(a.name): Task(a.name, action=a) for a in custom[: MAX_ACTIONS // 4]}
    for table in _tables(reading):
        for operation, name in table.actions.items():
            found.setdefault(f"{_VERBS[operation]} {table.noun}", Task(name, table, operation))
    return dict(list(found.items())[:MAX_ACTIONS])


def _overlap(action: Action, said: set[str]) -> float:
    names = filter(None, map(split, (action.name, *action.aliases)))
    return max((len(said.intersection(name)) / len(name) for name in names), default=0)


def _tables(reading: Reading) -> list[Table]:
    vocabulary, named, end = reading.vocabulary, list[Table](), 0
    for at, mention in vocabulary.mentions(reading.text, 0, len(reading.text)):
        if at >= end:  # "invoice line" does not also name a table called "line"
            named, end = [*named, *mention.meanings], mention.end
    named = list(dict.fromkeys(named))
    links = [link for table in named for link in vocabulary.links.get(table.info.name, ())]
    named += [link for link in links if links.count(link) > 1]
    if reading.selection:
        named += vocabulary.tables.get(reading.selection.table)
    if named:
        return named
    everything = list(vocabulary.by_name.values())[:MAX_ACTIONS]
    return [t for t in everything if any(_mentions(reading, t.columns))] or everything


def _mentions(reading: Reading, names: Names[Any]) -> Iterator[tuple[range, Any]]:
    at = 0
    while at < len(reading.text):
        mention = names.at(reading.text, at)
        if mention:
            yield from ((range(at, mention.end), meaning) for meaning in mention.meanings)
        at = mention.end if mention else at + 1


class Menu:
    """What can be said about one task: each choice is a column, an operator and a literal."""

    def __init__(self, reading: Reading, task: Task) -> None:
        self._reading, self._table = reading, task.table
        columns = list(_mentions(reading, task.table.columns)) if task.table else []
        tables = list(_mentions(reading, reading.vocabulary.tables))
        own = [span for span, table in tables if table is task.table]
        # In "invoice line 3", "invoice" is not the column that refers to an invoice.
        columns = [
            (s, c) for s, c in columns if not any(s.start in o and s.stop <= o.stop for o in own)
        ]
        key = task.table.key if task.table else ()
        self._anchors = {span.stop: column for span in own for column in key if len(key) == 1}
        self._anchors |= {span.stop: column for span, column in columns}
        self.named = list(dict.fromkeys(column for _, column in columns))
        self._name_ends = {span.stop for span, _ in columns}
        self.name_tokens = {at for span, _ in columns + tables for at in span}
        self._compares = any(token.word in _COMPARING for token in reading.text.tokens)
        self._empties = any(token.word in _NO_VALUE for token in reading.text.tokens)

    def conditions(self, table: Table) -> dict[str, Clause]:
        found = {}
        for column in self._columns(table, (*table.key, *table.label)):
            name = readable(column.name)
            operators: dict[str, Operator] = {"=": "eq", "!=": "ne"}
            if column.type == "text":
                operators |= _FOR_TEXT
            elif column.type in (*literals.NUMERIC, *literals.DATED, "time"):
                operators |= _FOR_ORDERED
            for shown, literal in self._literals(column, lists=True):
                if isinstance(literal.value, list):
                    found[f"{name} = {shown}"] = Clause(column, "in", literal)
                    continue
                for symbol, op in operators.items():
                    found[f"{name} {symbol} {shown}"] = Clause(column, op, literal)
            if column in self.named and column.nullable and self._empties:
                found[f"{name} = null"] = Clause(column, "is_null", Literal(None, range(0)))
                found[f"{name} != null"] = Clause(column, "not_null", Literal(None, range(0)))
        return found

    def assignments(self, table: Table, creating: bool) -> dict[str, Clause]:
        required = [column for column in table.info.columns if column.required and creating]
        found = {}
        for column in self._columns(table, (*table.label, *required)):
            if not column.writable or (column in table.key and not (creating and column.required)):
                continue
            for shown, literal in self._literals(column):
                found[f"{readable(column.name)} = {shown}"] = Clause(column, "eq", literal)
            if column in self.named and column.nullable and self._empties and not creating:
                found[f"{readable(column.name)} = null"] = Clause(
                    column, "eq", Literal(None, range(0))
                )
        return found

    def arguments(self, action: Action) -> dict[str, Clause]:
        found = {}
        for parameter in signature(action).parameters:
            column = parameter.column
            for shown, literal in self._literals(column, lists=parameter.many):
                if parameter.many and not isinstance(literal.value, list):
                    literal = literal._replace(value=[literal.value])
                found[f"{readable(column.name)} = {shown}"] = Clause(column, "eq", literal)
        return found

    def orders(self) -> dict[str, tuple[ColumnInfo, bool]]:
        return {
            f"{direction} {readable(column.name)} first": (column, direction == "highest")
            for column in self.named
            for direction in ("highest", "lowest")
        }

    def limits(self) -> dict[str, Literal]:
        found = self._literals(ColumnInfo("limit", "integer"))
        return {shown: literal for shown, literal in found if literal.value > 0}

    def _columns(self, table: Table, implied: tuple[ColumnInfo, ...]) -> Iterable[ColumnInfo]:
        if all(column in table.key for column in self.named):
            return [c for c in table.info.columns if not c.references or c in implied]
        return dict.fromkeys((*self.named, *implied))

    def _literals(self, column: ColumnInfo, lists: bool = False) -> Iterator[tuple[str, Literal]]:
        reading, text = self._reading, self._reading.text
        if column.type == "boolean":
            yield from ((str(truth).lower(), Literal(truth, range(0))) for truth in (True, False))
            return
        for at in range(len(text)):
            if not self._may_take(column, at):
                continue
            if lists and column.type == "integer":
                for end, keys in literals.keys(reading, column, at):
                    if len(keys) > 1 and text.word(at - 1) not in (",", "and"):
                        yield ", ".join(map(str, keys)), Literal(keys, range(at, end))
            if column.type == "text" and not self._may_start(at):
                continue
            for end, value in literals.read(reading, self._table, column, at):
                if column.type != "text" or self._may_end(at, end, column):
                    # Strict servers refuse quotes and line breaks in an enum's values.
                    shown = " ".join(str(value).replace('"', "'").split())[:120]
                    yield shown, Literal(value, range(at, end))

    def _may_take(self, column: ColumnInfo, at: int) -> bool:
        """A number right after a name is offered for that name alone, and a key needs its name."""
        text, table = self._reading.text, self._table
        if table is None or not text.word(at).lstrip("#").isdigit():
            return True
        while text.word(at - 1) in _IN_A_LIST or text.word(at - 1).lstrip("#").isdigit():
            if at in self._anchors:
                break
            at -= 1
        if at in self._anchors:
            return self._anchors[at] is column
        keyed = table.key == (column,)
        return not keyed or column in self.named or (not self.named and not self._compares)

    def _may_start(self, at: int) -> bool:
        text = self._reading.text
        introduced = text.word(at - 1) in _BEFORE_A_VALUE
        if text.plain(at):
            return introduced or at in self._name_ends
        if at == 0 or text.word(at) in ("i", "'s"):
            return text.quoted(at) is not None
        if text.word(at).lstrip("#").isdigit() and not (introduced or at in self._name_ends):
            return False
        return at not in self.name_tokens or introduced

    def _may_end(self, start: int, end: int, column: ColumnInfo) -> bool:
        """Only a person's name is cut between two capitalised words."""
        if self._reading.text.word(end - 1) == "'s" and self._reading.text.plain(end):
            return False
        if self._table and column in (self._table.person or ()):
            return True
        return not (self._continues(start - 1) and start > 1) and not self._continues(end)

    def _continues(self, at: int) -> bool:
        text = self._reading.text
        if at >= len(text) or text.shouted or at in self.name_tokens:
            return False
        return text.tokens[at].kind == "word" and not text.plain(at) and text.word(at) != "'s"
