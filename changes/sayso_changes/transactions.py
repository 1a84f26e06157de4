"""Every transaction that touches the app's rows is prepared here, for whoever asked.

All that is set is local to the transaction, so nothing stays on a pooled connection.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from sayso_changes.capture.sessions import Framework
from sayso_changes.drivers.postgres import row_security
from sayso_core.access.identity import DEFAULT_TENANT
from sayso_core.actions.context import Context
from sayso_core.actions.database_options import DatabaseOptions
from sayso_core.errors import Misconfigured
from sayso_storage.database import Database, as_json

Hook = Callable[[Connection, Context], None]

_NOBODY = "sayso"  # This is the requester when Sayso reads the structure, or a sample.
_SET = "SELECT set_config(name, value, true) FROM $rows(:settings, name text, value text)"
_ROLE = "SELECT current_setting('role')"
_SEARCH_PATH = "SELECT current_setting('search_path')"
_BAD_SETTING = ("22023", "42501", "42602", "42704", "55P02")


class Transactions:
    def __init__(
        self,
        database: Database,
        options: DatabaseOptions,
        frameworks: Sequence[Framework] = (),
        hooks: Sequence[Hook] = (),
    ) -> None:
        if (options.settings or options.role) and not database.is_postgres:
            raise Misconfigured(
                "SQLite has no settings or roles. Take `settings` and `role` out of [database], "
                "and scope tables with tenant_column."
            )
        self.database, self.options, self._hooks = database, options, hooks
        self._search_path = database.read(_SEARCH_PATH) if hooks and database.is_postgres else None
        self._fixed: dict[str, str] = {}
        for framework in frameworks if database.is_postgres else ():
            self._fixed |= framework.settings()

    @contextmanager
    def reading(self, ctx: Context) -> Iterator[Connection]:
        with self.database.reading(ctx.requester, ctx.run_id) as connection:
            self._prepare(connection, ctx)
            yield connection

    @contextmanager
    def rehearsal(self, ctx: Context) -> Iterator[Connection]:
        with self.database.rehearsal(ctx.requester, ctx.run_id) as connection:
            self._prepare(connection, ctx)
            yield connection

    @contextmanager
    def committing(self, connection: Connection, ctx: Context) -> Iterator[None]:
        """Enclose the app's part of a commit. Sayso's own statements come before and after it."""
        if not (self.database.is_postgres and (self.options.role or self._hooks)):
            self._prepare(connection, ctx)
            yield
            return
        [(own_role,)] = self.database.run(connection, _ROLE)
        self._prepare(connection, ctx)
        yield
        # A deferred trigger would otherwise fire at the commit, with the rights of Sayso's role.
        self.database.run(connection, "SET CONSTRAINTS ALL IMMEDIATE")
        self._set(connection, {"role": own_role})

    @contextmanager
    def inspecting(self) -> Iterator[Connection]:
        """Read the structure and samples. Nobody has asked, so the app's hooks are not called."""
        with self.database.reading(_NOBODY) as connection:
            self._configure(connection, DEFAULT_TENANT, _NOBODY)
            yield connection

    def divided(self, connection: Connection) -> set[int]:
        """Return the oids of the tables whose row security goes by the tenant or the requester."""
        if not self.database.is_postgres:
            return set()
        telling = self.options.naming_who_asks
        return {
            table.oid
            for table in row_security.secured_tables(connection)
            if table.enforced and table.settings & telling
        }

    def _prepare(self, connection: Connection, ctx: Context) -> None:
        self._configure(connection, ctx.tenant, ctx.requester)
        for hook in self._hooks:
            with self.database.driver.refusing_writes(connection):  # No review would show them.
                hook(connection, ctx)
        if self._search_path and self._search_path != self.database.run(connection, _SEARCH_PATH):
            # A table's name would mean one table to the action, and another to its review.
            raise Misconfigured(
                "An on_transaction function changed search_path, but Sayso reads the tables' "
                "structure once for all tenants. Run one app for each schema."
            )

    def _configure(self, connection: Connection, tenant: str, requester: str) -> None:
        settings = self._fixed | self.options.settings_for(tenant, requester)
        if self.options.role:
            settings["role"] = self.options.role  # It comes last, as it may not set the others.
        if settings:
            self._set(connection, settings)

    def _set(self, connection: Connection, settings: dict[str, str]) -> None:
        rows = [{"name": name, "value": value} for name, value in settings.items()]
        try:
            self.database.run(connection, _SET, settings=as_json(rows))
        except DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) not in _BAD_SETTING:
                raise
            # No row is involved, so the database's own words are safe.
            cause = str(error.orig).partition("\n")[0]
            raise Misconfigured(
                f"PostgreSQL refused [database]: {cause}. A role must exist, and be granted to "
                "the one that Sayso connects as. A setting of your own needs a dot in its name."
            ) from None
