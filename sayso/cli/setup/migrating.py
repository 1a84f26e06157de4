"""`sayso migrate`."""

from contextlib import closing

from sayso.assembly import database_source, open_database
from sayso.cli import apps
from sayso_changes import grants
from sayso_core.errors import Code, Misconfigured, SaysoError
from sayso_storage.database import Database
from sayso_storage.record import migrations


def script(role: str | None) -> str:
    """Only the URL's dialect matters, so the database need not be in reach."""
    app = apps.load_if_any()
    database = Database(database_source(app), app.limits)
    return migrations.migration_sql(database, role or "sayso_app").rstrip()


def migrate(role: str | None) -> str:
    app = apps.load_if_any()
    with closing(open_database(app, app.contributions, may_create=True)) as database:
        if role:
            grants.check_role(database, role)
        try:
            migrations.migrate(database, role)
        except SaysoError as error:
            if error.code is not Code.DATABASE_ERROR:
                raise
            raise Misconfigured(
                f"{error} Migrate as the database's owner, "
                "or give its owner the output of `sayso migrate --sql`."
            ) from None
    granted = f" The role {role} may use them." if role else ""
    return f"Sayso's tables are at revision {migrations.HEAD}.{granted}"
