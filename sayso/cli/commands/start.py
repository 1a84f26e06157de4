"""Commands for a first run: the demo, a first sayso.toml, and everything in one process."""

from typing import Annotated

import typer
from typer import Option

from sayso.cli.addresses import DEFAULT_PORT, DEFAULT_URL, LOOPBACK
from sayso.cli.parameters import Level, LogLevel, Port

commands = typer.Typer()
command = commands.command(rich_help_panel="Get started")


@command
def demo(
    port: Annotated[
        int | None, Option(min=0, max=65535, show_default=f"{DEFAULT_PORT}, or any that is free")
    ] = None,
    log_level: LogLevel = Level.WARNING,
) -> None:
    """Run a small fictional shop, with a request waiting for your approval."""
    from sayso.cli.logs import configure_logs
    from sayso.cli.setup.demo import run_demo

    configure_logs(log_level)
    run_demo(port)


@command
def init(
    table: Annotated[
        list[str] | None, Option(help="Expose this table; repeat for more.", show_default="all")
    ] = None,
    writable: Annotated[
        bool, Option("--writable", help="Allow writes too. Each still needs approval.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a sayso.toml from the schema of the database at SAYSO_DATABASE_URL."""
    from sayso.cli.setup.first_config import write
    from sayso.cli.views.draft import describe_draft
    from sayso.cli.views.terminal import show

    path, draft = write(table or (), writable=writable, force=force)
    show(*describe_draft(path, draft, writable=writable))


@command
def up(port: Port = DEFAULT_PORT, log_level: LogLevel = Level.INFO) -> None:
    """Migrate, then run the API, the console and workers in one process."""
    from sayso.cli import apps
    from sayso.cli.logs import configure_logs
    from sayso.cli.process import bind, running, serve_http, url_of

    configure_logs(log_level)
    app, bound = apps.load(), bind(LOOPBACK, port)
    with running(app, workers=True, migrate=True) as stopping:
        tables = (action.table.name for action in app.runtime.catalog.actions if action.table)
        serve_http(app, bound, stopping, lambda: _welcome(url_of(bound), next(tables, None)))


def _welcome(url: str, table: str | None) -> None:
    from sayso.cli.program import command_line
    from sayso.cli.views.terminal import show, text

    create = command_line("token", "create", "me", "--scopes", "submit,read,approve")
    typed = [
        *([f"export SAYSO_URL={url}"] if url != DEFAULT_URL else []),
        f"export SAYSO_TOKEN=$({create})",
        command_line("ask", f"show {table}") if table else command_line("inbox"),
    ]
    show(
        text((f"Sayso is up at {url}", "bold green"), "  (Ctrl-C stops it)"),
        text(),
        text("In another terminal, in this folder and with the same SAYSO_ settings:"),
        *(text((f"  {line}", "cyan")) for line in typed),
        text(),
        text(f"To sign in to the console, open {url} and paste what `echo $SAYSO_TOKEN` prints."),
    )
