"""Planning, adding and removing the triggers through which the database reports changed rows."""

from collections.abc import Collection, Iterable, Sequence

from sayso_changes.drivers.installer import Installer, Needs, TriggerPlan
from sayso_changes.drivers.postgres.installer import PostgresInstaller
from sayso_changes.schema.names import table_ids
from sayso_changes.schema.snapshot import Schema
from sayso_core.actions.catalog import Action
from sayso_core.actions.declarations import Declaration
from sayso_core.actions.tables import Exposure
from sayso_storage.database import Database

__all__ = ["NOTICE", "TriggerPlan", "install", "plan", "script", "uninstall"]

NOTICE = (
    "Sayso adds the schema sayso_capture, and one trigger to each table that a cascade, a trigger "
    "or a previewed action can write to. The triggers run only inside Sayso's own transactions. "
    "They cost your app's writes a few percent, and its reads nothing. A dump of chosen tables or "
    "schemas holds the triggers, so add `--schema sayso_capture` to it, or run `sayso migrate "
    "--sql` on the target before you restore. `sayso uninstall` removes all of it."
)

_INSTALLERS = {"postgresql": PostgresInstaller(), "sqlite": Installer()}


def plan(
    database: Database,
    exposures: Sequence[Exposure],
    actions: Iterable[Action],
    unwatched: Collection[str] = (),
    also: Collection[str] = (),
    declarations: Iterable[Declaration] = (),
) -> TriggerPlan:
    """Return which tables need a trigger, and which lack it.

    `also` names tables to watch anyway.
    """
    custom = [action for action in actions if action.function and action.kind == "write"]
    declares_writes = any(each.kind == "write" for each in declarations)
    with database.reading() as connection:
        # A deploy may migrate Sayso before the app's own migrations have made an exposed table.
        schema = Schema(connection, exposures, lenient=True)

        def allowing(*operations: str) -> list[str]:
            shapes = schema.exposed.values()
            return [s.id for s in shapes if {*operations} & {*s.options.operations}]

        needs = Needs(
            # Undo inserts what a delete removed, and deletes what a create added.
            inserted=allowing("create", "delete"),
            updated=allowing("create", "update", "delete"),
            deleted=allowing("create", "delete"),
            # Scopes also hold for the writes of an action that has no preview.
            watched=table_ids(schema, also, "--watch") | (schema.scoped if custom else set()),
            anything=declares_writes or any(action.preview for action in custom),
            unwatched=table_ids(schema, unwatched, "`unwatched`"),
        )
        return _installer(database).plan(connection, schema, needs)


def install(database: Database, plan: TriggerPlan) -> list[str]:
    """Add what the plan lacks, and return the tables that got a trigger."""
    return _installer(database).install(database, plan)


def script(database: Database, plan: TriggerPlan | None) -> str:
    """Return the same as SQL for the tables' owner.

    With no plan, it covers all of that role's tables.
    """
    return _installer(database).script(plan)


def uninstall(database: Database) -> list[str]:
    """Remove every trigger and its functions, and return the tables that had one."""
    return _installer(database).uninstall(database)


def _installer(database: Database) -> Installer:
    return _INSTALLERS[database.url.get_backend_name()]
