"""The SQL of table actions, as PostgreSQL spells it."""

import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import time
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError
from sqlalchemy.types import UserDefinedType

from sayso_changes.drivers.postgres import catalog, documents, migration_probe
from sayso_changes.drivers.tables import Condition, Expression, Path, TableDriver
from sayso_changes.schema.structure import Field
from sayso_changes.tables.spans import Span
from sayso_changes.tables.stored import STORED
from sayso_core.actions.tables import Period
from sayso_core.text.folding import Extent, character_class, pattern_for

_PERIODS = {"year": "'YYYY'", "month": "'YYYY-MM'", "day": "'YYYY-MM-DD'"}
_ARITHMETIC = {"add": operator.add, "multiply": operator.mul}
_QUERY_CANCELLED = "57014"
# Python's names for the encodings that it does not know under PostgreSQL's. The rest are the same.
_CODECS = {
    "SQL_ASCII": "utf-8",
    "KOI8R": "koi8-r",
    "KOI8U": "koi8-u",
    "EUC_TW": "ascii",
    "MULE_INTERNAL": "ascii",
}


class _Declared(UserDefinedType[Any]):
    """A type as the catalog spells it."""

    cache_ok = True

    def __init__(self, name: str) -> None:
        self.name = name

    def get_col_spec(self, **_: Any) -> str:
        return self.name


class PostgresTables(TableDriver):
    row_identity = ("tableoid", "ctid")
    json_kinds = ("json",)
    enforces_types = True
    last_moment_of_day = time.max

    outline = staticmethod(catalog.outline)
    columns = staticmethod(catalog.columns)
    change_check = staticmethod(migration_probe.change_check)

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self._encoding: str = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
        self._codec = _CODECS.get(self._encoding, self._encoding.replace("WIN", "cp"))

    @contextmanager
    def read_only(self, connection: sa.Connection) -> Iterator[None]:
        with _setting(connection, "transaction_read_only = on"):
            yield

    @contextmanager
    def time_limit(self, connection: sa.Connection, seconds: float) -> Iterator[None]:
        try:
            with _setting(connection, f"statement_timeout = {max(1, int(seconds * 1000))}"):
                yield
        except DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) == _QUERY_CANCELLED:
                raise TimeoutError from None
            raise

    def stored(self, column: str) -> str:
        return f"CAST({column} AS text)"

    def sortable(self, field: Field, column: Expression) -> Expression:
        if field.kind == "json":
            return documents.jsonb(column)
        return column if field.ordered else sa.cast(column, sa.Text)

    def period(self, field: Field, column: Expression, period: Period) -> Expression:
        moment = sa.func.timezone(sa.literal_column("'UTC'"), column) if field.zoned else column
        return sa.func.to_char(sa.cast(moment, sa.DateTime), sa.literal_column(_PERIODS[period]))

    def measure(self, op: str, field: Field, column: Expression) -> Expression:
        if field.money:
            column = sa.cast(column, sa.Numeric)
        elif field.kind == "number" and op in ("sum", "avg"):
            column = sa.cast(column, sa.Double)  # A sum of `real` would keep only six digits.
        measured: Expression = getattr(sa.func, op)(column)
        padded = op == "avg" and field.kind not in ("number", "interval")
        return sa.func.trim_scale(measured) if padded else measured

    def comparable(self, field: Field, side: Expression) -> Expression:
        if field.kind == "other":
            side = sa.cast(side, _Declared(field.declared))
        return self.sortable(field, side)

    def resembles(self, column: Expression, text: str, extent: Extent) -> Condition:
        # A regular expression needs no extension, and unlike lower() it ignores the locale.
        pattern = sa.literal(pattern_for(text, extent, self._one_of), STORED)
        return sa.cast(column, sa.Text).collate("C").bool_op("~")(pattern)

    def holds_pattern(self, column: Expression, pattern: str) -> Condition:
        return sa.cast(column, sa.Text).collate("C").bool_op("~*")(sa.literal(pattern, STORED))

    def _one_of(self, letters: Iterable[str]) -> str:
        held = [letter for letter in letters if letter.encode(self._codec, "ignore")]
        if self._encoding == "SQL_ASCII":  # Here a class would match one byte of a letter.
            return f"(?:{'|'.join(map(re.escape, held))})"
        return character_class(held)

    def json_holds(self, column: Expression, path: Path, op: str, value: Any) -> Condition:
        return documents.holds(column, path, op, value, self.resembles)

    def is_among(
        self, own: Sequence[Expression], theirs: Sequence[Expression], rows: sa.Select[Any]
    ) -> Condition:
        return rows.where(*map(operator.eq, theirs, own)).exists()

    def one_of(self, field: Field, column: Expression, stored: list[Any]) -> Condition:
        if field.kind not in ("integer", "uuid", "text") or isinstance(stored[0], sa.ColumnElement):
            return column.in_(stored)
        # One array keeps the statement short, which an audit trigger may copy for every row.
        return column == sa.any_(sa.literal(stored, STORED))

    def arithmetic(self, op: str, field: Field, column: Expression, number: Decimal) -> Expression:
        exact = _Declared("float8" if field.kind == "number" else "numeric")
        operand = sa.cast(sa.literal(number, STORED), exact)
        result: Expression = _ARITHMETIC[op](sa.cast(column, exact), operand)
        if field.money:
            return sa.cast(result, _Declared("money"))
        return result if field.places is None else sa.func.round(result, field.places)

    def shifted(self, field: Field, column: Expression, span: Span) -> Expression:
        text = f"{span.months} months {span.days} days {span.seconds} seconds"
        return column.op("+")(sa.cast(sa.literal(text, STORED), _Declared("interval")))

    def json_edited(self, op: str, column: Expression, path: Path, value: Any) -> Expression:
        return documents.edited(op, column, path, value)


@contextmanager
def _setting(connection: sa.Connection, assignment: str) -> Iterator[None]:
    """Change a setting for one block that only reads, and survive an error inside it."""
    connection.exec_driver_sql(f"SAVEPOINT sayso_read; SET LOCAL {assignment}")
    try:
        yield
    finally:
        if connection.in_transaction() and not connection.invalidated:
            # This bypasses psycopg, which forgets its prepared statements at any ROLLBACK.
            driver: Any = connection.connection.driver_connection
            driver.pgconn.exec_(b"ROLLBACK TO SAVEPOINT sayso_read; RELEASE sayso_read")
