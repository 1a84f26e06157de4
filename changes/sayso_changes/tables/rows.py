"""Reading rows for one requester: within their scope, locked, and never more than a limit."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa
from sqlalchemy.sql.expression import Grouping
from sqlalchemy.sql.visitors import replacement_traverse

from sayso_changes.drivers.tables import Condition
from sayso_changes.exposure.tenants import check_reach
from sayso_changes.schema.shapes import Shape, spelled
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Link
from sayso_changes.tables.bad_text import inexact
from sayso_changes.tables.coercion import bind, for_comparing
from sayso_changes.tables.stored import Image, Key
from sayso_core.actions.context import Context
from sayso_core.errors import Code, Misconfigured, SaysoError

_Item = TypeVar("_Item")
_CHUNK = 200


class Seen(NamedTuple):
    image: Image
    in_scope: bool


class Overflow(Exception):
    """More rows match than may be loaded."""

    def __init__(self, count: int) -> None:
        self.count = count


def chunks(items: Collection[_Item]) -> Iterator[list[_Item]]:
    listed = list(items)
    return (listed[start : start + _CHUNK] for start in range(0, len(listed), _CHUNK))


def about(table: Any, condition: Any) -> Condition:
    """Keep other tables that a condition names from multiplying the rows of this one."""
    if any(source != table for source in condition._from_objects):
        return sa.exists().where(condition).correlate(table)
    return Grouping(condition)


class Rows:
    def __init__(self, connection: sa.Connection, ctx: Context, schema: Schema) -> None:
        self.connection, self.ctx, self.schema = connection, ctx, schema
        self._scopes: dict[str, Condition] = {}

    def shape(self, id: str) -> Shape:
        return self.schema.shape(self.connection, id)

    def scope(self, shape: Shape) -> list[Condition]:
        """What a row must satisfy to exist for this requester."""
        if shape.exposure:
            check_reach(shape, self.ctx.tenant)
        if not shape.scoped:
            return []
        if shape.id not in self._scopes:
            self._scopes[shape.id] = sa.and_(*self._tenant(shape), *self._app_scope(shape))
        return [self._scopes[shape.id]]

    def tenant_value(self, shape: Shape) -> Any:
        """None if the tenant's name cannot be a value of the column."""
        assert shape.tenant
        try:
            value = for_comparing(shape.fields[shape.tenant], self.ctx.tenant)
        except ValueError:
            return None
        # The tenants "7" and "07" are two, and must not share rows.
        return value if str(value) == self.ctx.tenant else None

    def _tenant(self, shape: Shape) -> list[Condition]:
        if not shape.tenant:
            return []
        if (value := self.tenant_value(shape)) is None:
            return [sa.false()]
        return [shape.column(shape.tenant) == bind(shape.fields[shape.tenant], value)]

    def _app_scope(self, shape: Shape) -> list[Condition]:
        if not (shape.exposure and (function := shape.exposure.rows)):
            return []
        arguments: Any = (self.ctx, shape.table)
        condition = function(*arguments[: _arity(function)])
        if condition is None or isinstance(condition, str):
            raise Misconfigured(
                f"`rows` of {shape.name} must return an SQLAlchemy condition, or True for all rows."
            )
        return [about(shape.table, self.rebased(shape, sa.and_(condition)))]

    def rebased(self, shape: Shape, condition: Any) -> Any:
        """A condition may be written on another Table object for this table, or on its parent."""
        family = self.schema.lineage(shape.id)
        twins = {
            source
            for source in condition._from_objects
            if isinstance(source, sa.Table)
            and source != shape.table
            and self.schema.find(source) in family
        }

        def swap(element: Any, **_: Any) -> Any:
            if isinstance(element, sa.Column) and element.table in twins:
                return shape.columns[spelled(element.name, shape.columns) or ""]
            return None

        return replacement_traverse(condition, {}, swap) if twins else condition

    def matching(
        self,
        shape: Shape,
        where: Sequence[Any],
        *,
        most: int | None = None,
        lock: bool = True,
        source: Any = None,
        parameters: Any = None,
    ) -> list[Seen]:
        """Rows in key order, in scope or not. `source` is the Table that `where` is written on."""
        table = shape.table if source is None else source
        if shape.scoped and table != shape.table:
            found = self._fetch(shape, table, where, [], most, lock, parameters)
            keys = [shape.key_of(row.image) for row in found]
            return list(self.by_key(shape, keys, lock=False).values())
        return self._fetch(shape, table, where, self.scope(shape), most, lock, parameters)

    def _fetch(
        self,
        shape: Shape,
        table: Any,
        where: Sequence[Any],
        scope: list[Condition],
        most: int | None,
        lock: bool,
        parameters: Any = None,
    ) -> list[Seen]:
        if len(where) == 1 and shape.key and where[0] is shape.one_row and not scope:
            query = _one_row_query(shape, lock)
        else:
            query = _query(shape, table, most, lock).where(*where)
            if scope:
                query = query.add_columns(sa.case((scope[0], 1), else_=0))
        found = self.connection.execute(query, parameters).all()
        if most is not None and len(found) > most:
            counting = sa.select(sa.func.count()).select_from(table).where(*where)
            raise Overflow(self.connection.execute(counting, parameters).scalar_one())
        seen = [Seen(self.image(shape, row), not scope or bool(row[-1])) for row in found]
        if len(seen) > 1:
            seen.sort(key=lambda row: shape.order(row.image))
        keys = {shape.key_of(row.image) for row in seen}
        unusable = any(None in key or inexact(shape, key) for key in keys)
        if shape.key and (len(keys) < len(seen) or unusable):
            raise SaysoError(
                Code.REFUSED,
                f"Some of these rows of {shape.name} have an unreadable, null or repeated key, "
                "so they cannot be told apart. Give each its own key.",
            )
        return seen

    def by_key(self, shape: Shape, keys: Collection[Key], *, lock: bool = True) -> dict[Key, Seen]:
        found = {}
        for chunk in chunks(keys):
            where, parameters = shape.having(chunk)
            for row in self.matching(shape, [where], lock=lock, parameters=parameters):
                found[shape.key_of(row.image)] = row
        return found

    def check_references(
        self, action: str, changes: Iterable[tuple[Shape, Image | None, Image | None]]
    ) -> None:
        """One tenant's row must not be tied to another's. A row with no tenant is everyone's."""
        wanted: dict[Link, set[Key]] = defaultdict(set)
        for shape, before, after in changes:
            for link in self.schema.outgoing.get(shape.id, ()) if shape.tenant and after else ():
                old, new = (i and tuple(i[name] for name in link.columns) for i in (before, after))
                if new and new != old and None not in new:
                    wanted[link].add(new)
        for link, keys in wanted.items():
            if (parent := self.schema.exposed.get(link.parent)) and parent.tenant:
                foreign = parent.column(parent.tenant).is_not(None) & ~self._tenant(parent)[0]
                for chunk in chunks(keys):
                    query = (
                        sa.select(1)
                        .select_from(parent.table)
                        .where(parent.among(link.referred, chunk), foreign)
                    )
                    if self.connection.execute(query).first():
                        raise SaysoError(
                            Code.DENIED,
                            f"{action} would point {', '.join(link.columns)} at a row of "
                            f"{parent.name} outside the requester's scope.",
                        )

    def image(self, shape: Shape, row: Sequence[Any]) -> Image:
        image = dict(zip(shape.fields, row, strict=False))
        if shape.hidden:
            texts = (
                image[n] for n in shape.hidden if shape.fields[n].kind in ("text", "uuid", None)
            )
            self.ctx.secrets |= only_hidden(texts, map(image.get, shape.visible), self.ctx)
        return image


