"""Sending Sayso's own statements straight through libpq, which costs a fraction of a cursor.

psycopg still prepares the statements, and drops them when it must. One that it has not prepared yet
goes through a cursor, so that it will.
"""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

_BEGIN = b"BEGIN ISOLATION LEVEL READ COMMITTED"
_PLACEHOLDER = re.compile(r"%\((\w+)\)s|%%")
# These have no plan to keep, and after a ROLLBACK TO a cursor would drop every prepared statement.
_COMMANDS = (b"SAVEPOINT", b"ROLLBACK TO", b"SET ")


class Libpq:
    """It serves one of the connections that Sayso has opened itself."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection, self._pgconn = connection, connection.pgconn
        self._prepared = connection._prepared._names
        self._prepares = connection.prepare_threshold is not None
        # A transformer keeps to the encoding that the connection had when it was made.
        self._transformer_for = cache(lambda encoding: Transformer(connection))

    def fetch(self, sql: str, parameters: Mapping[str, Any] | None) -> list[Any]:
        """Take SQL and parameters as a cursor does, and return the rows as tuples."""
        connection, pgconn = self._connection, self._pgconn
        transformer = self._transformer_for(pgconn.parameter_status(b"client_encoding"))
        query, names = _numbered(sql, parameters is not None, transformer.encoding)
        given = [parameters[name] for name in names] if parameters else []
        values: Any = transformer.dump_sequence(given, [PyFormat.AUTO] * len(given))
        name = self._prepared.get((query, transformer.types or ()))
        if name is None and self._prepares and not query.startswith(_COMMANDS):
            cursor = psycopg.RawCursor(connection).execute(query, given)
            return [] if cursor.rownumber is None else cursor.fetchall()
        with connection.lock:
            if pgconn.transaction_status == TransactionStatus.IDLE and not connection.autocommit:
                self._check(pgconn.exec_(_BEGIN))
            if name:
                result = pgconn.exec_prepared(name, values, transformer.formats)
            else:
                result = pgconn.exec_params(query, values, transformer.types, transformer.formats)
        self._check(result)
        transformer.set_pgresult(result)
        rows = transformer.load_rows(0, result.ntuples, tuple)
        result.clear()  # The transformer would keep it, and it may be large.
        return rows

    def _check(self, result: PGresult) -> None:
        if result.status == ExecStatus.FATAL_ERROR:
            raise error_from_result(result, encoding=self._connection.info.encoding)


@lru_cache(maxsize=2048)
def _numbered(sql: str, has_parameters: bool, encoding: str) -> tuple[bytes, list[str]]:
    """Return the statement as the server takes it, and the names of its parameters in order."""
    if not has_parameters:
        return sql.encode(encoding), []
    names = list(dict.fromkeys(filter(None, _PLACEHOLDER.findall(sql))))
    places = {name: f"${place}" for place, name in enumerate(names, 1)}
    return _PLACEHOLDER.sub(lambda found: places.get(found[1], "%"), sql).encode(encoding), names
