"""From an app's definition to its running parts."""

import logging
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from sqlalchemy import URL, Engine
from sqlalchemy.ext.asyncio import AsyncEngine

from sayso.agent_setup import assemble_agents
from sayso.config.options import Options
from sayso.config.settings import Settings
from sayso.feature import Contributions
from sayso.installation import install, listed, trigger_plan
from sayso_changes import Tables, triggers
from sayso_changes.async_code.session import sync_sessionmaker
from sayso_core.actions.catalog import Catalog
from sayso_core.errors import Misconfigured
from sayso_core.metrics import Metrics
from sayso_core.models.agents import Agents
from sayso_policies.rules import Rule
from sayso_runs.access import idempotency
from sayso_runs.catalogs import Catalogs
from sayso_runs.live.observers import Observers
from sayso_runs.runtime import Runtime
from sayso_storage.database import Database
from sayso_storage.record import indexing, migrations
from sayso_storage.record.store import Store
from sayso_storage.transport.transport import Transport
from sayso_workers import notifications
from sayso_workers.model_loop import start_models
from sayso_workers.stages.effects.outbox import path_of

log = logging.getLogger("sayso")

Part = TypeVar("Part")

DEFAULT_DATABASE = "sqlite:///sayso.db"


def database_source(options: Options, given: Contributions) -> str | URL | Engine:
    bound = options.sessionmaker and options.sessionmaker.kw.get("bind")
    source = options.database_url or bound or Settings().database_url
    source = source or next((each.database_url() for each in given.frameworks), DEFAULT_DATABASE)
    if isinstance(source, AsyncEngine):
        raise Misconfigured(
            "The app's engine is async, and Sayso makes its own connections. Give App a "
            "database_url as text too. ctx.async_db then has the sessionmaker's listeners."
        )
    if isinstance(source, Engine) and source.name == "postgresql" and source.driver != "psycopg":
        # Connecting by its URL alone would lose the engine's own options, such as a search path.
        raise Misconfigured(
            f"The app's engine uses {source.driver}, and Sayso needs psycopg 3. Give App a "
            "database_url as text, which a sessionmaker's listeners work with too, or make the "
            "engine with a postgresql+psycopg:// URL."
        )
    return source


def open_database(options: Options, given: Contributions, *, may_create: bool) -> Database:
    database = Database(database_source(options, given), options.limits)
    # Connecting would make an empty file out of a mistyped path.
    file = None if database.is_postgres else Path(str(database.url.database))
    reflects = any(isinstance(exposure.target, str) for exposure in given.exposures)
    if file and not file.exists() and (reflects or not may_create):
        remedy = "" if reflects else ", or create it with `sayso migrate`"
        raise Misconfigured(f"There is no database {file}. Set SAYSO_DATABASE_URL{remedy}.")
    database.check()
    return database


def assemble(
    options: Options,
    given: Contributions,
    closing: ExitStack,
    *,
    migrate: bool | None,
    proposes: bool | None,
) -> Runtime:
    """All that is opened is added to `closing`. Nothing is migrated until the rest is sound.

    `proposes` says whether this process calls models. None means: if it is embedded.
    """
    settings, metrics = Settings(), Metrics()
    if options.default_confirm.verdict != "confirm":
        raise Misconfigured("default_confirm takes confirm(...). Allow or deny with a policy.")
    public_url = options.public_url or settings.public_url
    notifiers = notifications.chores(options.notifications, public_url)
    effects = _by_name("effects", ((path_of(e.function), e) for e in given.effects))
    sources = _by_name("sources", given.sources)
    transport = Transport(options.redis_url or settings.redis_url, options.limits, metrics)
    closing.callback(transport.close)
    transport.check()
    may_create = transport.embedded if migrate is None else migrate
    database = open_database(options, given, may_create=may_create)
    closing.callback(database.close)

    def add_triggers(tables: list[str]) -> list[str]:
        plan = trigger_plan(database, options, given, tables)
        log.warning("Adding a capture trigger to %s.", listed(plan.missing or tables))
        return triggers.install(database, plan)

    def load_tables(secret: bytes) -> Tables:
        return Tables(
            database,
            given.exposures,
            secret=secret,
            sessionmaker=sync_sessionmaker(options.sessionmaker) if options.sessionmaker else None,
            options=options.database,
            declarations=given.declarations,
            hooks=given.hooks,
            frameworks=given.frameworks,
            add_triggers=add_triggers if may_create else None,
        )

    def load_agents(tables: Tables) -> Agents:
        catalog = Catalog([*given.actions, *tables.declared.actions, *tables.actions])
        agents = assemble_agents(options, given, catalog, database)
        if transport.embedded if proposes is None else proposes:
            start_models(agents, transport, metrics, options.limits)
        return agents

    agents = None
    if migrate or (may_create and not database.is_postgres):
        agents = load_agents(load_tables(b""))
        install(database, options, given, starting=True)
    migrations.check_migrated(database)
    store = Store(database)
    secret = store.secret("fingerprints")
    tables = load_tables(secret)
    catalogs = Catalogs([*given.actions, *tables.declared.actions], tables)
    _give_notices(given, tables, catalogs.current())
    observers = Observers(options.observers, options.audit_sinks, metrics)
    closing.callback(observers.close)
    return Runtime(
        limits=options.limits,
        store=store,
        transport=transport,
        metrics=metrics,
        observers=observers,
        tables=tables,
        catalogs=catalogs,
        policies=tuple(given.policies),
        default_confirm=options.default_confirm,
        budgets=tuple(options.budgets),
        agents=agents or load_agents(tables),
        effects=effects,
        sources=sources,
        standing=options.standing,
        perform_effects=options.perform_effects,
        chores=(
            _follow_migrations,
            idempotency.prune,
            lambda _: indexing.catch_up(database),
            *notifiers,
        ),
        public_url=public_url,
        secret=secret,
        report=transport.report,
    )


def _follow_migrations(runtime: Runtime) -> None:
    """Models must learn of a new column even if no batch has touched its table since."""
    runtime.tables.refresh()


def _by_name(what: str, parts: Iterable[tuple[str, Part]]) -> dict[str, Part]:
    named = list(parts)
    for name, count in Counter(name for name, _ in named).items():
        if count > 1:
            raise Misconfigured(f"Two {what} are named {name!r}. Rename one of them.")
    return dict(named)


def _give_notices(given: Contributions, tables: Tables, catalog: Catalog) -> None:
    for notice in tables.notices:
        log.warning("%s", notice)
    for rule in given.policies:
        if isinstance(rule, Rule) and not any(
            rule.names(a.name, a.aliases) for a in catalog.actions
        ):
            log.warning("The rule for %s matches no action.", ", ".join(rule.match))