def only_hidden(hidden: Iterable[Any], visible: Iterable[Any], ctx: Context) -> set[str]:
    """Hidden text is no secret if the same row shows it, as when a fax number is the phone's."""
    shown = {value for value in visible if isinstance(value, str)}
    return {value for value in hidden if isinstance(value, str)} - shown - {ctx.tenant}


@lru_cache(maxsize=1024)
def _query(shape: Shape, table: Any, most: int | None, lock: bool) -> Any:
    query = sa.select(shape.image).select_from(table)
    if most is not None:
        query = query.limit(most + 1)
    elif shape.postgres:
        query = query.order_by(*map(shape.column, shape.key))  # the order of locking
    return query.with_for_update() if lock and shape.relation.lockable else query


@lru_cache(maxsize=1024)
def _one_row_query(shape: Shape, lock: bool) -> Any:
    """Building a statement costs more than running it, and most batches are about one row."""
    return _query(shape, shape.table, None, lock).where(shape.one_row)


@lru_cache(maxsize=1024)
def _arity(function: Callable[..., Any]) -> int:
    """A second parameter with a default, as in `lambda ctx, model=model:`, is not for the Table."""
    parameters = inspect.signature(function).parameters.values()
    return max(1, sum(parameter.default is parameter.empty for parameter in parameters))
