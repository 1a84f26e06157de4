"""The command line. Each command imports what it needs when it runs, so that all start quickly."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from sayso.cli.collector import tune_collector
from sayso.cli.commands import history as history_commands
from sayso.cli.commands import operators as operator_commands
from sayso.cli.commands import reviews as review_commands
from sayso.cli.commands import runs as run_commands
from sayso.cli.commands import servers as server_commands
from sayso.cli.commands import sessions as session_commands
from sayso.cli.commands import start as start_commands
from sayso.cli.commands import tokens as token_commands
from sayso.cli.exits import reporting_errors

cli = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # They print local variables, which hold tokens.
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (
    start_commands,
    run_commands,
    review_commands,
    history_commands,
    operator_commands,
    server_commands,
):
    cli.add_typer(group.commands)
cli.add_typer(token_commands.commands, name="token", rich_help_panel=server_commands.PANEL)
cli.add_typer(session_commands.commands, name="session", rich_help_panel=server_commands.PANEL)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        print(f"sayso {metadata.version('sayso')}")
        raise typer.Exit


@cli.callback()
def _sayso(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """Let AI change a production database safely. New here? Run `sayso demo`."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal is UTF-8.
    # Collections would otherwise take a third of a short command, while it imports and as it exits.
    tune_collector()
    atexit.register(gc.freeze)
    with reporting_errors():
        cli(prog_name="sayso")
