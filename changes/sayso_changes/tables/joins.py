"""The rows or groups that a find chooses from, as one subquery."""

from collections.abc import Iterable, Sequence
from operator import eq
from typing import Any, cast

import sqlalchemy as sa

from sayso_changes.drivers.tables import Condition, Expression
from sayso_changes.schema.shapes import Shape, reference
from sayso_changes.schema.structure import Field
from sayso_changes.tables.filters import in_scope, key_columns
from sayso_changes.tables.redacted_values import (
    can_hold_secrets,
    holds_a_secret,
    is_one_of,
    is_setting,
    secret_settings,
    suspects,
)
from sayso_changes.tables.relations import Route, end_of
from sayso_changes.tables.rows import Rows
from sayso_changes.tables.stored import STORED
from sayso_changes.tables.terms import Term
from sayso_core.text.redaction import REDACTED


def slot(place: int) -> str:
    """Return a name for a subquery's column that cannot clash with the caller's names."""
    return f"c{place}"


def _subquery(values: Iterable[Expression], source: Any) -> sa.Select[Any]:
    return sa.select(*(v.label(slot(place)) for place, v in enumerate(values))).select_from(source)


class Joins:
    """A table's matching rows, joined to the related tables that some terms need."""

    def __init__(self, rows: Rows, shape: Shape, where: Sequence[Condition]) -> None:
        self._rows, self._shape, self._where = rows, shape, where
        self._driver = shape.driver
        self._names: dict[Route, str] = {}
        self._identities: dict[Route, Sequence[str]] = {}

    def listed(self, terms: Sequence[Term]) -> sa.Subquery:
        """Return one row for each joined row, with a slot for each term."""
        joined = self._joined(term.route for term in terms)
        return _subquery(map(self._value, terms), joined).subquery("sayso_rows")

    def grouped(
        self, groups: Sequence[Term], measures: Sequence[Term], per_row: bool
    ) -> sa.Subquery:
        """Return one row for each group, with a slot for each grouping and each measure."""
        keys = [self._sortable(term) for term in groups] + (self._identity(()) if per_row else [])
        # Measures of two tables cannot share a join, since each table would repeat the other's
        # rows. So every measured table gets a join of its own, and their rows are stacked.
        routes = list(dict.fromkeys(term.route for term in measures)) or [()]
        parts = [self._measured_rows(route, groups, keys, measures) for route in routes]
        stacked = (sa.union_all(*parts) if len(parts) > 1 else parts[0]).subquery("sayso_measured")
        by, inputs = [*stacked.c][: len(keys)], [*stacked.c][len(keys) :]
        values = [*by[: len(groups)], *map(self._aggregate, measures, inputs)]
        return _subquery(values, stacked).group_by(*by).subquery("sayso_rows")

    def _measured_rows(
        self, route: Route, groups: Sequence[Term], keys: list[Expression], measures: Sequence[Term]
    ) -> sa.Select[Any]:
        """Return each row at the end of a route, once for every group that reaches it."""
        values = [*keys, *(self._input(t) if t.route == route else self._null(t) for t in measures)]
        routes = [*(term.route for term in groups), route]
        if not _repeats_rows(route, routes):
            return _subquery(values, self._joined(routes))
        identified = [*values, *self._identity(route)]
        once = _subquery(identified, self._joined(routes)).distinct().subquery()
        return _subquery([*once.c][: len(values)], once)

    def _input(self, term: Term) -> Expression:
        if term.source:
            return self._sortable(term)
        # An outer join leaves the key null where it found no row, and null is not counted.
        return self._column(term.route, term.route[-1].theirs[0]) if term.route else _ONE

    def _null(self, term: Term) -> Expression:
        """Return a null of the type of a measure's input, which PostgreSQL needs for a union."""
        end = end_of(self._shape, term.route)
        nothing = in_scope(self._rows, end, self._name(term.route), [sa.false()])
        return sa.select(self._input(term)).select_from(nothing).scalar_subquery()

    def _aggregate(self, term: Term, column: Expression) -> Expression:
        if term.source is None or term.op == "count":
            return sa.func.count(column)
        if term.op == "count_distinct":
            return sa.func.count(column.distinct())
        measured: Any = self._driver.measure(str(term.op), term.source, column)
        if term.op in ("min", "max") and (secrets := self._secrets(term.route, term.source)):
            # A value that holds a secret has no place in the order, as a null has none.
            measured = measured.filter(~is_one_of(self._rows, column, secrets))
        return cast(Expression, measured)

    def _secrets(self, route: Route, field: Field) -> list[str]:
        if not can_hold_secrets(field):
            return []
        table = self._table(route, () if route else self._where)
        found = suspects(self._rows, table, field, self._column(route, field.name))
        masks = [REDACTED] if is_setting(end_of(self._shape, route), field) else []
        return [*{text for text in found if holds_a_secret(field, text)}, *masks]

    def _joined(self, routes: Iterable[Route]) -> sa.FromClause:
        joined: sa.FromClause = self._table((), self._where)
        for route in _prefixes(routes):
            own, theirs = key_columns(route[-1], self._name(route[:-1]), self._name(route))
            joined = joined.outerjoin(self._table(route), sa.and_(*map(eq, theirs, own)))
        return joined

    def _table(self, route: Route, where: Sequence[Condition] = ()) -> sa.Subquery:
        end = end_of(self._shape, route)
        return in_scope(self._rows, end, self._name(route), where, self._identities.get(route, ()))

    def _identity(self, route: Route) -> list[Expression]:
        """Return what tells a table's rows apart.

        It is read only on demand, since a grant may bar it.
        """
        end = end_of(self._shape, route)
        unique = end.key and not end.relation.inherited
        names = self._identities[route] = end.key if unique else self._driver.row_identity
        return [self._column(route, name) for name in names]

    def _name(self, route: Route) -> str:
        return self._names.setdefault(route, f"sayso_table_{len(self._names)}")

    def _column(self, route: Route, name: str) -> Expression:
        return reference(self._name(route), name)

    def _value(self, term: Term) -> Expression:
        assert term.source
        column = self._column(term.route, term.source.name)
        if is_setting(end_of(self._shape, term.route), term.source):
            return self._masked_setting(term.route, term.source, column)
        return self._driver.period(term.source, column, term.period) if term.period else column

    def _masked_setting(self, route: Route, field: Field, column: Expression) -> Expression:
        """Redaction knows a secret setting by its name, which a record need not hold."""
        table = self._table(route, () if route else self._where)
        tests = secret_settings(self._rows, end_of(self._shape, route), table)
        mask = {"text": REDACTED, "json": f'"{REDACTED}"'}.get(str(field.kind))
        masked = sa.literal(mask, STORED)
        return sa.case((sa.or_(*tests), masked), else_=column) if tests else column

    def _sortable(self, term: Term) -> Expression:
        assert term.source
        value = self._value(term)
        return value if term.period else self._driver.sortable(term.source, value)


_ONE: Expression = sa.literal_column("1")


def _prefixes(routes: Iterable[Route]) -> list[Route]:
    """Return the route to each table that a join needs, with every table before those beyond it."""
    return list(dict.fromkeys(route[: n + 1] for route in routes for n in range(len(route))))


def _repeats_rows(measured: Route, routes: Sequence[Route]) -> bool:
    """Return whether a join along these routes can hold one row of the measured table twice."""
    shared_parent = any(not step.to_many for step in measured)
    branches = (route for route in _prefixes(routes) if route != measured[: len(route)])
    return shared_parent or any(route[-1].to_many for route in branches)
