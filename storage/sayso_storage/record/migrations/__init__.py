"""Creating and upgrading Sayso's tables. Only `migrate` and `up` get here with DDL."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from sayso_core.errors import Misconfigured, SaysoError
from sayso_storage.database import Database
from sayso_storage.record import indexing
from sayso_storage.record.migrations import publications

if TYPE_CHECKING:
    from alembic.config import Config

_HERE = Path(__file__).parent
HEAD = max(path.name[:4] for path in _HERE.glob("versions/[0-9]*.py"))

GRANTS = """\
GRANT USAGE ON SCHEMA sayso TO {role};
GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA sayso TO {role};
REVOKE {never} ON sayso.audit FROM {role};
REVOKE INSERT, UPDATE, DELETE ON sayso.alembic_version FROM {role};
GRANT EXECUTE ON FUNCTION sayso.erase_from_audit TO {role};
"""


def migrate(database: Database, grant_to: str | None = None) -> None:
    database.check()
    if is_current(database):
        if not grant_to:
            return  # A role without DDL can therefore run this too.
    elif problem := publications.problem(database):
        raise Misconfigured(f"Nothing was created. {problem}")
    from alembic import command  # Alembic is slow to import, and only needed here.

    with database.transaction() as connection:
        database.lock_tenant(connection, "")  # Two deploys may start at once.
        command.upgrade(_config(connection=connection), "head")
        if grant_to and database.driver.has_roles:
            connection.exec_driver_sql(_grants(database, grant_to))
    while indexing.catch_up(database):
        pass


def migration_sql(database: Database, role: str = "sayso_app", since: str | None = None) -> str:
    """Return the DDL after the revision `since`, or all of it, and the grants that Sayso needs."""
    from alembic import command

    config = _config(url=database.url)
    config.output_buffer = script = io.StringIO()
    if (since or "") < HEAD:
        command.upgrade(config, f"{since}:head" if since else "head", sql=True)
    return script.getvalue() + _grants(database, role)


def _grants(database: Database, role: str) -> str:
    if not database.driver.has_roles:
        return ""
    return GRANTS.format(
        role=database.engine.dialect.identifier_preparer.quote(role),
        never="UPDATE" if database.limits.keep_audit else "UPDATE, DELETE",
    )


def revision(database: Database) -> str | None:
    """Return the newest migration that has been applied, or None if Sayso has no tables here."""
    if not database.read(database.driver.is_installed):
        return None
    try:
        found: str = database.read("SELECT max(version_num) FROM sayso.alembic_version")[0][0]
    except SaysoError as error:
        raise Misconfigured(f"{error} `sayso migrate --sql` prints the grants.") from None
    return found


def is_current(database: Database) -> bool:
    try:
        check_migrated(database)
    except Misconfigured:
        return False
    return True


def check_migrated(database: Database) -> None:
    """A newer schema passes, so that old workers keep going during a rolling upgrade."""
    if (found := revision(database)) is None:
        raise Misconfigured("This database has no Sayso tables yet. Run `sayso migrate`.")
    if found < HEAD:
        raise Misconfigured(
            f"Sayso's tables are at revision {found}, and this release needs {HEAD}. "
            "Run `sayso migrate`."
        )


def _config(**attributes: object) -> "Config":
    from alembic.config import Config

    config = Config(attributes=attributes)
    config.set_main_option("script_location", str(_HERE).replace("%", "%%"))
    return config
