"""Commands that search the record, and the one that erases from it."""

from functools import partial
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from sayso.cli.exits import Exit, stop
from sayso.cli.parameters import Json, Reason, RunId

commands = typer.Typer()
command = commands.command(rich_help_panel="Look back")

_KEY_HELP = "The row's primary key, such as 5, or 1,2 if it has two columns."
Words = Annotated[list[str] | None, Argument(help="Words, values or part of a run id.")]
TableName = Annotated[str, Argument(metavar="TABLE")]
RowKey = Annotated[str, Argument(metavar="KEY", help=_KEY_HELP)]
Table = Annotated[str | None, Option(help="Only this table.")]
Key = Annotated[str | None, Option(help=f"With --table, only this row. {_KEY_HELP}")]
Since = Annotated[str | None, Option(metavar="DATE", help="From this day or time on, in UTC.")]
Until = Annotated[str | None, Option(metavar="DATE", help="Through this day, or before this time.")]
Limit = Annotated[int, Option(min=1, max=200, help="The most to list.")]
After = Annotated[str | None, Option(help="Where an earlier page left off.")]


@command
def runs(
    words: Words = None,
    person: Annotated[str | None, Option(help="Who asked or decided, or the agent.")] = None,
    mine: Annotated[bool, Option("--mine", help="Only your own.")] = False,
    table: Table = None,
    key: Key = None,
    state: Annotated[str | None, Option(help="Such as parked, executed or failed.")] = None,
    kind: Annotated[Literal["change", "lookup"] | None, Option(case_sensitive=False)] = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = 50,
    after: After = None,
    as_json: Json = False,
) -> None:
    """Search runs and reviews, the newest first."""
    from sayso.cli.session import Session
    from sayso.cli.views.history import page_end
    from sayso.cli.views.run import runs_table

    session = Session(as_json)
    page = session.client.runs(
        state and state.strip().lower(),
        q=" ".join(words or ()) or None,
        person=person,
        mine=mine,
        table=table,
        key=key,
        kind=kind,
        since=since,
        until=until,
        after=after,
        limit=limit,
    )
    listed = [runs_table(page.runs)] if page.runs else []
    end = page_end("run", len(page.runs), page.total, page.next, page.more_than)
    session.print(page, [*listed, *end])


@command
def changes(
    run_id: RunId,
    search: Annotated[str | None, Option(help="Only rows that hold these words.")] = None,
    group: Annotated[str | None, Option(help="Only this group of a summary, such as g2.")] = None,
    as_csv: Annotated[bool, Option("--csv", help="Write every such row as CSV.")] = False,
    table: Table = None,
    key: Key = None,
    limit: Limit = 100,
    after: After = None,
    as_json: Json = False,
) -> None:
    """List the rows that a run changed, or would change."""
    from sayso.cli.session import Session
    from sayso.cli.spreadsheet import write_csv
    from sayso.cli.views.history import changed_values, page_end

    session = Session(as_json)
    fetch = partial(session.client.changes, run_id, q=search, group=group, table=table, key=key)
    if as_csv:
        write_csv(fetch)
        return
    page = fetch(after=after, limit=limit)
    lines = [line for change in page.changes for line in changed_values(change, with_id=True)]
    session.print(page, [*lines, *page_end("change", len(page.changes), page.total, page.next)])


@command
def history(
    table: TableName,
    key: RowKey,
    since: Since = None,
    until: Until = None,
    limit: Limit = 50,
    after: After = None,
    as_json: Json = False,
) -> None:
    """Show each change to a row: who asked, who approved, before and after."""
    from sayso.cli.session import Session
    from sayso.cli.views.history import history_lines, page_end

    session = Session(as_json)
    page = session.client.audit(
        table=table, key=key, since=since, until=until, after=after, limit=limit
    )
    lines = [line for entry in page.entries for line in history_lines(entry)]
    session.print(page, [*lines, *page_end("change", len(page.entries), None, page.next)])


@command
def erase(
    table: TableName,
    key: RowKey,
    reason: Reason,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    tenant: Annotated[
        str | None, Option(help="Without SAYSO_TOKEN, the tenant whose record it is.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Remove a row's values from all that Sayso keeps. The row itself is not touched."""
    import sys

    from sayso.cli.erasing import erasing_client
    from sayso.cli.views.history import erasure_lines
    from sayso.cli.views.terminal import err, show, show_json

    with erasing_client(tenant) as client:
        if not yes:
            show(*erasure_lines(client.erase(table, key, reason, dry_run=True)), on=err)
            if not sys.stdin.isatty():
                stop("Nothing was erased. Add --yes to go ahead.", Exit.FAILED)
            if not typer.confirm("Erase these values for good?", err=True):
                stop("Nothing was erased.", Exit.FAILED)
        erasure = client.erase(table, key, reason)
    if as_json:
        show_json(erasure)
    else:
        show(*erasure_lines(erasure))
