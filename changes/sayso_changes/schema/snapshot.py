"""The database's structure at one moment. A table's columns are read when first needed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, TableClause

from sayso_changes.schema import reflect_postgres, reflect_sqlite
from sayso_changes.schema.shapes import Shape, app_table, spelled
from sayso_changes.schema.structure import Field, Link, Relation
from sayso_core.actions.tables import ColumnInfo, Exposure
from sayso_core.errors import Misconfigured
from sayso_core.values import did_you_mean
from sayso_storage.database import Database


class Schema:
    def __init__(self, connection: Connection, exposures: Sequence[Exposure]) -> None:
        self.postgres = connection.dialect.name == "postgresql"
        self._reflect = reflect_postgres if self.postgres else reflect_sqlite
        earlier = self._reflect.stamp(connection, [])
        self.outline = self._reflect.outline(connection)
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

        self._exposures: dict[str, Exposure] = {}
        for exposure in exposures:
            relation = self._exposed_relation(exposure)
            if self._exposures.setdefault(relation.id, exposure) is not exposure:
                raise Misconfigured(f"The table {relation.id} is exposed twice. Keep one of them.")
        self._watched = [self.relations[id] for id in self._exposures]
        self._stamp = self._reflect.stamp(connection, self._watched)
        if self._reflect.stamp(connection, []) != earlier:
            self._stamp = None  # a migration ran meanwhile, so read all this again next time
        columns = self._reflect.columns(connection, self._watched)
        if unreadable := [id for id, found in columns.items() if not found.fields]:
            raise Misconfigured(f"{unreadable[0]} has no column that can be read. Repair it first.")
        self.exposed = {
            r.id: Shape(r, columns[r.id], self._exposures[r.id], connection.dialect)
            for r in self._watched
        }
        self.named = {shape.name: shape for shape in self.exposed.values()}
        self.scoped = {id for id, shape in self.exposed.items() if shape.scoped}
        self._shapes: dict[str, Shape] = dict(self.exposed)
        self._reach: dict[str, set[str]] = {}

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
        return bool(self._reflect.stamp(connection, self._watched) != self._stamp)

    def find(self, table: TableClause[Any]) -> str | None:
        """The id of a table that the app declares."""
        match = spelled(table.fullname, self._names)
        return self._names[match].id if match else None

    def shape(self, connection: Connection, id: str) -> Shape:
        if id not in self._shapes:
            relation = self.relations[id]
            columns = self._reflect.columns(connection, [relation])[id]
            # A partition's rows are its parent's rows, under the same scope and hidden columns.
            exposure = next(filter(None, map(self._exposures.get, self.lineage(id))), None)
            inherited = exposure and Exposure(id, exposure.options, exposure.rows)
            self._shapes[id] = Shape(relation, columns, inherited, connection.dialect)
        return self._shapes[id]

    def lineage(self, id: str) -> list[str]:
        """A table, then those that it is a partition of or inherits from."""
        parent = self.relations[id].parent
        return [id, *self.lineage(parent)] if parent else [id]

    def reach(self, id: str) -> set[str]:
        """A table and all that its foreign keys' cascades can write to."""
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


@dataclass(frozen=True)
class Described:
    name: str  # as `expose` and sayso.toml take it
    view: bool
    key: tuple[str, ...]
    columns: tuple[ColumnInfo, ...]
    unknown: tuple[str, ...]  # columns of a type that Sayso does not know


def column_info(field: Field, references: str | None = None, *, filled: bool = False) -> ColumnInfo:
    assert field.kind
    writable = not (field.computed or field.identity)
    required = writable and not (field.nullable or field.default or filled)
    return ColumnInfo(
        field.name, field.kind, field.nullable, required, writable, field.choices, references
    )


def parents(links: Iterable[Link]) -> dict[str, str]:
    return {link.columns[0]: link.parent for link in links if len(link.columns) == 1}


def describe_database(database: Database) -> list[Described]:
    """Every table and view but Sayso's own. Partitions are left to their parents."""
    reflect = reflect_postgres if database.is_postgres else reflect_sqlite
    with database.reading() as connection:
        schema = Schema(connection, ())
        relations = [
            relation
            for relation in schema.relations.values()
            if not relation.own
            and (relation.parent is None or schema.relations[relation.parent].inherited)
        ]
        found = reflect.columns(connection, relations)
    described = []
    for relation in relations:
        fields, targets = found[relation.id].fields, parents(schema.outgoing[relation.id])
        if not fields:
            continue
        described.append(
            Described(
                relation.id,
                relation.view,
                tuple(found[relation.id].key),
                tuple(column_info(f, targets.get(f.name)) for f in fields if f.kind),
                tuple(field.name for field in fields if not field.kind),
            )
        )
    return described
