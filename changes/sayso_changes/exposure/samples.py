"""Reading a small sample of a table's values, for the judge alone."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from sayso_changes.drivers.tables import TableDriver
from sayso_changes.exposure.judge import SAMPLED_ROWS, TableFacts
from sayso_changes.schema.structure import Field, Relation, quote

_CHARACTERS = 400  # This much of each value is kept.
_SECONDS = 2  # A slow view or a locked table is given up after this long.
_VERBATIM = {"no_parameters": True}  # A name may hold a percent sign.


def with_samples(
    connection: Connection,
    driver: TableDriver,
    relation: Relation,
    table: TableFacts,
    skip: Collection[str],
) -> TableFacts:
    """The columns in `skip` are not read, since the role may have no right to them."""
    sampled = [
        field
        for name, field in table.fields.items()
        if name not in skip and name not in table.references and _is_worth_sampling(field)
    ]
    rows = _first_rows(connection, driver, relation, sampled) if sampled else []
    samples = {
        field.name: [_text(value) for value in column if value]
        for field, column in zip(sampled, zip(*rows, strict=True), strict=False)
    }
    return replace(table, samples=samples)


def _is_worth_sampling(field: Field) -> bool:
    may_be_a_card = field.kind == "integer" and field.size != 32 and field.default != "generated"
    return field.kind in ("text", "bytes") or may_be_a_card


def _first_rows(
    connection: Connection, driver: TableDriver, relation: Relation, fields: list[Field]
) -> Sequence[Any]:
    """A table that cannot be read gives no rows, and is judged by its names and types."""
    query = f"SELECT {', '.join(map(_start_of, fields))} FROM {relation.sql} LIMIT {SAMPLED_ROWS}"
    try:
        # The time limit also gives up the table's lock, and lets the transaction outlive an error.
        with driver.time_limit(connection, _SECONDS):
            return connection.exec_driver_sql(query, execution_options=_VERBATIM).all()
    except (TimeoutError, DBAPIError):
        if connection.invalidated:
            raise
        return []


def _start_of(field: Field) -> str:
    value = quote(field.name) if field.kind == "bytes" else f"CAST({quote(field.name)} AS text)"
    return f"substr({value}, 1, {_CHARACTERS})"


def _text(value: str | bytes) -> str:
    return (value if isinstance(value, str) else bytes(value).decode(errors="replace")).strip()
