"""The SQL of table actions, as SQLite spells it."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import time
from decimal import Decimal
from time import monotonic
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from sayso_changes.drivers.sqlite import catalog, functions
from sayso_changes.drivers.tables import Condition, Expression, Path, TableDriver
from sayso_changes.schema.structure import Field
from sayso_changes.tables.epochs import TICKS_A_SECOND
from sayso_changes.tables.spans import Span
from sayso_core import exact_json
from sayso_core.actions.tables import Period
from sayso_core.text.folding import Extent

_PERIODS = {"year": "'%Y'", "month": "'%Y-%m'", "day": "'%Y-%m-%d'"}
_STEPS_BETWEEN_CHECKS = 100_000  # SQLite takes about a millisecond for this many.
_MANY_VALUES = 1000
_USUAL_PLACES = 4  # A decimal column that declares no scale gets this many.


class SqliteTables(TableDriver):
    row_identity = ("_rowid_",)
    json_kinds = ("json", "text")
    enforces_types = False
    last_moment_of_day = time(23, 59, 59, 999_000)  # julianday rounds to the millisecond.

    outline = staticmethod(catalog.outline)
    columns = staticmethod(catalog.columns)
    change_check = staticmethod(catalog.change_check)

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self._encoding: str = connection.exec_driver_sql("PRAGMA encoding").scalar_one()
        functions.install(connection)

    @contextmanager
    def read_only(self, connection: sa.Connection) -> Iterator[None]:
        driver: Any = connection.connection.driver_connection
        (earlier,) = driver.execute("PRAGMA query_only").fetchone()
        driver.execute("PRAGMA query_only = ON")
        try:
            yield
        finally:
            driver.execute(f"PRAGMA query_only = {earlier}")

    @contextmanager
    def time_limit(self, connection: sa.Connection, seconds: float) -> Iterator[None]:
        driver: Any = connection.connection.driver_connection
        deadline = monotonic() + seconds
        driver.set_progress_handler(lambda: monotonic() > deadline, _STEPS_BETWEEN_CHECKS)
        try:
            yield
        except DBAPIError as error:
            if getattr(error.orig, "sqlite_errorname", None) == "SQLITE_INTERRUPT":
                raise TimeoutError from None
            raise
        finally:
            driver.set_progress_handler(None, 0)

    def lenient_text(self, connection: sa.Connection) -> AbstractContextManager[None]:
        return lenient_text(connection.connection.driver_connection)

    def stored(self, column: str) -> str:
        return column

    def sortable(self, field: Field, column: Expression) -> Expression:
        # An exact measure is text, which would sort 10 before 9.
        return sa.cast(column, sa.Numeric) if field.derived and field.numeric else column

    def period(self, field: Field, column: Expression, period: Period) -> Expression:
        moment = _julian_day(field, column) if field.epoch else column
        return sa.func.strftime(sa.literal_column(_PERIODS[period]), moment)

    def measure(self, op: str, field: Field, column: Expression) -> Expression:
        if op in ("min", "max") or field.kind == "number":
            measured: Expression = getattr(sa.func, op)(column)
            return measured
        count = sa.func.count(column) if op == "avg" else sa.literal_column("1")
        if field.kind == "integer":
            return sa.func.sayso_quotient(sa.func.sum(column), 0, 0, count)
        # Decimals are stored as floats, so they are added as whole cents. SQLite lets a value have
        # more places than its column declares, and what those places hold is added separately.
        places = _USUAL_PLACES if field.places is None else field.places
        factor: Expression = sa.literal_column(f"1e{places}")
        cents = sa.func.round(column.op("*")(factor))
        rest = sa.func.total(column.op("-")(cents.op("/")(factor).self_group()))
        return sa.func.sayso_quotient(sa.func.sum(sa.cast(cents, sa.Integer)), places, rest, count)

    def comparable(self, field: Field, side: Expression) -> Expression:
        # Moments are stored as text in several spellings, or as numbers.
        return _julian_day(field, side) if field.temporal else self.sortable(field, side)

    def resembles(self, column: Expression, text: str, extent: Extent) -> Condition:
        stored = sa.cast(column, sa.LargeBinary)  # Python refuses text that is badly encoded.
        return sa.func.sayso_resembles(stored, self._encoding, text, extent) == 1

    def holds_pattern(self, column: Expression, pattern: str) -> Condition:
        stored = sa.cast(column, sa.LargeBinary)
        return sa.func.sayso_holds_pattern(stored, self._encoding, pattern) == 1

    def json_holds(self, column: Expression, path: Path, op: str, value: Any) -> Condition:
        stored = sa.cast(column, sa.LargeBinary)
        question = exact_json.dumps([path, op, value])
        return sa.func.sayso_json_holds(stored, self._encoding, question) == 1

    def is_among(
        self, own: Sequence[Expression], theirs: Sequence[Expression], rows: sa.Select[Any]
    ) -> Condition:
        # EXISTS would scan the other table once for each row, if its foreign key has no index.
        listed = rows.with_only_columns(*theirs).where(*(each.is_not(None) for each in theirs))
        return sa.and_(*(each.is_not(None) for each in own), sa.tuple_(*own).in_(listed))

    def one_of(self, field: Field, column: Expression, stored: list[Any]) -> Condition:
        if len(stored) <= _MANY_VALUES or {*map(type, stored)} != {str}:
            return column.in_(stored)
        # A statement takes a limited number of parameters, and a JSON list is one.
        listed = sa.func.json_each(exact_json.dumps(stored)).table_valued("value")
        return column.in_(sa.select(listed.c.value))

    def arithmetic(self, op: str, field: Field, column: Expression, number: Decimal) -> Expression:
        return sa.func.sayso_arithmetic(op, column, str(number), field.places)

    def shifted(self, field: Field, column: Expression, span: Span) -> Expression:
        return sa.func.sayso_shifted(column, field.epoch, *span)

    def json_edited(self, op: str, column: Expression, path: Path, value: Any) -> Expression:
        return sa.func.sayso_json_edited(column, exact_json.dumps([path, op, value]))


@contextmanager
def lenient_text(driver: Any) -> Iterator[None]:
    """Older imports leave text that is not UTF-8, on which Python's sqlite3 would fail."""
    earlier = driver.text_factory
    driver.text_factory = lambda stored: stored.decode(errors="replace")
    try:
        yield
    finally:
        driver.text_factory = earlier


def _julian_day(field: Field, moment: Expression) -> Expression:
    if field.epoch not in TICKS_A_SECOND:
        return sa.func.julianday(moment)
    seconds = moment.op("/")(sa.literal_column(f"{TICKS_A_SECOND[field.epoch]}.0"))
    is_text = sa.func.typeof(moment) == sa.literal_column("'text'")
    from_number = sa.func.julianday(seconds, sa.literal_column("'unixepoch'"))
    return sa.case((is_text, sa.func.julianday(moment)), else_=from_number)
