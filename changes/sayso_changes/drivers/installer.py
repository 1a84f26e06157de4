"""What a database needs before it can report changed rows, as each driver answers it."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection

from sayso_changes.schema.snapshot import Schema
from sayso_storage.database import Database


@dataclass(frozen=True)
class Needs:
    """The writes that an app's actions can start, by table id."""

    inserted: Collection[str] = ()
    updated: Collection[str] = ()
    deleted: Collection[str] = ()
    watched: Collection[str] = ()  # These need a trigger, whoever writes to them.
    anything: bool = False  # A previewed action may write to any table.
    unwatched: Collection[str] = ()


@dataclass(frozen=True)
class TriggerPlan:
    """Tables are named as SQL names them."""

    needed: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # Their trigger is absent or disabled.
    not_owned: tuple[str, ...] = ()  # These are missing, and this role cannot add their trigger.
    installed: tuple[str, ...] = ()
    outdated: bool = False  # The triggers' functions are absent, or of another release.

    @property
    def complete(self) -> bool:
        return not (self.missing or self.outdated)


class Installer:
    """This base serves a database that needs nothing installed, as SQLite does."""

    def plan(self, connection: Connection, schema: Schema, needs: Needs) -> TriggerPlan:
        return TriggerPlan()

    def install(self, database: Database, plan: TriggerPlan) -> list[str]:
        return []

    def script(self, plan: TriggerPlan | None) -> str:
        return ""

    def uninstall(self, database: Database) -> list[str]:
        return []
