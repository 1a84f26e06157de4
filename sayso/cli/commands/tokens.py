"""`sayso token`. It needs only the database, so it works whether or not a server is running."""

from typing import Annotated

import typer
from typer import Argument, Option

from sayso.cli.parameters import Json, Reason, duration, words

commands = typer.Typer(help="Create, list and revoke tokens.", no_args_is_help=True)

AnyTenant = Annotated[str | None, Option(help="Only this tenant's tokens.")]


@commands.command()
def create(
    name: Annotated[str, Argument(help="Who holds it, as reviews and the audit will name them.")],
    scopes: Annotated[
        list[str],
        Option(
            help="With commas between them: submit, read, audit, approve, act_as, revoke, "
            "restore, erase, simulate, execute."
        ),
    ],
    tenant: Annotated[str, Option(help="The tenant whose runs it reaches.")] = "default",
    role: Annotated[list[str] | None, Option(help="A role for policies; repeat for more.")] = None,
    agent: Annotated[
        bool, Option("--agent", help="It is for an agent, which never approves.")
    ] = False,
    expires: Annotated[
        float | None,
        Option(parser=duration, metavar="DURATION", help="How long it lasts, such as 12h or 90d."),
    ] = None,
) -> None:
    """Print a new token. It is not stored, so it cannot be shown again."""
    from sayso.cli.apps import open_store
    from sayso_core.access.identity import Principal
    from sayso_core.inputs import checked
    from sayso_runs.access import tokens

    principal = checked(
        Principal, name=name, scopes=words(scopes), tenant=tenant, roles=words(role), is_agent=agent
    )
    with open_store() as store:
        print(tokens.create(store, principal, expires))


@commands.command("list")
def list_tokens(tenant: AnyTenant = None, as_json: Json = False) -> None:
    """List tokens, with those that were revoked or have expired."""
    from sayso.cli.apps import open_store
    from sayso.cli.views.terminal import show, show_json, text
    from sayso.cli.views.token import tokens_table

    with open_store() as store:
        found = store.tokens.all(tenant)
    if as_json:
        show_json([info.model_dump(mode="json") for info in found])
    else:
        show(tokens_table(found) if found else text("There are no tokens."))


@commands.command()
def revoke(
    which: Annotated[
        str, Argument(metavar="NAME_OR_ID", help="One token's id, or a name for all of theirs.")
    ],
    tenant: AnyTenant = None,
    reason: Reason = "Revoked from the command line.",
) -> None:
    """Revoke a token and its grants. Nothing that they asked for or approved commits afterwards."""
    from sayso.cli.apps import open_store
    from sayso.cli.holders import pick
    from sayso.cli.views.terminal import counted, show, text
    from sayso_core.text.redaction import redact
    from sayso_runs.access.tokens import OPERATOR

    with open_store() as store:
        known = {str(info.principal.token_id): info.principal for info in store.tokens.all(tenant)}
        ids, holder = pick(which, known, "token")
        store.tokens.revoke(holder.tenant, ids, OPERATOR, redact(reason))
    show(text(f"Revoked {counted(len(ids), 'token')} of {holder.name}."))
