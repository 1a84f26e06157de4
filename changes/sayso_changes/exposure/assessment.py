"""Putting tables before the judge, with their samples and the tables that they copy."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection

from sayso_changes.drivers.tables import TableDriver
from sayso_changes.exposure.copies import Copies
from sayso_changes.exposure.judge import (
    HISTORY,
    Concern,
    Level,
    TableFacts,
    judge_columns,
    judge_table,
    row_copies,
)
from sayso_changes.exposure.names import words
from sayso_changes.exposure.samples import with_samples
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.structure import Outline


@dataclass(frozen=True)
class Assessment:
    unfit: str | None  # This says why the whole table should be left out.
    concerns: Mapping[str, Concern]  # Columns that the table's options already hide are not listed.
    sampled: bool  # This is true if the judge saw any of the table's values.


class Assessor:
    """Assesses the given tables. Any other table that they copy is read when it is needed."""

    def __init__(
        self,
        connection: Connection,
        outline: Outline,
        driver: TableDriver,
        shapes: Mapping[str, Shape],
    ) -> None:
        self._connection, self._driver, self._shapes = connection, driver, shapes
        self._relations = outline.relations
        self._copies = Copies(connection, outline.relations)
        self._references: dict[str, dict[str, tuple[str, str]]] = {id: {} for id in self._relations}
        for link in outline.links:
            for column, referred in zip(link.columns, link.referred, strict=False):
                self._references[link.child][column] = self._relations[link.parent].name, referred
        self._judged: dict[str, tuple[TableFacts, dict[str, Concern]]] = {}

    def withheld(self, id: str, *, judged: bool = False) -> dict[str, Concern]:
        """Return the columns that must stay hidden although the table's options would show them.

        If its own columns have been `judged` before, only copies of other tables' are looked for.
        """
        shape = self._shapes[id]
        # Someone has looked at each column that `columns` names, so none needs judging.
        own = self._judge(id)[1] if shape.listed is None and not judged else {}
        found = _at_least(Level.SECRET, own) | self._copied(id, Level.SECRET)
        return {name: found[name] for name in shape.visible if name in found}

    def assess(self, id: str, hiding: Level = Level.SECRET) -> Assessment:
        """`hiding` says which concerns hide a column of a table that has no `columns`."""
        facts, own = self._judge(id)
        relation, found = self._relations[id], own | self._copied(id, hiding)
        is_history = self._copies.takes_whole_rows(relation) or self._mirrors_a_table(id)
        return Assessment(
            judge_table(facts) or (HISTORY if is_history else None),
            {name: found[name] for name in self._shapes[id].visible if name in found},
            any(facts.samples.values()),
        )

    def _facts(self, id: str) -> TableFacts:
        relation = self._relations[id]
        if shape := self._shapes.get(id):
            return TableFacts(relation.name, shape.fields, shape.key, self._references[id])
        columns = self._driver.columns(self._connection, [relation])[id]
        fields = {field.name: field for field in columns.fields}
        return TableFacts(relation.name, fields, columns.key, self._references[id])

    def _judge(self, id: str) -> tuple[TableFacts, dict[str, Concern]]:
        if id not in self._judged:
            hidden = self._shapes[id].hidden if id in self._shapes else frozenset()
            relation = self._relations[id]
            facts = with_samples(self._connection, self._driver, relation, self._facts(id), hidden)
            found = judge_columns(facts)
            for name, field in facts.fields.items():
                used = {word.strip('"') for word in re.findall(r'"[^"]*"|\w+', field.formula)}
                if source := next((each for each in found if each.lower() in used), None):
                    reason = f"it is computed from {source}"
                    found.setdefault(name, found[source]._replace(reason=reason))
            self._judged[id] = facts, found
        return self._judged[id]

    def _hidden(self, id: str, hiding: Level) -> set[str]:
        shape = self._shapes.get(id)
        if shape and shape.listed is not None:
            return set(shape.hidden)
        return {*_at_least(hiding, self._judge(id)[1]), *(shape.hidden if shape else ())}

    def _copied(self, id: str, hiding: Level) -> dict[str, Concern]:
        relation, facts, found = self._relations[id], self._facts(id), {}
        sources = self._copies.sources(relation)
        for source in sources:
            hidden = self._hidden(source, hiding)
            shown = self._facts(source).fields.keys() - hidden
            concern = Concern(f"it can hold copies of hidden columns of {source}", Level.COPY)
            fields = facts.fields.values()
            for name in self._copies.copied_columns(relation, fields, source, shown, hidden):
                found[name] = concern
        # An app may fill such a table itself, with the rows of any other table.
        if not sources and (copies := row_copies(facts)):
            hides_any = any(self._hidden(other, hiding) for other in self._shapes if other != id)
            level = Level.COPY if hides_any else Level.SECRET
            if hides_any or self._shapes[id].listed is None:
                found = dict.fromkeys(copies, Concern("it holds copies of other rows", level))
        return found | self._search_indexes(id, hiding)

    def _search_indexes(self, id: str, hiding: Level) -> dict[str, Concern]:
        """Return the tsvector columns that a trigger fills with the words of a hidden column."""
        found = {}
        for name, field in self._facts(id).fields.items():
            if field.base == "tsvector":
                indexed = self._copies.indexed_columns(self._relations[id], name)
                hidden = sorted(self._hidden(id, hiding) - {name})
                if source := next((each for each in hidden if words(each) in indexed), None):
                    found[name] = Concern(f"it holds the words of {source}", Level.COPY)
        return found

    def _mirrors_a_table(self, id: str) -> bool:
        """Return whether it has its namesake's columns, as orders_history may."""
        own = self._facts(id).fields.keys()
        for source in self._copies.namesakes(self._relations[id]):
            theirs = self._facts(source).fields.keys()
            if len(own & theirs) >= max(3, 0.7 * len(theirs)):
                return True
        return False


def _at_least(level: Level, concerns: Mapping[str, Concern]) -> dict[str, Concern]:
    return {name: concern for name, concern in concerns.items() if concern.level >= level}
