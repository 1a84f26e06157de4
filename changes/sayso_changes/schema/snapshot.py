"""The database's structure at one moment. A table's columns are read when first needed."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, TableClause

from sayso_changes.drivers.postgres.tables import PostgresTables
from sayso_changes.drivers.sqlite.tables import SqliteTables
from sayso_changes.drivers.tables import TableDriver
from sayso_changes.exposure.assessment import Assessor
from sayso_changes.exposure.judge import Level
from sayso_changes.schema.shapes import Shape, app_table, exposed_name, spelled
from sayso_changes.schema.structure import Columns, Link, Relation
from sayso_core.actions.tables import Exposure
from sayso_core.errors import Misconfigured
from sayso_core.values import did_you_mean

_DRIVERS: dict[str, type[TableDriver]] = {"postgresql": PostgresTables, "sqlite": SqliteTables}
_watching = threading.Lock()  # Threads share a snapshot, and each may add columns to it.


class Schema:
    def __init__(
        self,
        connection: Connection,
        exposures: Sequence[Exposure],
        *,
        lenient: bool = False,
        earlier: "Schema | None" = None,
    ) -> None:
        """An exposure that does not fit the database raises, or if `lenient` goes into `broken`.

        A table that has not changed since the `earlier` snapshot keeps its shape, and so keeps its
        compiled statements and is not sampled again.
        """
        self.driver = _DRIVERS[connection.dialect.name](connection)
        self.outline = self.driver.outline(connection)
        self.relations = self.outline.relations
        self._names: dict[str, Relation] = {
            f"{r.schema or 'main'}.{r.name}": r for r in self.relations.values()
        }
        self._names |= self.relations
        self.ids = {relation.oid: id for id, relation in self.relations.items()}
        self.incoming: dict[str, list[Link]] = defaultdict(list)
        self.outgoing: dict[str, list[Link]] = defaultdict(list)
        for link in self.outline.links:
            self.incoming[link.parent].append(link)
            self.outgoing[link.child].append(link)
        self.triggered = {
            id for r in self.relations.values() if r.triggered for id in self.lineage(r.id)
        }

        self._divided: Collection[int] = ()
        # Each key is the name that the table has in its actions.
        self.broken: dict[str, Misconfigured] = {}
        self._lenient = lenient
        self._exposures: dict[str, Exposure] = {}
        for exposure in exposures:
            with self._exposing(exposure):
                relation = self._exposed_relation(exposure)
                if self._exposures.setdefault(relation.id, exposure) is not exposure:
                    message = f"The table {relation.id} is exposed twice. Keep one of them."
                    raise Misconfigured(message)
        self._columns: dict[str, Columns] = {}
        self._read_columns(connection, self._exposures)
        unchanged = self._unchanged(earlier) if earlier else {}
        self.exposed: dict[str, Shape] = {}
        for id, exposure in self._exposures.items():
            with self._exposing(exposure):
                self.exposed[id] = unchanged.get(id) or self._new_shape(id, exposure)
        if self.exposed:
            self._withhold_secrets(connection, unchanged)
        if earlier:
            self._keep_withholding(earlier)
        self.named = {shape.name: shape for shape in self.exposed.values()}
        self.scoped = {
            id for id, each in self._exposures.items() if each.rows or each.options.tenant_column
        }
        self._shapes: dict[str, Shape] = dict(self.exposed)
        self._reach: dict[str, set[str]] = {}

    def assessor(self, connection: Connection, shapes: Mapping[str, Shape]) -> Assessor:
        return Assessor(connection, self.outline, self.driver, shapes)

    def _unchanged(self, earlier: "Schema") -> dict[str, Shape]:
        return {
            id: shape
            for id, shape in earlier.exposed.items()
            if shape.relation == self.relations.get(id)
            and earlier._columns[id] == self._columns.get(id)
        }

    def _withhold_secrets(self, connection: Connection, judged: Collection[str]) -> None:
        assessor = self.assessor(connection, self.exposed)
        found = {id: assessor.withheld(id, judged=id in judged) for id in self.exposed}
        for id, concerns in found.items():
            if concerns:
                self.exposed[id].withhold({name: each.reason for name, each in concerns.items()})
                self.exposed[id].copies |= {n for n, c in concerns.items() if c.level is Level.COPY}

    def mark_divided(self, oids: Collection[int]) -> None:
        """Note the tables in which row security keeps tenants apart."""
        self._divided = oids
        for shape in self._shapes.values():
            shape.divided = shape.relation.oid in oids

    def _keep_withholding(self, earlier: "Schema") -> None:
        """A new sample may miss what an earlier one showed, so earlier verdicts still hold."""
        for id in self.exposed.keys() & earlier.exposed.keys():
            if reasons := earlier.exposed[id].withheld:
                self.exposed[id].withhold(reasons)

    @contextmanager
    def _exposing(self, exposure: Exposure) -> Iterator[None]:
        try:
            yield
        except Misconfigured as error:
            if not self._lenient:
                raise
            self.broken[exposed_name(exposure)] = error

    def _read_columns(self, connection: Connection, ids: Iterable[str]) -> None:
        found = self.driver.columns(connection, [self.relations[id] for id in ids])
        with _watching:
            self._columns |= found
            self._change_check = self.driver.change_check(self.outline, self._columns)

    def _new_shape(self, id: str, exposure: Exposure | None) -> Shape:
        columns = self._columns[id]
        if columns.problem and exposure:
            raise Misconfigured(f"{id} cannot be read: {columns.problem}. Repair it first.")
        return Shape(self.relations[id], columns, exposure, self.driver)

    def _exposed_relation(self, exposure: Exposure) -> Relation:
        table = app_table(exposure.target)
        name = exposure.target if table is None else table.fullname
        match = spelled(name, self._names)
        if match is None:
            offered = [id for id, relation in self.relations.items() if not relation.own]
            elsewhere = [id for id in offered if id.casefold().endswith(f".{name.casefold()}")]
            hint = f" Did you mean {elsewhere[0]!r}?" if elsewhere else did_you_mean(name, offered)
            raise Misconfigured(f"The database has no table {name!r} to expose.{hint}")
        if self._names[match].own:
            raise Misconfigured(f"{name} is one of Sayso's own tables, and cannot be exposed.")
        return self._names[match]

    def outdated(self, connection: Connection) -> bool:
        """Return whether a migration has changed anything that this snapshot has read."""
        return self._change_check(connection)

    def find(self, table: TableClause[Any]) -> str | None:
        """Return the id of a table that the app declares."""
        match = spelled(table.fullname, self._names)
        return self._names[match].id if match else None

    def shape(self, connection: Connection, id: str) -> Shape:
        if id not in self._shapes:
            if id not in self._columns:
                self._read_columns(connection, [id])
            # A partition's rows are its parent's rows, under the same scope and hidden columns.
            exposure = next(filter(None, map(self._exposures.get, self.lineage(id))), None)
            inherited = exposure and Exposure(id, exposure.options, exposure.rows)
            shape = self._new_shape(id, inherited)
            for parent in filter(None, map(self.exposed.get, self.lineage(id))):
                shape.withhold(parent.withheld)
            shape.divided = shape.relation.oid in self._divided
            self._shapes[id] = shape
        return self._shapes[id]

    def lineage(self, id: str) -> list[str]:
        """Return a table, then those that it is a partition of or inherits from."""
        parent = self.relations[id].parent
        return [id, *self.lineage(parent)] if parent else [id]

    def reach(self, id: str) -> set[str]:
        """Return a table and all that its foreign keys' cascades can write to."""
        if id not in self._reach:
            found, waiting = {id}, [id]
            while waiting:
                for link in self.incoming.get(waiting.pop(), ()):
                    if {link.on_delete, link.on_update} != {"refuse"} and link.child not in found:
                        found.add(link.child)
                        waiting.append(link.child)
            self._reach[id] = found
        return self._reach[id]

    def name_of(self, id: str) -> str:
        return self.exposed[id].name if id in self.exposed else id


def parents(links: Iterable[Link]) -> dict[str, str]:
    return {link.columns[0]: link.parent for link in links if len(link.columns) == 1}
