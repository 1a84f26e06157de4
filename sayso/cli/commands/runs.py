"""Commands that start runs and look at them."""

from typing import Annotated

import typer
from typer import Argument, Option

from sayso.cli.parameters import (
    Conversation,
    Json,
    Reason,
    Requester,
    RunId,
    Timeout,
    Wait,
    json_option,
)

commands = typer.Typer()
command = commands.command(rich_help_panel="Ask")

_ACTIONS = '[{"name": "find_customer", "arguments": {"limit": 3}}]'


@command
def ask(
    intent: Annotated[list[str] | None, Argument(help="What you want, in plain words.")] = None,
    actions: Annotated[
        str | None, Option(metavar="JSON", help="A batch to run instead, with no model.")
    ] = None,
    conversation: Conversation = None,
    agent: Annotated[str | None, Option(help="The agent that should handle it.")] = None,
    requester: Requester = None,
    key: Annotated[str | None, Option(help="The same key always gives the same run.")] = None,
    wait: Wait = False,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Start a run, and return once it is parked or has ended."""
    from sayso.cli.session import Session
    from sayso_core.errors import Code, SaysoError
    from sayso_core.values import new_id

    said = " ".join(intent or ()).strip() or None
    if said is None and actions is None:
        raise SaysoError(Code.INVALID_REQUEST, 'Say what you want: sayso ask "show customer 5"')
    batch = json_option("--actions", actions, _ACTIONS)
    # A question can only be answered within a conversation. A key must repeat the whole request.
    conversation = conversation or (said and (key or new_id()))
    session = Session(as_json, requester, conversation)
    run = session.client.submit(
        said, actions=batch, conversation=conversation, agent=agent, requester=requester, key=key
    )
    session.conclude(run, timeout, until_ended=wait)


@command
def answer(
    run_id: RunId,
    words: Annotated[
        list[str], Argument(metavar="ANSWER", help="A choice's number, or the answer in words.")
    ],
    requester: Requester = None,
    wait: Wait = False,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Answer the question that a run ended with."""
    from sayso.cli.session import Session

    session = Session(as_json, requester)
    run = session.answer(session.get(run_id), " ".join(words))
    session.conclude(run, timeout, until_ended=wait)


@command
def more(
    run_id: RunId, requester: Requester = None, timeout: Timeout = None, as_json: Json = False
) -> None:
    """Fetch the next records of a search that left some out."""
    from sayso.cli.session import Session
    from sayso_core.errors import Code, SaysoError

    session = Session(as_json, requester)
    run = session.get(run_id)
    if not run.result or not run.result.rest:
        raise SaysoError(Code.CONFLICT, "The run left no records out, so there are no more.")
    agent = None if run.agent == run.requester else run.agent
    rest = session.client.submit(
        actions=run.result.rest, follows=run, agent=agent, requester=requester
    )
    session.conclude(rest, timeout)


@command
def show(
    run_id: RunId,
    requester: Requester = None,
    conversation: Conversation = None,
    wait: Wait = False,
    whole_rows: Annotated[
        bool, Option("--whole-rows", help="Also show every column of the rows to be updated.")
    ] = False,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Show a run, with its review or its outcome."""
    from sayso.cli.session import Session

    session = Session(as_json, requester, conversation)
    if wait:
        session.conclude(session.get(run_id), timeout, until_ended=True)
        return
    run = session.get(run_id)
    session.report(run)
    if whole_rows and not as_json:
        session.show_whole_rows(run)


@command
def cancel(
    run_id: RunId,
    reason: Reason = "No longer wanted.",
    requester: Requester = None,
    as_json: Json = False,
) -> None:
    """Stop a run. Once this succeeds, the run will not commit."""
    from sayso.cli.session import Session

    session = Session(as_json, requester)
    session.report(session.client.cancel(run_id, reason, requester=requester))


@command
def undo(
    run_id: RunId,
    reason: Reason = "Undo.",
    requester: Requester = None,
    wait: Wait = False,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Start a run that reverses an executed one. It gets its own review."""
    from sayso.cli.session import Session

    session = Session(as_json, requester)
    run = session.client.undo(run_id, reason, requester=requester)
    session.conclude(run, timeout, until_ended=wait)


@command
def retry(
    run_id: RunId,
    reason: Reason = "Retry.",
    requester: Requester = None,
    wait: Wait = False,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Start a run with the batch of one whose review expired."""
    from sayso.cli.session import Session

    session = Session(as_json, requester)
    run = session.client.retry(run_id, reason, requester=requester)
    session.conclude(run, timeout, until_ended=wait)
