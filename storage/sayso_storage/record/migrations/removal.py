"""Dropping what the migrations made, and nothing else."""

import re

from sayso_core.errors import Code, Misconfigured, SaysoError
from sayso_storage.database import Database
from sayso_storage.record.migrations import migration_sql

# They are dropped in this order.
_KINDS = ("VIEW", "TABLE", "SEQUENCE", "FUNCTION", "TYPE", "SCHEMA")
_CREATED = re.compile(
    rf"CREATE (?:OR REPLACE |VIRTUAL |UNLOGGED )?({'|'.join(_KINDS)}) (?:IF NOT EXISTS )?([\w.]+)"
)


def remove(database: Database) -> None:
    """The names come from the migrations, since an app may have its own table called sayso_x."""
    newest_first = reversed(_CREATED.findall(migration_sql(database)))
    try:
        with database.transaction() as connection:
            for kind, name in sorted(newest_first, key=lambda each: _KINDS.index(each[0])):
                # With no CASCADE, a view or a key that the app has built on these is never lost.
                connection.exec_driver_sql(f"DROP {kind} IF EXISTS {name}")
    except SaysoError as error:
        if error.code is not Code.DATABASE_ERROR:
            raise
        raise Misconfigured(
            f"Cannot drop {name}, so nothing was removed. {error} Run this as its owner, after "
            "dropping anything of your own that depends on it."
        ) from None
