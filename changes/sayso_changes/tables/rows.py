"""Which rows exist for one requester."""

import inspect
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.sql.expression import Grouping
from sqlalchemy.sql.visitors import replacement_traverse

from sayso_changes.drivers.tables import Condition
from sayso_changes.exposure.tenants import check_reach
from sayso_changes.schema.shapes import Shape, spelled
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Link
from sayso_changes.tables.coercion import bind, for_comparing
from sayso_changes.tables.stored import Image, Key
from sayso_core.actions.context import Context
from sayso_core.errors import Code, Misconfigured, SaysoError

_Item = TypeVar("_Item")


def chunks(items: Collection[_Item], size: int = 200) -> Iterator[list[_Item]]:
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))


def _tables_in(condition: Any) -> list[sa.FromClause]:
    return sa.select(condition).columns_clause_froms


def about(table: Any, condition: Any) -> Condition:
    """Keep other tables that a condition names from multiplying the rows of this one."""
    if any(source != table for source in _tables_in(condition)):
        return sa.exists().where(condition).correlate(table)
    return Grouping(condition)


class Rows:
    def __init__(self, connection: sa.Connection, ctx: Context, schema: Schema) -> None:
        self.connection, self.ctx, self.schema = connection, ctx, schema
        self.deadline = math.inf  # A find stops reading at this time of the monotonic clock.
        self._scopes: dict[str, Condition] = {}

    def shape(self, id: str) -> Shape:
        return self.schema.shape(self.connection, id)

    def scope(self, shape: Shape) -> list[Condition]:
        """Return what a row must satisfy to exist for this requester."""
        if shape.exposure:
            check_reach(shape, self.ctx.tenant)
        if not shape.scoped:
            return []
        if shape.id not in self._scopes:
            self._scopes[shape.id] = sa.and_(*self._tenant(shape), *self._app_scope(shape))
        return [self._scopes[shape.id]]

    def tenant_value(self, shape: Shape) -> Any:
        """Return None if the tenant's name cannot be a value of the column."""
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
            for source in _tables_in(condition)
            if isinstance(source, sa.Table)
            and source != shape.table
            and self.schema.find(source) in family
        }

        def swap(element: Any, **_: Any) -> Any:
            if isinstance(element, sa.Column) and element.table in twins:
                return shape.columns[spelled(element.name, shape.columns) or ""]
            return None

        return replacement_traverse(condition, {}, swap) if twins else condition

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
            if link.parent in self.schema.scoped and (parent := self.shape(link.parent)).tenant:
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


def only_hidden(hidden: Iterable[Any], visible: Iterable[Any], ctx: Context) -> set[str]:
    """Hidden text is no secret if the same row shows it, as when a fax number is the phone's."""
    shown = {value for value in visible if isinstance(value, str)}
    return {value for value in hidden if isinstance(value, str)} - shown - {ctx.tenant}


@lru_cache(maxsize=1024)
def _arity(function: Callable[..., Any]) -> int:
    """A second parameter with a default, as in `lambda ctx, model=model:`, is not for the Table."""
    parameters = inspect.signature(function).parameters.values()
    return max(1, sum(parameter.default is parameter.empty for parameter in parameters))
