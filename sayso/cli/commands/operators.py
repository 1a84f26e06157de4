"""Commands for those who answer for the agents."""

import json
import sys
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from sayso.cli.exits import Exit, stop
from sayso.cli.parameters import Json, Level, LogLevel, Reason, RunId

commands = typer.Typer()
command = commands.command(rich_help_panel="Operate")

Agent = Annotated[
    str | None, Option(help="Only this agent, token or person.", show_default="the whole tenant")
]


@command
def halt(
    reason: Reason = "Halted from the command line.",
    agent: Agent = None,
    force: Annotated[bool, Option("--force", help="Halt a name that Sayso has not seen.")] = False,
    as_json: Json = False,
) -> None:
    """Throw the kill switch: cancel what is open, and refuse new runs."""
    from sayso.cli.session import Session
    from sayso.cli.views.run import inventory_lines
    from sayso.cli.views.terminal import hint, text

    session = Session(as_json)
    inventory = session.client.halt(reason, agent=agent, force=force)
    undoing = hint("Restore", "restore", *(["--agent", agent] if agent else []))
    session.print(inventory, [*inventory_lines(inventory), text(), undoing])
    if any(source.error for source in inventory.sources):
        stop("The switch is on, but not all was cleaned up. Halt again to retry.", Exit.FAILED)


@command
def restore(
    reason: Reason = "Restored from the command line.",
    agent: Agent = None,
    force: Annotated[bool, Option("--force", help="Succeed even if it is not halted.")] = False,
    as_json: Json = False,
) -> None:
    """Take new runs again after a halt. Nothing that was stopped comes back."""
    from sayso.cli.session import Session
    from sayso.cli.views.run import inventory_lines

    session = Session(as_json)
    inventory = session.client.restore(reason, agent=agent, force=force)
    session.print(inventory, inventory_lines(inventory))


@command
def settle(
    run_id: RunId,
    effect_id: Annotated[str, Argument(metavar="EFFECT", help="The effect's id.")],
    outcome: Annotated[Literal["done", "retry", "skip"], Argument(case_sensitive=False)],
    reason: Reason = "Settled from the command line.",
    as_json: Json = False,
) -> None:
    """Say what became of an uncertain effect, which frees those behind it."""
    from sayso.cli.session import Session

    session = Session(as_json)
    session.report(session.client.settle(run_id, effect_id, outcome, reason))


@command
def mcp(
    config: Annotated[
        bool, Option("--config", help="Print the JSON that makes an MCP client start this.")
    ] = False,
    log_level: LogLevel = Level.WARNING,
) -> None:
    """Serve MCP on stdin and stdout. Its tools read and propose, and never approve."""
    from sayso.cli.session import credentials

    url, token = credentials()
    if config:
        # A client starts the command outside your shell, so it needs this Python's full path.
        settings = {"SAYSO_URL": url, "SAYSO_TOKEN": token}
        server = {"command": sys.executable, "args": ["-m", "sayso", "mcp"], "env": settings}
        print(json.dumps({"mcpServers": {"sayso": server}}, indent=2))
        return

    from sayso.cli.logs import configure_logs
    from sayso.server.mcp.stdio import serve

    configure_logs(log_level)
    serve(url, token)
