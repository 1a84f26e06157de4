"""Adding and removing the capture triggers on PostgreSQL, without holding up a busy table."""

import hashlib
import time
from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import Connection

from sayso_changes.drivers.installer import Installer, Needs, TriggerPlan
from sayso_changes.drivers.postgres.reach import tables_to_watch
from sayso_changes.schema.snapshot import Schema
from sayso_core.errors import Code, Contended, Misconfigured, SaysoError
from sayso_storage.database import Database

_FUNCTIONS = Path(__file__).with_name("capture.sql").read_text("utf-8")
VERSION = f"Sayso's capture, {hashlib.sha256(_FUNCTIONS.encode()).hexdigest()[:12]}"
_FUNCTIONS += f"COMMENT ON SCHEMA sayso_capture IS $${VERSION}$$;\n"

# The app's statements queue behind a waiting lock, so each wait is short and then repeated.
_LOCK_TIMEOUT = "100ms"
_ATTEMPTS, _PAUSE = 30, 0.3

_INSTALLED_VERSION = """
SELECT obj_description(oid, 'pg_namespace') FROM pg_namespace WHERE nspname = 'sayso_capture'
"""
# A partitioned table stands for its partitions, which get their triggers from it.
_TABLES = """
SELECT root.oid, format('%%I.%%I', nspname, root.relname) AS name,
       pg_has_role(root.relowner, 'USAGE') AS owned,
       bool_and(states IS NOT NULL AND 'A' = ANY(states)) AS enabled,
       bool_or(states IS NOT NULL) AS installed
FROM pg_class c JOIN pg_class root ON root.oid = coalesce(pg_partition_root(c.oid), c.oid)
JOIN pg_namespace n ON n.oid = root.relnamespace
LEFT JOIN (SELECT tgrelid, array_agg(tgenabled) AS states FROM pg_trigger
           WHERE starts_with(tgname, '0_sayso_') GROUP BY tgrelid) t ON tgrelid = c.oid
WHERE c.relkind IN ('r', 'p') AND nspname !~ %(others)s
GROUP BY root.oid, nspname, root.relname, root.relowner ORDER BY 2
"""
_NOT_THE_APPS = "^(pg_|(information_schema|sayso|sayso_capture)$)"
_WATCH_ALL = f"""
SELECT sayso_capture.watch(c.oid) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p') AND NOT relispartition AND pg_has_role(relowner, 'USAGE')
  AND nspname !~ '{_NOT_THE_APPS}';
"""
_DROPS = """
SELECT CAST(CAST(tgrelid AS regclass) AS text), quote_ident(tgname) FROM pg_trigger
WHERE starts_with(tgname, '0_sayso_') AND tgparentid = 0 ORDER BY 1
"""


class PostgresInstaller(Installer):
    def plan(self, connection: Connection, schema: Schema, needs: Needs) -> TriggerPlan:
        reached = tables_to_watch(connection, schema, needs)
        # A write to a table also reaches its partitions, and the tables that inherit from it.
        wanted = {
            schema.relations[each].oid
            for id in schema.relations
            if not reached.isdisjoint(family := set(schema.lineage(id)))
            and family.isdisjoint(needs.unwatched)
            for each in family
        }
        tables = connection.exec_driver_sql(_TABLES, {"others": _NOT_THE_APPS}).all()
        needed = [table for table in tables if table.oid in wanted]
        missing = [table for table in needed if not table.enabled]
        installed = [table.name for table in tables if table.installed]
        version = connection.exec_driver_sql(_INSTALLED_VERSION).scalar()
        return TriggerPlan(
            needed=tuple(table.name for table in needed),
            missing=tuple(table.name for table in missing),
            not_owned=tuple(table.name for table in missing if not table.owned),
            installed=tuple(installed),
            outdated=version != VERSION and bool(needed or installed),
        )

    def install(self, database: Database, plan: TriggerPlan) -> list[str]:
        owned = [name for name in plan.missing if name not in plan.not_owned]
        busy = []
        if plan.outdated and (owned or not plan.not_owned):
            busy = _run_each(database, {"sayso_capture.writes": _FUNCTIONS})
        busy = busy or _run_each(database, {name: _watch(name) for name in owned})
        _refuse_if_busy(busy)
        if plan.not_owned:
            raise Misconfigured(
                f"Sayso needs a capture trigger on {_listed(plan.not_owned)}, and only a table's "
                "owner can add one. Run `sayso migrate` as that role, or give it the output of "
                "`sayso migrate --sql`."
            )
        return owned

    def script(self, plan: TriggerPlan | None) -> str:
        if plan and not plan.needed:
            return ""
        watches = "".join(f"{_watch(name)};\n" for name in plan.needed) if plan else _WATCH_ALL
        return (
            f"{_FUNCTIONS}\n-- If a table is busy, this gives up rather than hold up the app. "
            f"Run it again.\nSET lock_timeout = '{_LOCK_TIMEOUT}';\n{watches}RESET lock_timeout;\n"
        )

    def uninstall(self, database: Database) -> list[str]:
        with database.reading() as connection:
            triggers = connection.exec_driver_sql(_DROPS).all()
            installed = connection.exec_driver_sql(_INSTALLED_VERSION).first()
        drops: dict[str, str] = {}
        for table, trigger in triggers:
            drops[table] = drops.get(table, "") + f"DROP TRIGGER IF EXISTS {trigger} ON {table};"
        _refuse_if_busy(_run_each(database, drops))
        if installed:
            drop = "DROP SCHEMA IF EXISTS sayso_capture CASCADE"
            _refuse_if_busy(_run_each(database, {"sayso_capture.writes": drop}))
        return list(drops)


def _watch(table: str) -> str:
    literal = table.replace("'", "''")
    return f"SELECT sayso_capture.watch('{literal}')"


def _run_each(database: Database, scripts: dict[str, str]) -> list[str]:
    """Run each table's script in a transaction of its own. Return the tables that stayed busy."""
    for attempt in range(_ATTEMPTS):
        if scripts and attempt:
            time.sleep(_PAUSE)
        scripts = {table: sql for table, sql in scripts.items() if not _ran(database, table, sql)}
    return list(scripts)


def _ran(database: Database, table: str, sql: str) -> bool:
    try:
        with database.transaction() as connection:
            connection.exec_driver_sql(
                # The advisory lock is for two deploys that start at once.
                f"SET LOCAL lock_timeout = '{_LOCK_TIMEOUT}';"
                f"SELECT pg_advisory_xact_lock(hashtext('sayso_capture')); {sql}",
                execution_options={"no_parameters": True},
            )
    except Contended:
        return False
    except SaysoError as error:
        if error.code is not Code.DATABASE_ERROR:
            raise
        raise Misconfigured(f"Cannot change {table}. {error} Run this as its owner.") from None
    return True


def _refuse_if_busy(tables: list[str]) -> None:
    if tables:
        raise Misconfigured(
            f"Another transaction kept {_listed(tables)} locked, and Sayso did not hold up the app "
            "to wait for it. Run the command again."
        )


def _listed(tables: Iterable[str], most: int = 8) -> str:
    names = list(tables)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")
