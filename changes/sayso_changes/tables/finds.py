"""Running a find: one page of records, and an account of what the page leaves out."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from sayso_changes.drivers.tables import Condition, Expression
from sayso_changes.schema.shapes import Shape, reference
from sayso_changes.tables.comparisons import compare
from sayso_changes.tables.conditions import parts_of
from sayso_changes.tables.filters import matching, selected
from sayso_changes.tables.joins import Joins, slot
from sayso_changes.tables.long_values import LongValues
from sayso_changes.tables.redacted_matches import can_reach_a_secret, compare_as_shown
from sayso_changes.tables.redacted_order import Secrets, secrets_in_front, show_no_secret
from sayso_changes.tables.redacted_values import can_hold_secrets, is_one_of
from sayso_changes.tables.relations import end_of
from sayso_changes.tables.rows import Rows
from sayso_changes.tables.terms import Query, Term
from sayso_core.actions.found import Found
from sayso_core.errors import Code, SaysoError
from sayso_core.values import JsonObject

_COUNTING_SECONDS = 2


def find(rows: Rows, shape: Shape, arguments: JsonObject, seconds: float) -> Found:
    rows.scope(shape)  # The app's code runs before the time limit's savepoint is set.
    rows.deadline = time.monotonic() + seconds
    try:
        with shape.driver.time_limit(rows.connection, seconds):
            found, source = _find(rows, shape, arguments)
    except TimeoutError:
        raise SaysoError(
            Code.DEADLINE,
            f"find_{shape.name} was stopped after {seconds:g} seconds. Narrow it with a condition "
            "on an indexed column, or raise `read_deadline` under [limits].",
        ) from None
    if found.more and found.total is None:
        return replace(found, total=count_rows(rows, source, seconds))
    return found


def _find(rows: Rows, shape: Shape, arguments: JsonObject) -> tuple[Found, sa.Subquery]:
    """Return the page, and the subquery that it was chosen from."""
    query: Query = arguments["query"]
    limit, offset = arguments["limit"], arguments.get("offset", 0)
    where = matching(rows, shape, arguments["where"])
    if not where and (picked := selected(shape, rows.ctx.selection)) is not None:
        where = [picked]
    pages = _Pages(rows, shape, query, where)
    found = pages.read(limit, offset, {})
    if not pages.is_free_of_secrets(found) and (secrets := pages.secrets(offset + limit)):
        found = pages.read(limit, offset, secrets)
    return found, pages.source


class _Pages:
    def __init__(self, rows: Rows, shape: Shape, query: Query, where: list[Condition]) -> None:
        self._rows, self._driver, self._query = rows, shape.driver, query
        self._order = _full_order(shape, query)
        self._terms, self.source = _source(Joins(rows, shape, where), query, self._order)
        self._having = [self._test(test) for test in query.having]
        # A key that only breaks ties must keep its order, or pages would overlap.
        ties = {*_key_terms(shape, query)} - {term for term, _ in query.order}
        self._sorted_texts = [
            term
            for term, _ in self._order
            if can_hold_secrets(term.result) and not (term.op or term.period or term in ties)
        ]

    def read(self, limit: int, offset: int, secrets: Secrets) -> Found:
        query, long_values = self._query, LongValues(self._driver, self._query, limit)
        page = self._ordered(secrets)
        if query.grouped:
            # Every group has been computed already, so counting them costs next to nothing.
            page = page.add_columns(sa.func.count().over().label("total"))
        page = page.limit(limit + 1).offset(offset or None)  # The extra row tells of more.
        # Values are turned into text only now, for the few rows that are left.
        listed = [long_values.fetching(term, slot(self._terms.index(term))) for term in query.shown]
        statement: sa.Select[Any] = (
            sa.select(sa.text(", ".join(listed + ["total"] * query.grouped)))
            .select_from(page.subquery("sayso_page"))
            .order_by(*self._sorting("sayso_page", secrets))
        )
        fetched = self._rows.connection.execute(statement).all()
        more = len(fetched) > limit
        return Found(
            records=[long_values.record(row) for row in fetched[:limit]],
            offset=offset,
            more=more,
            total=fetched[0][-1] if more and query.grouped else None,
            shortened=(*long_values.shortened,),
        )

    def is_free_of_secrets(self, found: Found) -> bool:
        """Return whether a page itself shows that no secret had a part in its order."""
        texts = self._sorted_texts
        whole = [term for term in self._query.shown if term.name not in found.shortened]
        return not texts or (not found.offset and show_no_secret(found.records, whole, texts))

    def secrets(self, needed: int) -> Secrets:
        columns = {term: self._column(self.source.name, term) for term in self._sorted_texts}
        return secrets_in_front(self._rows, self._ordered({}), columns, needed)

    def _ordered(self, secrets: Secrets) -> sa.Select[Any]:
        page: sa.Select[Any] = sa.select(sa.text("*")).select_from(self.source)
        return page.where(*self._having).order_by(*self._sorting(self.source.name, secrets))

    def _column(self, source: str, term: Term) -> Expression:
        return reference(source, slot(self._terms.index(term)))

    def _sorting(self, source: str, secrets: Secrets) -> list[Expression]:
        driver, sorting = self._driver, list[Expression]()
        later: list[Expression] = []
        for term, descends in reversed(self._order):
            field, column = term.result, self._column(source, term)
            value = (driver.comparable if field.epoch else driver.sortable)(field, column)
            directed = value.desc() if descends else value.asc()
            # NULLS LAST would keep the database from reading an index in order.
            sorting.insert(0, directed.nulls_last() if field.nullable or term.route else directed)
            if term in secrets:
                # The later terms order the secrets. A null in the value's place would do that
                # too, but SQLite would then drop the column's collation.
                is_secret = is_one_of(self._rows, column, secrets[term])
                sorting[:0] = [is_secret, *(sa.case((is_secret, each)) for each in later)]
            else:
                later.insert(0, value)
        return sorting

    def _test(self, test: JsonObject) -> Condition:
        if "column" not in test:
            parts = [self._test(each) for each in parts_of(test)]
            return sa.or_(*parts) if "any" in test else sa.and_(*parts)
        term = next(term for term in self._query.shown if term.name == test["column"])
        field, column = term.result, self._column(self.source.name, term)
        if not term.period and can_reach_a_secret(field, test):
            return compare_as_shown(self._rows, self.source, field, column, test)
        return compare(self._driver, field, column, test["op"], test.get("value"))


Order = list[tuple[Term, bool]]  # Each term comes with whether it descends.


def _full_order(shape: Shape, query: Query) -> Order:
    """Return the caller's order, then enough to break every tie, so that pages never overlap."""
    ties = [] if query.grouped and not query.per_row else _key_terms(shape, query)
    if query.grouped or (query.order and not ties):
        ties += [term for term in query.shown if not term.op]
    asked = [term for term, _ in query.order]
    return query.order + [(term, False) for term in dict.fromkeys(ties) if term not in asked]


