"""Commands for those who answer reviews."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from sayso.cli.exits import Exit, stop
from sayso.cli.parameters import (
    Conversation,
    Digest,
    Json,
    Reason,
    Requester,
    RunId,
    Timeout,
    json_option,
    words,
)

if TYPE_CHECKING:
    from sayso_core.state.runs import Run

commands = typer.Typer()
command = commands.command(rich_help_panel="Review")

_EDIT = '{"a1": {"order": 7, "amount": "5.00"}}'


@command
def inbox(
    every: Annotated[
        bool, Option("--all", help="Every run that you may read, the newest first.")
    ] = False,
    limit: Annotated[int, Option(min=1, max=200, help="The most to list.")] = 50,
    after: Annotated[str | None, Option(help="Where an earlier page left off.")] = None,
    requester: Requester = None,
    conversation: Conversation = None,
    as_json: Json = False,
) -> None:
    """List the reviews that wait for you, the soonest to expire first."""
    from sayso.cli.session import Session
    from sayso.cli.views.run import runs_table
    from sayso.cli.views.terminal import hint, text

    session = Session(as_json)
    page = session.client.runs(
        decidable=not every,
        after=after,
        limit=limit,
        requester=requester,
        conversation=conversation,
    )
    acting = ["--requester", requester] if requester else []
    acting += ["--conversation", conversation] if conversation else []
    lines = (
        [runs_table(page.runs), text(), hint("Read", "show", page.runs[0].id, *acting)]
        if page.runs
        else [text("There are no runs." if every else "Nothing waits for you.")]
    )
    if page.next and page.total:
        lines.append(text(f"That is {len(page.runs):,} of {page.total:,}."))
    if page.next:
        lines.append(hint("More", "inbox", *["--all"] * every, *acting, "--after", page.next))
    session.print(page, lines)


@command
def approve(
    run_id: RunId,
    only: Annotated[
        list[str] | None,
        Option(metavar="IDS", help="Keep these changes or actions, such as c1,c3. Drop the rest."),
    ] = None,
    without: Annotated[
        list[str] | None,
        Option(metavar="IDS", help="Leave out these groups, changes or actions, such as g2,c17."),
    ] = None,
    edit: Annotated[
        str | None,
        Option(
            metavar="JSON",
            help="Full new arguments by action id, which is a1 for the first. This "
            "opens a new review.",
        ),
    ] = None,
    reason: Reason = "Approved.",
    digest: Digest = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    requester: Requester = None,
    conversation: Conversation = None,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Approve a review, and report what came of it."""
    from sayso.cli.session import Session
    from sayso_core.state.runs import State

    # An empty --only stays an empty choice, which is refused. It must never mean everything.
    chosen = None if only is None else words(only)
    unwanted = words(without or [])
    if without is not None and not unwanted:
        stop("--without names nothing, so nothing was decided.", Exit.FAILED)
    edits = json_option("--edit", edit, _EDIT)
    session = Session(as_json, requester, conversation)
    shown = session.reviewed(run_id, digest)
    if not (yes or digest):
        session.confirm(shown, _question(shown, chosen, unwanted, is_edit=bool(edits)))
    decided = session.client.approve(
        shown,
        reason,
        only=chosen,
        without=unwanted or None,
        edit=edits,
        requester=requester,
        conversation=conversation,
    )
    outcome = session.conclude(decided, timeout)
    if edits and outcome.refused_edit:
        stop("The edit was refused, and the review stands as it was.", Exit.FAILED)
    if outcome.state is State.PARKED and decided.state is not State.PARKED and not edits:
        stop("The review went stale, so nothing committed. A new one is open.", Exit.STILL_OPEN)


def _question(run: "Run", only: list[str] | None, without: list[str], *, is_edit: bool) -> str:
    from sayso_core.review.subsets import normalise

    if is_edit and run.progress and run.progress.editing_costs_vote:
        return "Edit this, for a new review that you cannot approve yourself?"
    if is_edit:
        return "Edit this, for a new review?"
    question = f"Approve only {', '.join(only)}?" if only else "Approve?"
    if without:
        question = f"{question[:-1]} without {', '.join(without)}?"
    if run.review and (without or run.review.summary):
        # Only the server can tell whether two such choices come to the same rows.
        others = {each.only for each in run.review.approvals} - {
            None if not (only or without) else ()
        }
        return "Approvals add up only if they choose the same rows. " * bool(others) + question
    if run.review and any(
        each.only != normalise(run.review, only) for each in run.review.approvals
    ):
        return f"An earlier approval chose other rows, and will not add up with this. {question}"
    return question


@command
def reject(
    run_id: RunId,
    reason: Reason = "No reason was given.",
    digest: Digest = None,
    requester: Requester = None,
    conversation: Conversation = None,
    as_json: Json = False,
) -> None:
    """Reject a review, which cancels its run."""
    from sayso.cli.session import Session

    session = Session(as_json, requester, conversation)
    shown = session.reviewed(run_id, digest)
    session.report(
        session.client.reject(shown, reason, requester=requester, conversation=conversation)
    )
