"""`sayso session`. It needs only the database, so it works whether or not a server is running."""

from typing import Annotated

import typer
from typer import Argument, Option

from sayso.cli.parameters import Json, Reason
from sayso_core.errors import Code, SaysoError

commands = typer.Typer(help="List and end the console's sessions.", no_args_is_help=True)

AnyTenant = Annotated[str | None, Option(help="Only this tenant's sessions.")]

_SHORT_ID = 12


@commands.command("list")
def list_sessions(tenant: AnyTenant = None, as_json: Json = False) -> None:
    """List the browsers that are signed in."""
    from sayso.cli.apps import open_store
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
            (session.id[:_SHORT_ID], "cyan"),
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
    from sayso.cli.views.terminal import counted, show, text
    from sayso_core.text.redaction import redact
    from sayso_core.values import did_you_mean
    from sayso_runs.access.tokens import OPERATOR
    from sayso_storage.record.sessions import SessionRecords

    with open_store() as store:
        records = SessionRecords(store.database)
        known = [each for each in records.live() if tenant in (None, each.principal.tenant)]
        found = [each for each in known if which in (each.id, each.id[:_SHORT_ID])] or [
            each for each in known if each.principal.name.casefold() == which.casefold()
        ]
        if not found:
            names = (each.principal.name for each in known)
            advice = did_you_mean(which, names) or " See `sayso session list`."
            raise SaysoError(Code.NOT_FOUND, f"There is no session {redact(which)!r}.{advice}")
        if len(tenants := sorted({each.principal.tenant for each in found})) > 1:
            raise SaysoError(
                Code.INVALID_REQUEST,
                f"{which} is signed in to {' and '.join(tenants)}. Choose one with --tenant.",
            )
        holder = found[0].principal
        records.end([each.id for each in found], holder, OPERATOR, reason)
    show(text(f"Ended {counted(len(found), 'session')} of {holder.name}."))