def _key_terms(shape: Shape, query: Query) -> list[Term]:
    """Return the keys of the table and of those that multiply its rows.

    A hidden key gives no order.
    """
    multiplying = [term.route for term in query.shown if term.multiplies_rows and not query.grouped]
    routes = dict.fromkeys([(), *(r[: n + 1] for r in multiplying for n in range(len(r)))])
    ends = [(route, end_of(shape, route)) for route in routes]
    return [
        Term(route, end.visible[name], name)
        for route, end in ends
        for name in end.key
        if name in end.visible
    ]


def _source(joins: Joins, query: Query, order: Order) -> tuple[list[Term], sa.Subquery]:
    """Return the subquery to choose from, and the term in each of its slots."""
    needed = dict.fromkeys([*query.shown, *(term for term, _ in order)])
    plain, measures = [t for t in needed if not t.op], [t for t in needed if t.op]
    if query.grouped:
        return plain + measures, joins.grouped(plain, measures, query.per_row)
    return plain, joins.listed(plain)


def count_rows(rows: Rows, source: sa.Subquery, seconds: float) -> int | None:
    """Return how many records there are in all, unless counting them would hold up the answer."""
    limit = rows.schema.driver.time_limit(rows.connection, min(seconds, _COUNTING_SECONDS))
    with suppress(TimeoutError), limit:
        return rows.connection.execute(sa.select(sa.func.count()).select_from(source)).scalar_one()
    return None
