"""The command line. Each command imports what it needs when it runs, so that all start quickly."""

from importlib import metadata
from typing import Annotated

import typer

from sayso.cli import server_commands, token_commands
from sayso.cli.exits import reporting_errors

cli = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they print local variables, which hold tokens
    context_settings={"help_option_names": ["-h", "--help"]},
)
cli.add_typer(server_commands.commands)
cli.add_typer(token_commands.commands, name="token", rich_help_panel=server_commands.PANEL)


def _print_version(wanted: bool) -> None:
    if wanted:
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
    with reporting_errors():
        cli(prog_name="sayso")
