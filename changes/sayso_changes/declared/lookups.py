"""Running a declared look-up: one page of its rows, within the requester's scope."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from sayso_changes.declared.parameters import OFFSET, Parameters
from sayso_changes.declared.shadows import SafeQuery, Shadow, output
from sayso_changes.exposure.tenants import check_reach
from sayso_changes.schema.structure import Field
from sayso_changes.tables.finds import count_rows
from sayso_changes.tables.long_values import LongValues
from sayso_changes.tables.rows import Rows
from sayso_changes.tables.terms import Query, Term
from sayso_core.actions.found import Found

_FLOAT_DIGITS = 15  # A float holds this many digits exactly.


def read_page(
    rows: Rows,
    query: SafeQuery,
    parameters: Parameters,
    values: Mapping[str, Any],
    size: int,
    seconds: float,
) -> Found:
    """Raises TimeoutError if the query takes longer than `seconds`."""
    for shape in query.tables:
        check_reach(shape, rows.ctx.tenant)
    driver, offset = rows.schema.driver, values.get(OFFSET, 0)
    terms = [Term((), field, field.name) for field in _distinctly_named(query.outputs)]
    long_values = LongValues(driver, Query(terms, [], [], per_row=False, chosen=True), size)
    listed = ", ".join(long_values.fetching(term, output(n)) for n, term in enumerate(terms))
    # The scopes are defined outside the shadows, so that they see the tables themselves.
    scoped = [_in_scope(rows, shadow, f"sayso_scope_{n}") for n, shadow in enumerate(query.shadows)]
    shadowed = query.over([f"SELECT * FROM {each.name}" for each in scoped])
    source = parameters.bound(shadowed, query.casts, values).columns().subquery("sayso_rows")
    everything: sa.Select[Any] = sa.select(sa.text(listed)).select_from(source).add_cte(*scoped)
    with driver.read_only(rows.connection), driver.time_limit(rows.connection, seconds):
        # The extra row tells whether there are more.
        fetched = rows.connection.execute(everything.limit(size + 1).offset(offset or None)).all()
    records = [long_values.record([*map(_without_noise, row)]) for row in fetched[:size]]
    more = len(fetched) > size
    counted = everything.with_only_columns(sa.literal_column("1")).subquery()
    return Found(
        records=records,
        offset=offset,
        more=more,
        total=count_rows(rows, counted, seconds) if more else None,
        shortened=(*long_values.shortened,),
    )


def _in_scope(rows: Rows, shadow: Shadow, name: str) -> sa.CTE:
    shape = shadow.shape
    columns = (shape.column(each).label(output(n)) for n, each in enumerate(shadow.columns))
    visible = sa.select(*columns).select_from(shape.table).where(*rows.scope(shape))
    return visible.cte(name).prefix_with("NOT MATERIALIZED")


def _distinctly_named(fields: Sequence[Field]) -> list[Field]:
    """A join often gives two columns named id. The second becomes id_2."""
    named: dict[str, Field] = {}
    for field in fields:
        name, count = field.name, 1
        while name in named:
            count += 1
            name = f"{field.name}_{count}"
        named[name] = replace(field, name=name)
    return list(named.values())


def _without_noise(value: Any) -> Any:
    """SQLite adds money as floats. Like its own shell, show 39.62 for 39.620000000000005."""
    return float(f"{value:.{_FLOAT_DIGITS}g}") if isinstance(value, float) else value
