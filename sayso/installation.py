"""Adding Sayso's tables and triggers to a database. Every way of migrating ends up here."""

import logging
from collections.abc import Callable, Sequence

from sayso.config.options import Options
from sayso.feature import Contributions
from sayso_changes import triggers
from sayso_core.errors import Misconfigured
from sayso_storage.database import Database
from sayso_storage.record import migrations

log = logging.getLogger("sayso")

_NAMED = 12  # One sentence names this many tables at most.


def install(
    database: Database,
    options: Options,
    given: Contributions,
    *,
    grant_to: str | None = None,
    watch: Sequence[str] = (),
    starting: bool = False,
    say: Callable[[str], None] = log.warning,
) -> None:
    """Migrate, and add the triggers that the app's actions need, saying so beforehand.

    A missing trigger fails only the runs that need it. So it stops neither an app that is
    `starting`, nor a role that may not add it.
    """
    migrations.migrate(database, grant_to)
    plan = trigger_plan(database, options, given, watch)
    if plan.complete:
        return
    owned = [table for table in plan.missing if table not in plan.not_owned]
    if owned and not plan.installed:
        say(triggers.NOTICE)
    if owned:
        say(f"Adding a capture trigger to {listed(owned)}.")
    try:
        triggers.install(database, plan)
    except Misconfigured as error:
        if not (starting or plan.not_owned):
            raise
        say(f"{error.message} Until then, a run that needs one fails and changes nothing.")


def trigger_plan(
    database: Database, options: Options, given: Contributions, watch: Sequence[str] = ()
) -> triggers.TriggerPlan:
    return triggers.plan(
        database,
        given.exposures,
        given.actions,
        options.database.unwatched,
        watch,
        given.declarations,
    )


def listed(tables: Sequence[str]) -> str:
    rest = len(tables) - _NAMED
    return ", ".join(tables[:_NAMED]) + (f" and {rest} more" if rest > 0 else "")
