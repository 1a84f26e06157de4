"""`sayso migrate` and `sayso uninstall`."""

import sys
import textwrap
from collections.abc import Callable, Sequence
from contextlib import closing

from sayso.assembly import database_source, open_database
from sayso.cli import apps
from sayso.cli.views.terminal import counted
from sayso.feature import Contributions
from sayso.installation import install, listed, trigger_plan
from sayso_changes import grants, triggers
from sayso_core.errors import Code, Misconfigured, SaysoError, Unavailable
from sayso_core.text.inert import visible
from sayso_storage.database import Database
from sayso_storage.record import migrations
from sayso_storage.record.migrations import publications, removal


def script(role: str | None, watch: Sequence[str]) -> str:
    """Return the SQL that this database lacks, or all of it if the database is out of reach."""
    app, revision, plan = apps.load_if_any(), None, None
    given = app.contributions
    with closing(Database(database_source(app, app.contributions), app.limits)) as database:
        notes = ["This is for a database that has none of Sayso's tables."]
        # SQLite takes no triggers, and connecting to it would create its file.
        if database.is_postgres:
            try:
                database.check()
                plan = trigger_plan(database, app, given, watch)
                revision = migrations.revision(database)
                notes += filter(None, [publications.problem(database)])
            except (Unavailable, Misconfigured) as error:
                if plan is None and isinstance(error, Misconfigured):
                    raise
                notes.append(f"It could not be fitted to the database. {error.message}")
        if revision:
            notes[0] = f"This is for a database whose Sayso tables are at revision {revision}."
        record = migrations.migration_sql(database, role or "sayso_app", since=revision)
        capture = triggers.script(database, plan) if plan or _may_write(given) else ""
    parts = [*map(_comment, notes), record, capture and _comment(triggers.NOTICE), capture]
    return "\n".join(filter(None, parts)).rstrip()


def migrate(role: str | None, watch: Sequence[str]) -> str:
    app = apps.load_if_any()
    with closing(open_database(app, app.contributions, may_create=True)) as database:
        if role:
            grants.check_role(database, role)
        try:
            install(database, app, app.contributions, grant_to=role, watch=watch, say=_say)
        except SaysoError as error:
            if error.code is not Code.DATABASE_ERROR:
                raise
            raise Misconfigured(
                f"{error} Migrate as the database's owner, "
                "or give its owner the output of `sayso migrate --sql`."
            ) from None
        watched = trigger_plan(database, app, app.contributions).installed
    granted = f" The role {role} may use them." if role else ""
    added = f"Its trigger is on {counted(len(watched), 'table')} of yours."
    if not watched:
        added = "It has added nothing to your own tables."
    return f"Sayso's tables are at revision {migrations.HEAD}.{granted} {added}"


def uninstall(confirm: Callable[[list[str]], None]) -> str:
    """`confirm` is given the lines that say what would go, and raises to stop that."""
    app = apps.load_if_code()
    with closing(open_database(app, Contributions(), may_create=False)) as database:
        watched = triggers.plan(database, (), ()).installed
        doomed = [f"Its trigger on {listed(watched)}."] if watched else []
        if database.read(database.driver.is_installed):
            doomed.append("Its tables, with every run, open review, token and audit entry.")
        if doomed:
            place = database.url.set(drivername=database.url.get_backend_name(), query={})
            confirm([f"This removes Sayso from {place}:", *(f"  {line}" for line in doomed)])
            removal.remove(database)
        triggers.uninstall(database)
    if not doomed:
        return "Sayso is not installed in this database."
    return "Sayso is removed from the database. Your own tables and their rows are as they were."


def _may_write(given: Contributions) -> bool:
    operations = {each for exposure in given.exposures for each in exposure.options.operations}
    kinds = [*(each.kind for each in given.actions), *(each.kind for each in given.declarations)]
    return bool(operations - {"find"}) or "write" in kinds


def _comment(text: str) -> str:
    return textwrap.fill(visible(text), 100, initial_indent="-- ", subsequent_indent="-- ")


def _say(text: str) -> None:
    print(visible(text), file=sys.stderr)
