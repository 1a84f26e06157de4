"""Commands that run the parts of a fleet, and check on it."""

import logging
import sys
from enum import StrEnum, auto
from typing import Annotated

import typer
from typer import Option

from sayso.cli.addresses import DEFAULT_PORT, LOOPBACK
from sayso.cli.exits import Exit, stop
from sayso.cli.parameters import Host, Json, Level, LogLevel, Port

PANEL = "Run a fleet"

log = logging.getLogger("sayso")
commands = typer.Typer()
command = commands.command(rich_help_panel=PANEL)


class QueueName(StrEnum):
    PROPOSE = auto()
    RESOLVE = auto()
    EXECUTE = auto()


@command
def migrate(
    sql: Annotated[
        bool, Option("--sql", help="Print the DDL and grants, and change nothing.")
    ] = False,
    role: Annotated[
        str | None, Option(help="Grant what it needs to the role that serve and worker use.")
    ] = None,
    watch: Annotated[
        list[str] | None,
        Option(metavar="TABLE", help="Add a capture trigger to this table too; repeat for more."),
    ] = None,
) -> None:
    """Create or upgrade Sayso's tables, and add the triggers that the app's actions need."""
    from sayso.cli.setup import migrating

    print((migrating.script if sql else migrating.migrate)(role, watch or ()))


@command
def uninstall(
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Remove all that Sayso added to the database: its triggers, and its tables with the audit."""
    from sayso.cli.setup import migrating
    from sayso.cli.views.terminal import err, show, text

    def confirm(lines: list[str]) -> None:
        show(*map(text, lines), on=err)
        if yes:
            return
        if not sys.stdin.isatty():
            stop("Nothing was removed. Add --yes to go ahead.", Exit.FAILED)
        if not typer.confirm("Stop Sayso's processes first. Remove it for good?", err=True):
            stop("Nothing was removed.", Exit.FAILED)

    print(migrating.uninstall(confirm))


@command
def serve(
    host: Host = LOOPBACK, port: Port = DEFAULT_PORT, log_level: LogLevel = Level.INFO
) -> None:
    """Run the API and the console, without workers."""
    from sayso.cli import apps
    from sayso.cli.logs import configure_logs
    from sayso.cli.process import bind, running, serve_http, url_of

    configure_logs(log_level)
    app, bound = apps.load_for_fleet(), bind(host, port)

    def announce() -> None:
        log.info("The server is ready.", extra={"url": url_of(bound)})

    with running(app, workers=False) as stopping:
        serve_http(app, bound, stopping, announce)


@command
def worker(
    queue: Annotated[
        list[QueueName] | None,
        Option(case_sensitive=False, help="Serve this queue; repeat for more.", show_default="all"),
    ] = None,
    processes: Annotated[int, Option(min=1, max=256, help="How many; one for each core.")] = 1,
    host: Host = LOOPBACK,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="Serve /metrics, /healthz and /readyz here.")
    ] = None,
    log_level: LogLevel = Level.INFO,
) -> None:
    """Propose, resolve and execute runs."""
    from sayso.cli.workers import work

    work([str(name) for name in queue or QueueName], str(log_level), processes, host, port)


@command
def doctor(
    strict: Annotated[bool, Option("--strict", help="Fail on warnings too.")] = False,
    as_json: Json = False,
) -> None:
    """Check a deployment, and say how to mend what is wrong. It changes nothing."""
    from sayso.cli.setup.doctor import examine
    from sayso.cli.views.terminal import show, show_json, text

    colours = {"ok": "green", "warn": "yellow", "fail": "bold red"}
    findings = []
    for finding in examine():
        findings.append(finding)
        if not as_json:
            status = (f"{finding.status:<5}", colours[finding.status])
            show(text(status, (f"{finding.check:<13}", "bold"), finding.message))
    if as_json:
        show_json([finding._asdict() for finding in findings])
    if any(f.status == "fail" or (strict and f.status == "warn") for f in findings):
        raise typer.Exit(Exit.FAILED)
