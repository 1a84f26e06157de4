"""Finding the tables that keep copies of another table's rows, and the columns that hold them."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping

from sqlalchemy import Connection

from sayso_changes.exposure import names
from sayso_changes.exposure.judge import is_descriptive, is_roomy
from sayso_changes.exposure.names import words
from sayso_changes.schema.structure import Field, Relation

# Each gives a table's name, and the code of one of its triggers with that trigger's arguments.
_TRIGGERS = {
    "postgresql": """
        SELECT relname, prosrc, encode(tgargs, 'escape')
        FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid JOIN pg_proc p ON p.oid = tgfoid
        WHERE NOT tgisinternal AND pronamespace::regnamespace::text <> 'sayso'""",
    "sqlite": "SELECT tbl_name, sql, '' FROM sqlite_master WHERE type = 'trigger'",
}
_NAME = r'(?:"[^"]+"|`[^`]+`|\[[^]]+\]|\w+)'
_INSERT = re.compile(rf"\binsert\s+(?:or\s+\w+\s+)?into\s+(?:{_NAME}\.)?({_NAME})", re.IGNORECASE)
_NOT_A_USE = re.compile(
    r"'[^']*'|--.*|\breturn\b[^;]*|\b(old|new)\s+is\s+(not\s+)?(null|distinct\s+from\s+\w+)",
    re.IGNORECASE,
)
_WHOLE_ROW = re.compile(r"\b(old|new)(_table|_rows)?\b(?!\s*\.\s*[\w\"`\[])", re.IGNORECASE)
_ROW_COLUMN = re.compile(rf"\b(?:old|new)\s*\.\s*({_NAME})", re.IGNORECASE)


class Copies:
    """Knows, from triggers and from names, where each table's rows may come from."""

    def __init__(self, connection: Connection, relations: Mapping[str, Relation]) -> None:
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for id, relation in relations.items():
            self._by_name[_stem(relation.name)].append(id)
        # For a table that triggers insert into: each source, and the code that does it.
        self._writers: dict[str, dict[str, str]] = defaultdict(lambda: defaultdict(str))
        self._triggers: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for table, code, arguments in connection.exec_driver_sql(
            _TRIGGERS[connection.dialect.name]
        ):
            self._triggers[table].append((code, arguments))
            for target in {*_INSERT.findall(code), *re.findall(r"(\w+)\\000", arguments)}:
                for source in self._by_name.get(_stem(table), ()):
                    self._writers[_stem(target)][source] += _NOT_A_USE.sub(" ", code)

    def sources(self, relation: Relation) -> list[str]:
        """Return the tables whose triggers insert into this one, and any that it is named after."""
        found = [*self._writers.get(_stem(relation.name), ()), *self.namesakes(relation)]
        return [id for id in dict.fromkeys(found) if id != relation.id]

    def namesakes(self, relation: Relation) -> list[str]:
        """Return, for users_history or shop_historicaluser, the table of users."""
        name = words(relation.name)
        if not names.HISTORY_AFFIX.search(name):
            return []
        stems = {_stem(names.HISTORY_AFFIX.sub("", name)), _stem(name.replace("historical", ""))}
        stems.discard(_stem(name))
        return [id for stem in sorted(stems) for id in self._by_name.get(stem, ())]

    def takes_whole_rows(self, relation: Relation) -> bool:
        writers = self._writers.get(_stem(relation.name), {})
        return any(_WHOLE_ROW.search(code) for id, code in writers.items() if id != relation.id)

    def indexed_columns(self, relation: Relation, index: str) -> set[str]:
        """Return the columns from which a table's triggers fill its search index, as `words`."""
        found: set[str] = set()
        for code, arguments in self._triggers.get(relation.name, ()):
            # PostgreSQL's own trigger takes the index, a language and the columns as arguments.
            first, *rest = arguments.split("\\000")
            found.update(rest if first == index else ())
            assignment = rf'\bnew\s*\.\s*"?{re.escape(index)}"?\s*:?=([^;]*)'
            for value in re.findall(assignment, code, re.IGNORECASE):
                found.update(_ROW_COLUMN.findall(value))
        return set(map(words, found))

    def copied_columns(
        self,
        relation: Relation,
        fields: Collection[Field],
        source: str,
        shown: Collection[str],
        hidden: Collection[str],
    ) -> list[str]:
        """Return the columns of `relation` that may hold a value of the source's hidden columns."""
        shown, hidden = set(map(words, shown)), set(map(words, hidden))
        code = self._writers.get(_stem(relation.name), {}).get(source, "")
        mentioned = set(map(words, _ROW_COLUMN.findall(code)))
        by_trigger = bool(hidden and (_WHOLE_ROW.search(code) or mentioned & hidden))
        by_name = bool(hidden and source in self.namesakes(relation))
        found = []
        for field in fields if by_trigger or by_name else ():
            name = words(field.name)
            spellings = {name, names.COPY_AFFIX.sub("", name)}
            if spellings & hidden:
                found.append(field.name)
            elif is_roomy(field) and not spellings & shown:
                unexplained = by_trigger and not is_descriptive(name)
                if unexplained or names.ROW_COPY.search(name):
                    found.append(field.name)
        return found


def _stem(name: str) -> str:
    return words(name).replace("_", "").removesuffix("s")
