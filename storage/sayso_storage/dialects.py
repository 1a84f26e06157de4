"""The few places where PostgreSQL and SQLite differ, so that each statement is written once.

Statements are PostgreSQL's, with tables named `sayso.x`, and these macros:

    $now                            the database's clock, in seconds since the epoch
    x $in(:ids)                     membership in a JSON array of text
    $rows(:rows, a text, b integer) a JSON array of objects, as a table named `given`
"""

import re
from functools import cache

_IN = re.compile(r"\$in\((:\w+)\)")
_ROWS = re.compile(r"\$rows\((:\w+),([^)]*)\)")
_ROW_LOCK = re.compile(r"FOR (UPDATE|NO KEY UPDATE|KEY SHARE)( SKIP LOCKED)?")
_PARAMETER = re.compile(r"(?<![:\w']):(\w+)")


@cache
def for_postgres(statement: str) -> str:
    statement = statement.replace("$now", "date_part('epoch', statement_timestamp())")
    statement = _IN.sub(r"= ANY(ARRAY(SELECT json_array_elements_text(\1::json)))", statement)
    statement = _ROWS.sub(r"json_to_recordset(\1::json) AS given(\2)", statement)
    return _PARAMETER.sub(r"%(\1)s", statement.replace("%", "%%"))


@cache
def for_sqlite(statement: str) -> str:
    def rows(match: re.Match[str]) -> str:
        names = [column.split()[0] for column in match[2].split(",")]
        columns = ", ".join(f"json_extract(value, '$.{name}') AS {name}" for name in names)
        return f"(SELECT {columns} FROM json_each({match[1]})) AS given"

    statement = statement.replace("$now", "((julianday('now') - 2440587.5) * 86400)")
    statement = _IN.sub(r"IN (SELECT value FROM json_each(\1))", statement)
    # SQLite has one writer at a time, so it needs no row locks.
    return _ROW_LOCK.sub("", _ROWS.sub(rows, statement)).replace("sayso.", "sayso_")
