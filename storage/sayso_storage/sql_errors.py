"""Database errors, told by SQLSTATE and constraint. The driver's own text can hold a whole row."""

import sqlite3

from sqlalchemy.exc import DBAPIError, SQLAlchemyError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from sayso_core.errors import Code, Contended, SaysoError, Unavailable

_CONTENTION = {"40001", "40P01", "55P03"}
_OUT_OF_TIME = {"57014", "25P03"}
_OUTAGE = ("08", "53", "57P")
_VIOLATIONS = {
    "23502": "not-null",
    "23503": "foreign key",
    "23505": "unique",
    "23514": "check",
    "23P01": "exclusion",
}
_CAUSES = {
    "22001": "a value is too long for its column",
    "22003": "a number is out of range for its column",
    "25006": "a look-up tried to write",
    "25P02": "an action carried on after an SQL error",
    "42501": "the database role lacks a grant",
    "P0001": "a trigger raised an exception",
}


def translate(error: SQLAlchemyError) -> SaysoError:
    if isinstance(error, PoolTimeout):
        return Unavailable("Every database connection is in use.")
    if not isinstance(error, DBAPIError):
        return SaysoError(Code.DATABASE_ERROR, f"SQLAlchemy raised {type(error).__name__}.")
    if isinstance(error.orig, sqlite3.Error):
        return _from_sqlite(error.orig)
    return _from_postgres(error)


def _from_postgres(error: DBAPIError) -> SaysoError:
    diagnosis = getattr(error.orig, "diag", None)
    state = getattr(diagnosis, "sqlstate", None) or ""
    if state in _CONTENTION:
        return Contended(f"The rows are locked by another transaction (SQLSTATE {state}).")
    if getattr(diagnosis, "source_function", None) == "RevalidateCachedQuery":
        return Contended("A table was altered after its statement was prepared.")
    if state in _OUT_OF_TIME:
        return SaysoError(Code.DEADLINE, "The batch ran past its deadline in the database.")
    lost = not state and type(error).__name__ in ("OperationalError", "InterfaceError")
    if lost or error.connection_invalidated or state.startswith(_OUTAGE):
        return Unavailable("The database cannot be reached.")
    if diagnosis and state.startswith("23"):
        name = diagnosis.constraint_name or diagnosis.column_name
        place = f" on {diagnosis.table_name}" if diagnosis.table_name else ""
        kind = _VIOLATIONS.get(state, "integrity")
        return SaysoError(
            Code.CONSTRAINT_VIOLATED,
            f"The change violates the {kind} constraint {name}{place} (SQLSTATE {state}).",
        )
    cause = _CAUSES.get(state, type(error.orig).__name__)
    return SaysoError(Code.DATABASE_ERROR, f"The database refused: {cause} (SQLSTATE {state}).")


def _from_sqlite(error: sqlite3.Error) -> SaysoError:
    name = getattr(error, "sqlite_errorname", type(error).__name__)
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return Contended("The database is locked by another transaction.")
    if name.startswith(("SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_FULL", "SQLITE_NOTADB")):
        return Unavailable(f"The database file cannot be used: {error}.")
    if name.startswith("SQLITE_CONSTRAINT"):
        # SQLite's text names the constraint or columns, and never the values.
        return SaysoError(Code.CONSTRAINT_VIOLATED, f"The change violates a constraint: {error}.")
    if name == "SQLITE_READONLY":
        return SaysoError(Code.DATABASE_ERROR, "The database refused: it is read-only here.")
    return SaysoError(Code.DATABASE_ERROR, f"The database refused a statement ({name}).")
