"""Commands that run Sayso, in one process or as a fleet."""

import logging
from enum import StrEnum, auto
from typing import Annotated

import typer
from typer import Option

from sayso.cli.addresses import DEFAULT_PORT, LOOPBACK

PANEL = "Run a fleet"
START = "Get started"

log = logging.getLogger("sayso")
commands = typer.Typer()


class Queue(StrEnum):
    PROPOSE = auto()
    RESOLVE = auto()
    EXECUTE = auto()


class Level(StrEnum):
    DEBUG = auto()
    INFO = auto()
    WARNING = auto()
    ERROR = auto()


Host = Annotated[str, Option(help="The address to listen on. 0.0.0.0 is every interface.")]
Port = Annotated[int, Option(min=0, max=65535, help="The port to listen on. 0 picks a free one.")]
LogLevel = Annotated[
    Level, Option(envvar="SAYSO_LOG_LEVEL", case_sensitive=False, help="The least to log.")
]


@commands.command(rich_help_panel=START)
def up(port: Port = DEFAULT_PORT, log_level: LogLevel = Level.INFO) -> None:
    """Migrate, then run the API, the console and workers in one process."""
    from sayso.cli import apps
    from sayso.cli.logs import configure_logs
    from sayso.cli.process import bind, running, serve_http, url_of
    from sayso.console.server import create_server

    configure_logs(log_level)
    app, bound = apps.load(), bind(LOOPBACK, port)
    with running(app, workers=True, migrate=True) as stopping:
        serve_http(create_server(app), bound, stopping, lambda: print(url_of(bound), flush=True))


@commands.command(rich_help_panel=PANEL)
def migrate(
    sql: Annotated[
        bool, Option("--sql", help="Print the DDL and grants, and change nothing.")
    ] = False,
    role: Annotated[
        str | None, Option(help="The PostgreSQL role that serve and worker connect as.")
    ] = None,
) -> None:
    """Create or upgrade Sayso's tables in the app's database."""
    from sayso.assembly import open_database
    from sayso.cli import apps
    from sayso_storage.record import migrations

    app = apps.load_if_any()
    if sql:
        database = open_database(app, app.contributions, may_create=True)
        print(migrations.migration_sql(database, role or "sayso_app"), end="")
        return
    app.migrate()
    print(f"Sayso's tables are at revision {migrations.HEAD}.")


@commands.command(rich_help_panel=PANEL)
def serve(
    host: Host = LOOPBACK, port: Port = DEFAULT_PORT, log_level: LogLevel = Level.INFO
) -> None:
    """Run the API and the console, without workers."""
    from sayso.cli import apps
    from sayso.cli.logs import configure_logs
    from sayso.cli.process import bind, running, serve_http, url_of
    from sayso.console.server import create_server

    configure_logs(log_level)
    app, bound = apps.load_for_fleet(), bind(host, port)

    def announce() -> None:
        log.info("The server is ready.", extra={"url": url_of(bound)})

    with running(app, workers=False) as stopping:
        serve_http(create_server(app), bound, stopping, announce)


@commands.command(rich_help_panel=PANEL)
def worker(
    queue: Annotated[
        list[Queue] | None,
        Option(case_sensitive=False, help="Serve this queue; repeat for more.", show_default="all"),
    ] = None,
    processes: Annotated[int, Option(min=1, max=256, help="How many; one a core is best.")] = 1,
    host: Host = LOOPBACK,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="Serve /metrics, /healthz and /readyz here.")
    ] = None,
    log_level: LogLevel = Level.INFO,
) -> None:
    """Propose, resolve and execute runs."""
    from sayso.cli.workers import work

    work([str(name) for name in queue or Queue], log_level, processes, host, port)
