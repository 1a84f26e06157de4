"""Running a find: one page of records, and an account of what the page leaves out."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import Any

import sqlalchemy as sa

from sayso_changes.drivers.tables import Condition, Expression, TableDriver
from sayso_changes.schema.shapes import Shape, reference
from sayso_changes.tables.comparisons import compare
from sayso_changes.tables.conditions import parts_of
from sayso_changes.tables.filters import is_search, matching, selected
from sayso_changes.tables.joins import Joins, slot
from sayso_changes.tables.long_values import LongValues
from sayso_changes.tables.relations import end_of
from sayso_changes.tables.rows import Rows
from sayso_changes.tables.terms import Query, Term
from sayso_core.actions.found import Found
from sayso_core.errors import Code, SaysoError
from sayso_core.values import JsonObject

_COUNTING_SECONDS = 2


def find(rows: Rows, shape: Shape, arguments: JsonObject, seconds: float) -> Found:
    try:
        return _find(rows, shape, arguments, seconds)
    except TimeoutError:
        raise SaysoError(
            Code.DEADLINE,
            f"find_{shape.name} was stopped after {seconds:g} seconds. Narrow it with a condition "
            "on an indexed column, or raise `read_deadline` under [limits].",
        ) from None


def _find(rows: Rows, shape: Shape, arguments: JsonObject, seconds: float) -> Found:
    query: Query = arguments["query"]
    limit, offset = arguments["limit"], arguments.get("offset", 0)
    # A search reads the values that it matches while it is built.
    searches = any(is_search(shape, each) for each in arguments["where"])
    with shape.driver.time_limit(rows.connection, seconds) if searches else nullcontext():
        where = matching(rows, shape, arguments["where"])
    if not where and (picked := selected(shape, rows.ctx.selection)) is not None:
        where = [picked]
    order = _full_order(shape, query)
    terms, source = _source(Joins(rows, shape, where), query, order)
    long_values = LongValues(shape.driver, query, limit)
    # The extra row tells whether there are more.
    page = _page(shape.driver, query, terms, source, order).limit(limit + 1).offset(offset or None)
    statement = _as_stored(shape.driver, query, terms, page, order, long_values)
    with shape.driver.time_limit(rows.connection, seconds):
        fetched = rows.connection.execute(statement).all()
    records = [long_values.record(row) for row in fetched[:limit]]
    more = len(fetched) > limit
    total = None
    if more:
        total = fetched[0][-1] if query.grouped else count_rows(rows, source, seconds)
    return Found(
        records=records, offset=offset, more=more, total=total, shortened=(*long_values.shortened,)
    )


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


def _page(
    driver: TableDriver, query: Query, terms: list[Term], source: sa.Subquery, order: Order
) -> sa.Select[Any]:
    page: sa.Select[Any] = sa.select(sa.text("*")).select_from(source)
    if query.grouped:
        # Every group has been computed already, so counting them costs next to nothing.
        page = page.add_columns(sa.func.count().over().label("total"))
        page = page.where(*(_having(driver, query, terms, test) for test in query.having))
    return page.order_by(*_sorting(driver, terms, source.name, order))


def _as_stored(
    driver: TableDriver,
    query: Query,
    terms: list[Term],
    page: sa.Select[Any],
    order: Order,
    long_values: LongValues,
) -> sa.Select[Any]:
    """Values are turned into text only now, for the few rows that are left."""
    listed = [long_values.fetching(term, slot(terms.index(term))) for term in query.shown]
    statement: sa.Select[Any] = sa.select(sa.text(", ".join(listed + ["total"] * query.grouped)))
    sorting = _sorting(driver, terms, "sayso_page", order)
    return statement.select_from(page.subquery("sayso_page")).order_by(*sorting)


def _sorting(driver: TableDriver, terms: list[Term], source: str, order: Order) -> list[Expression]:
    sorting: list[Expression] = []
    for term, descends in order:
        field, column = term.result, reference(source, slot(terms.index(term)))
        value = driver.comparable(field, column) if field.epoch else driver.sortable(field, column)
        directed = value.desc() if descends else value.asc()
        # NULLS LAST would keep the database from reading an index in order.
        sorting.append(directed.nulls_last() if field.nullable or term.route else directed)
    return sorting


def _having(
    driver: TableDriver, query: Query, terms: Sequence[Term], test: JsonObject
) -> Condition:
    if "column" not in test:
        parts = [_having(driver, query, terms, each) for each in parts_of(test)]
        return sa.or_(*parts) if "any" in test else sa.and_(*parts)
    term = next(term for term in query.shown if term.name == test["column"])
    column = reference("sayso_rows", slot(terms.index(term)))
    return compare(driver, term.result, column, test["op"], test.get("value"))


def count_rows(rows: Rows, source: sa.Subquery, seconds: float) -> int | None:
    """Return how many records there are in all, unless counting them would hold up the answer."""
    limit = rows.schema.driver.time_limit(rows.connection, min(seconds, _COUNTING_SECONDS))
    with suppress(TimeoutError), limit:
        return rows.connection.execute(sa.select(sa.func.count()).select_from(source)).scalar_one()
    return None
