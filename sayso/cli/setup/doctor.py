"""`sayso doctor`: what is wrong with a deployment, each with its remedy."""

import asyncio
from collections.abc import Iterator
from contextlib import closing
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from sayso.app import App
from sayso.assembly import open_database
from sayso.cli import apps
from sayso.cli.setup import row_security
from sayso.cli.views.terminal import counted, literal
from sayso.config.settings import Settings
from sayso.installation import listed, trigger_plan
from sayso_changes import grants
from sayso_changes.declared.actions import DeclaredSql
from sayso_changes.exposure.assessment import Assessment
from sayso_changes.exposure.tenants import is_open_to_tenants
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.tables.actions import table_actions
from sayso_changes.tables.notices import notices_for
from sayso_changes.transactions import Transactions
from sayso_core.actions.catalog import Action, Catalog
from sayso_core.errors import Misconfigured, SaysoError
from sayso_core.metrics import Metrics
from sayso_core.models.providers import Message, Prompt, Provider
from sayso_core.state.places import ACTORS
from sayso_storage.database import Database
from sayso_storage.record import migrations
from sayso_storage.record.migrations import publications
from sayso_storage.transport.transport import Transport
from sayso_workers.providers.failover import Failover
from sayso_workers.providers.local import Local

_GREETING = "Reply with the word OK."


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "warn", "fail"]
    message: str


Findings = Iterator[Finding]


def examine() -> Findings:
    """Everything that can be checked is, whatever else fails."""
    try:
        app = apps.load()
        yield Finding("app", "ok", f"{Settings().app} loads.")
    except SaysoError as error:
        app = App()
        yield Finding("app", "fail", error.message)
    yield from _or_failure("database", _database(app))
    yield from _or_failure("redis", _redis(app))
    providers = (app.provider or Local(), *(agent.provider for agent in app.contributions.agents))
    for provider in Failover(*{id(each): each for each in providers if each}.values()).providers:
        yield from _or_failure("provider", _provider(provider))


def _or_failure(check: str, findings: Findings) -> Findings:
    try:
        yield from findings
    except SaysoError as error:
        yield Finding(check, "fail", error.message)


def _database(app: App) -> Findings:
    with closing(open_database(app, app.contributions, may_create=False)) as database:
        place = database.url.set(drivername=database.url.get_backend_name(), query={})
        yield Finding("database", "ok", f"Connected to {place}.")
        yield from _or_failure("migrations", _migrations(database))
        yield from _or_failure("replication", _replication(database))
        yield from _or_failure("tables", _tables(app, database))
        yield from _or_failure("row security", _row_security(app, database))
        yield from _or_failure("triggers", _triggers(app, database))


def _migrations(database: Database) -> Findings:
    migrations.check_migrated(database)
    yield Finding("migrations", "ok", "Sayso's tables are up to date.")


def _replication(database: Database) -> Findings:
    if problem := publications.problem(database):
        # With the tables in place, the subscribers may well have been given them too.
        yield Finding("replication", "warn" if migrations.is_current(database) else "fail", problem)
    elif database.driver.covering_publications:
        yield Finding("replication", "ok", "No publication takes in Sayso's tables by itself.")


def _triggers(app: App, database: Database) -> Findings:
    plan = trigger_plan(database, app, app.contributions)
    remedy = "Run `sayso migrate` as the tables' owner."
    if plan.missing:
        message = f"The capture trigger is missing or disabled on {listed(plan.missing)}. {remedy}"
        yield Finding("triggers", "fail", message)
    elif plan.outdated:
        yield Finding("triggers", "fail", f"The triggers are of another release. {remedy}")
    elif plan.installed:
        tables = counted(len(plan.installed), "table")
        yield Finding("triggers", "ok", f"The capture trigger is in place on {tables}.")
    else:
        yield Finding("triggers", "ok", "Your tables need no trigger of Sayso's.")


def _row_security(app: App, database: Database) -> Findings:
    if database.is_postgres:
        transactions, has_hooks = Transactions(database, app.database), app.contributions.hooks
        for problem in row_security.problems(transactions, has_hooks=bool(has_hooks)):
            yield Finding("row security", "warn", problem)


def _tables(app: App, database: Database) -> Findings:
    transactions = Transactions(database, app.database)
    with transactions.inspecting() as connection:
        schema = Schema(connection, app.contributions.exposures)
        schema.mark_divided(transactions.divided(connection))
        assessor = schema.assessor(connection, schema.exposed)
        assessed = {shape: assessor.assess(id) for id, shape in schema.exposed.items()}
        declared, mistakes = _declared_sql(app, connection, schema)
    shapes = [*schema.exposed.values()]
    own = (action for shape in shapes for action in table_actions(schema, shape))
    actions = Catalog([*app.contributions.actions, *declared, *own]).actions
    if actions:
        offered = f"{counted(len(shapes), 'table')} and {counted(len(actions), 'action')}"
        yield Finding("tables", "ok", f"The app has {offered}.")
    else:
        yield Finding("tables", "warn", "The app has no actions. List a table in sayso.toml.")
    yield from (Finding("tables", "warn", notice) for s in shapes for notice in notices_for(s))
    yield from (Finding("sql", "fail", mistake) for mistake in mistakes)
    if declared and not mistakes:
        yield Finding("sql", "ok", "The database accepts all of the declared SQL.")
    yield from _grants(database, shapes, app.database.role)
    yield from _secrets(assessed)
    yield from _tenants(shapes)


