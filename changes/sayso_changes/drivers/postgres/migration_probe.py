"""Noticing a migration without reading the catalog, which is slow where there are many tables.

PostgreSQL parses a prepared statement again after any DDL on a table that it names, and the literal
'now' is fixed when a statement is parsed. So while this probe's answer stays the same, none of its
tables has been altered, and the connection's last check of the catalog still holds.
"""

from collections.abc import Callable, Mapping
from functools import partial

from sqlalchemy import Connection

from sayso_changes.drivers.postgres.catalog import NEW_OBJECTS_STAMP, change_query
from sayso_changes.schema.structure import Columns, Outline
from sayso_storage.database import fetch

_CHECKED = "sayso_checked"
_PREPARED_FOR = "sayso_prepared_for"
# psycopg drops its prepared statements whenever it sees a rollback.
_DROP_PREPARED = "SAVEPOINT sayso_anew; ROLLBACK TO sayso_anew; RELEASE sayso_anew"


def change_check(outline: Outline, columns: Mapping[str, Columns]) -> Callable[[Connection], bool]:
    tables = (f"'{each.oid}'::regclass" for each in outline.relations.values() if not each.own)
    probe = f"""SELECT 'now'::timestamptz <> now(), extract(epoch FROM 'now'::timestamptz)::text,
        ARRAY[{", ".join(tables)}]::regclass[] IS NULL, {NEW_OBJECTS_STAMP}"""
    return partial(_is_outdated, probe, change_query(outline, columns))


def _is_outdated(probe: str, check: str, connection: Connection) -> bool:
    """Return the answer of the query `check`, which is run only if the probe's has changed."""
    if getattr(connection.connection.driver_connection, "prepare_threshold", None) is None:
        return bool(fetch(connection, check)[0][0])  # Behind a pooler, nothing stays prepared.
    [(parsed_earlier, *answer)] = fetch(connection, probe)
    if connection.info.get(_CHECKED) == (check, answer):
        return False
    outdated = bool(fetch(connection, check)[0][0])
    if connection.info.setdefault(_PREPARED_FOR, check) != check or outdated:
        # A parameter keeps the type that its column had when the statement was prepared. After a
        # change from integer to text, it would still turn "007" into "7".
        connection.exec_driver_sql(_DROP_PREPARED)
        connection.info[_PREPARED_FOR] = check
    # 'now' is the start of a transaction, so a second parse within this one would go unnoticed.
    if parsed_earlier and not outdated:
        connection.info[_CHECKED] = check, answer
    return outdated
