"""`sayso token`. It needs only the database, so it works whether or not a server is running."""

import json
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from sayso_core.errors import Code, SaysoError

if TYPE_CHECKING:
    from sayso_core.control import TokenInfo

commands = typer.Typer(help="Create, list and revoke tokens.", no_args_is_help=True)

AnyTenant = Annotated[str | None, Option(help="Only this tenant's tokens.")]


def _words(lists: list[str] | None) -> list[str]:
    return [word.strip() for words in lists or () for word in words.split(",") if word.strip()]


@commands.command()
def create(
    name: Annotated[str, Argument(help="Who holds it, as reviews and the audit will name them.")],
    scopes: Annotated[
        list[str],
        Option(
            help="With commas between them: submit, read, approve, act_as, revoke, restore, "
            "simulate, execute."
        ),
    ],
    tenant: Annotated[str, Option(help="The tenant whose runs it reaches.")] = "default",
    role: Annotated[list[str] | None, Option(help="A role for policies; repeat for more.")] = None,
    agent: Annotated[
        bool, Option("--agent", help="It is for an agent, which never approves.")
    ] = False,
    expires: Annotated[
        str | None, Option(help="How long it lasts, such as 12h or 90d.", show_default="for ever")
    ] = None,
) -> None:
    """Print a new token. It is not stored, so it cannot be shown again."""
    from sayso.cli.apps import open_store
    from sayso_core.identity import Principal
    from sayso_core.values import seconds
    from sayso_producers import tokens
    from sayso_producers.clients.calls import checked

    principal = checked(
        Principal,
        name=name,
        scopes=_words(scopes),
        tenant=tenant,
        roles=_words(role),
        is_agent=agent,
    )
    try:
        lifetime = None if expires is None else seconds(expires)
    except ValueError as error:
        raise SaysoError(Code.INVALID_REQUEST, f"--expires: {error}.") from None
    with open_store() as store:
        print(tokens.create(store, principal, lifetime))