def _declared_sql(
    app: App, connection: Connection, schema: Schema
) -> tuple[list[Action], list[str]]:
    """Start-up stops at the first declaration that is wrong. This reports each of them."""
    actions, mistakes = [], []
    for declaration in app.contributions.declarations:
        try:
            actions += DeclaredSql(connection, schema, [declaration]).actions
        except Misconfigured as error:
            mistakes.append(error.message)
    return actions, mistakes


def _grants(database: Database, shapes: list[Shape], role: str | None) -> Findings:
    lacking = grants.missing(database, shapes, role)
    yield from (Finding("grants", "fail", f"Have the owner run: {sql}") for sql in lacking)
    if database.is_postgres and not lacking:
        yield Finding("grants", "ok", "This role may use Sayso's tables and the exposed ones.")


def _secrets(assessed: dict[Shape, Assessment]) -> Findings:
    warnings = []
    for shape, assessment in assessed.items():
        if assessment.unfit and shape.listed is None:
            warnings.append(
                f"{shape.name} is exposed, though {assessment.unfit}. "
                "Remove the table, or give it `columns` with only those that are safe."
            )
        for name, concern in assessment.concerns.items():
            remedy = "Take it out of the table's `columns`."
            if shape.listed is None:
                remedy = f"Add {literal(name)} to the table's `hide`, or give it `columns`."
            warnings.append(
                f"A model can be shown {shape.name}.{name}, though {concern.reason}. {remedy}"
            )
    yield from (Finding("secrets", "warn", warning) for warning in warnings)
    if assessed and not warnings:
        message = "No visible column looks like a secret, by its name or a sample of its values."
        yield Finding("secrets", "ok", message)


def _tenants(shapes: list[Shape]) -> Findings:
    """An app with no scoped or shared table serves the default tenant alone, as it may."""
    neither = [shape.name for shape in shapes if not is_open_to_tenants(shape)]
    if neither and len(neither) < len(shapes):
        yield Finding(
            "tenants",
            "warn",
            f"Only the default tenant can reach {', '.join(neither)}. "
            "For other tenants, give each a tenant_column, or shared = true.",
        )


def _redis(app: App) -> Findings:
    url = app.redis_url or Settings().redis_url
    if url is None:
        yield Finding("redis", "ok", "None is set, so `sayso up` runs queues and workers itself.")
        return
    with closing(Transport(url, app.limits, Metrics())) as transport:
        transport.check()
        transport.check_writable()
        yield Finding("redis", "ok", "Connected.")
        yield _eviction(transport)
        yield _workers(transport.workers())


def _eviction(transport: Transport) -> Finding:
    remedy = "Set maxmemory-policy to noeviction."
    try:
        policy = transport.eviction_policy()
    except SaysoError:
        return Finding("eviction", "warn", f"Redis would not tell its policy. {remedy}")
    if policy == "noeviction":
        return Finding("eviction", "ok", "Redis evicts nothing.")
    harm = "can drop queues and reviews, which then wait for a sweeper"
    return Finding("eviction", "warn", f"Under {policy}, Redis {harm}. {remedy}")


def _workers(workers: list[list[str]]) -> Finding:
    if unserved := [stage for stage in ACTORS if not any(stage in each for each in workers)]:
        flags = "".join(f" --queue {stage}" for stage in unserved) if workers else ""
        message = f"No live worker serves {', '.join(unserved)}. Start `sayso worker{flags}`."
        return Finding("workers", "fail", message)
    return Finding("workers", "ok", f"{counted(len(workers), 'worker')} live, on every queue.")


def _provider(provider: Provider) -> Findings:
    if isinstance(provider, Local):
        yield Finding("provider", "ok", "local reads plain requests, and needs no model.")
        return
    name = str(getattr(provider, "name", type(provider).__name__)).strip()
    try:
        asyncio.run(_greet(provider))
        yield Finding("provider", "ok", f"{name} answers.")
    except SaysoError as error:
        yield Finding("provider", "fail", f"{name}: {error.message} Check [provider].")


async def _greet(provider: Provider) -> None:
    """One real call, since only that proves the address, the key and the model's name."""
    once = Failover(provider, attempts=1)
    greeting = Message(role="user", text=_GREETING)
    try:
        if start := getattr(provider, "start", None):
            start(None)
        await once.propose(Prompt(intent=_GREETING, messages=[greeting], actions=[]))
    finally:
        await once.aclose()
