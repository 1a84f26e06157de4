"""`sayso session`. It needs only the database, so it works whether or not a server is running."""

from typing import Annotated

import typer
from typer import Argument, Option

from sayso.cli.parameters import Json, Reason

commands = typer.Typer(help="List and end the console's sessions.", no_args_is_help=True)

AnyTenant = Annotated[str | None, Option(help="Only this tenant's sessions.")]


@commands.command("list")
def list_sessions(tenant: AnyTenant = None, as_json: Json = False) -> None:
    """List the browsers that are signed in."""
    from sayso.cli.apps import open_store
    from sayso.cli.holders import SHORT_ID
    from sayso.cli.views.terminal import Piece, relative, show, show_json, table, text
    from sayso_storage.record.sessions import SessionRecords

    with open_store() as store:
        live = SessionRecords(store.database).live()
    found = [session for session in live if tenant in (None, session.principal.tenant)]
    if as_json:
        show_json([session.model_dump(mode="json") for session in found])
        return
    rows: list[list[Piece]] = [
        [
            (session.id[:SHORT_ID], "cyan"),
            session.principal.name,
            session.principal.tenant,
            "token" if session.principal.token_id else "sign-on",
            relative(session.expires_at),
        ]
        for session in found
    ]
    headings = ["Id", "Name", "Tenant", "Signed in by", "Ends"]
    show(table(headings, rows) if rows else text("Nobody is signed in."))


@commands.command()
def end(
    which: Annotated[
        str, Argument(metavar="NAME_OR_ID", help="One session's id, or a name for all of theirs.")
    ],
    tenant: AnyTenant = None,
    reason: Reason = "Signed out from the command line.",
) -> None:
    """Sign a browser out at once. The person can sign in again while their access lasts."""
    from sayso.cli.apps import open_store
    from sayso.cli.holders import pick
    from sayso.cli.views.terminal import counted, show, text
    from sayso_runs.access.tokens import OPERATOR
    from sayso_storage.record.sessions import SessionRecords

    with open_store() as store:
        records = SessionRecords(store.database)
        live = [each for each in records.live() if tenant in (None, each.principal.tenant)]
        ids, holder = pick(which, {each.id: each.principal for each in live}, "session")
        records.end(ids, holder, OPERATOR, reason)
    show(text(f"Ended {counted(len(ids), 'session')} of {holder.name}."))
