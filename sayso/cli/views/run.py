"""Runs, lists of runs and kill switches, for a person to read."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from sayso.cli.views.changes import change_lines, totals
from sayso.cli.views.review import edit_lines, left_out_line, review_lines
from sayso.cli.views.summary import group_lines
from sayso.cli.views.terminal import Piece, fits, hint, literal, relative, table, text
from sayso_core.oversight.control import Inventory
from sayso_core.review import subsets
from sayso_core.state.runs import Receipt, Result, Run, State
from sayso_core.text.names import readable

_COLOURS = {
    State.QUEUED: "blue",
    State.PARKED: "yellow",
    State.APPROVED: "blue",
    State.EXECUTED: "green",
    State.ANSWERED: "green",
    State.CANCELLED: "red",
    State.FAILED: "red",
}
_SETTLEMENTS = {"It left": "done", "Resend": "retry", "Drop it": "skip"}
_HEADLINE_LENGTH = 200
_OPENING_ACTION = re.compile(r"^\w+_\w+(?=: | would )")


def run_lines(run: Run) -> Iterator[RenderableType]:
    state = (f"{run.state}", f"bold {_COLOURS[run.state]}")
    if run.result and run.result.question and not run.successor:
        state = ("needs your answer", "bold yellow")
    yield text(f"Run {run.id} ", state)
    who = run.requester + (f", through {run.agent}," if run.agent else "")
    said = f": {run.intent}" if run.intent else ""
    yield text((f"{who} asked {relative(run.created_at)}", "dim"), said)
    if run.reason:
        yield text(("Their reason: ", "dim"), run.reason)
    yield from _link_lines(run)
    if run.state is State.PARKED and run.review:
        yield from review_lines(run.review, run.progress)
    elif run.review:
        yield from edit_lines(run.review.edits)
    if refused := run.refused_edit:
        yield text(
            (f"An edit by {refused.name} was refused: ", "yellow"), _in_words(refused.message)
        )
    if run.result:
        yield from _result_lines(run.result)
        yield from _left_out_lines(run)
    if run.error:
        yield Text()
        yield text((f"{run.error.code}: ", "bold red"), _in_words(run.error.message))
        yield text(("Nothing was changed.", "dim"))
    for effect in run.effects:
        colour = "bold yellow" if effect.state == "uncertain" else ""
        yield text(f"Effect {effect.id}, {effect.name}: ", (effect.state, colour))


def _in_words(message: str) -> str:
    """An error opens with its action's exact name, which is meant for a model or a program."""
    return _OPENING_ACTION.sub(lambda name: readable(name[0]), message)


def _link_lines(run: Run) -> Iterator[Text]:
    earlier = {"It undoes": run.undoes, "It retries": run.retries, "It follows": run.follows}
    for words, run_id in earlier.items():
        if run_id:
            yield text((f"{words} the run ", "dim"), (run_id, "cyan"))
    if run.follows and run.first and run.first.intent:
        yield text(("First asked: ", "dim"), run.first.intent)
    if later := run.successor:
        noun = {State.EXECUTED: "undo", State.ANSWERED: "answer"}.get(run.state, "retry")
        yield text((f"Its {noun} is {later.state}: ", "yellow"), (later.id, "cyan"))


def next_steps(run: Run, requester: str | None = None) -> Iterator[Text]:
    """`requester` is whom the caller speaks for, which each suggested command must repeat."""
    acting = ["--requester", requester] if requester else []
    talk = ["--conversation", run.conversation] if run.conversation else []
    if run.state is State.PARKED and run.review:
        answering = [run.id, *acting, *(talk if requester else [])]
        approval = ["approve", *answering, "--digest", run.review.compute_digest()]
        if run.review.summary:
            yield hint("Rows", "changes", run.id, "--search", "words")
        if same := subsets.carried_over(run.review):
            yield hint("Same", *approval, "--only", ",".join(same))
        yield hint("Approve", *approval)
        yield hint("Reject", "reject", *answering, "--reason", "say why")
    elif not run.ended:
        yield hint("Follow", "show", run.id, *acting, "--wait")
    elif run.result and run.result.question:
        example = "1" if run.result.choices else "your answer"
        yield hint("Answer", "answer", run.id, *acting, example)
    elif run.can_undo:
        yield hint("Undo", "undo", run.id, *acting)
    elif run.can_retry:
        yield hint("Retry", "retry", run.id, *acting)
    if run.result and run.result.rest:
        yield hint("More", "more", run.id, *acting)
    for effect in run.effects:
        if effect.state == "uncertain":
            for label, outcome in _SETTLEMENTS.items():
                yield hint(label, "settle", run.id, effect.id, outcome)


def runs_table(runs: Sequence[Run]) -> RenderableType:
    made = table(["Run", "State", "From", "Request"], [_row(run) for run in runs])
    made.columns[0].no_wrap = True
    return made


def inventory_lines(inventory: Inventory) -> Iterator[Text]:
    for halt in inventory.halts:
        what = f"The agent {halt.agent}" if halt.agent else "The tenant"
        yield text((f"{what} is halted", "bold red"), f" by {halt.by}: {halt.reason}")
    if not inventory.halts:
        yield text(("Nothing is halted.", "bold green"), " What was stopped stays stopped.")
    for source in inventory.sources:
        outcome = (f"not cleaned up. {source.error}", "red")
        yield text(f"  {source.name}: ", outcome if source.error else f"{source.count} stopped")


def _row(run: Run) -> list[Piece]:
    review, state = run.review, str(run.state)
    if run.state is State.PARKED and review:
        if run.progress and run.progress.needed > 1:
            state += f" {run.progress.given}/{run.progress.needed}"
        left = relative(review.expires_at)
        state += f", {left[3:]} left" if left.startswith("in ") else ", expired"
    summaries = "; ".join(action.summary for action in review.actions) if review else ""
    headline = run.intent or summaries or "(a batch of actions)"
    if review and review.edits:
        headline = f"{summaries} (edited)"
    if len(headline) > _HEADLINE_LENGTH:
        headline = f"{headline[:_HEADLINE_LENGTH]}..."
    return [(run.id, "cyan"), (state, _COLOURS[run.state]), run.requester, headline]


def _result_lines(result: Result) -> Iterator[RenderableType]:
    if result.receipt:
        yield from _receipt_lines(result.receipt)
    if result.refusal:
        yield Text()
        yield text((f"Turned down ({result.refusal.code}): ", "yellow"), result.refusal.message)
    if result.records is not None:
        yield Text()
        yield from _record_lines(result.records)
        yield text((f"{result.out_of(len(result.records))}.", "yellow" if result.more else "dim"))
        if result.shortened:
            yield text((f"Long values of {', '.join(result.shortened)} are shortened.", "yellow"))
    for words, style in ((result.text, ""), (result.question, "bold")):
        if words:
            yield Text()
            yield from (text((line, style)) for line in words.split("\n"))
    for number, choice in enumerate(result.choices, 1):
        yield text((f"  {number}  ", "cyan"), choice.label, (f"  {choice.detail}".rstrip(), "dim"))
    for command in result.commands or ():
        yield text(("For the calling app: ", "dim"), f"{command.name} {literal(command.arguments)}")
    if result.answer is not None:
        yield text(literal(result.answer))


def _left_out_lines(run: Run) -> Iterator[Text]:
    if run.review and run.result and (receipt := run.result.receipt):
        counted_votes = (each for each in run.review.approvals if each.name in receipt.approvers)
        if (approval := next(counted_votes, None)) and approval.only:
            yield text((f"The approval {left_out_line(run.review, approval.only)}.", "yellow"))


def _receipt_lines(receipt: Receipt) -> Iterator[Text]:
    yield Text()
    if receipt.summary:
        yield from group_lines(receipt.summary.groups)
    yield from change_lines(() if receipt.summary else receipt.changes, receipt.tallies)
    how = (
        f"approved by {', '.join(receipt.approvers)}" if receipt.approvers else "allowed by policy"
    )
    what = totals(receipt.changes, receipt.tallies, receipt.summary)
    if what:
        yield Text()
    yield text((f"Committed, as {how}", "bold green"), f": {what}." if what else ".")


def _record_lines(records: list[Any]) -> Iterator[RenderableType]:
    """Yield a table if it fits the terminal, and otherwise one record under another."""
    rows = [record if isinstance(record, dict) else {"value": record} for record in records]
    names = [*dict.fromkeys(name for row in rows for name in row)]
    made = table(names, [[_cell(row.get(name)) for name in names] for row in rows])
    if rows and fits(made):
        yield made
    else:
        width = max(map(len, names), default=0)
        for row in rows:
            yield from (text((f"{n:<{width}}  ", "dim"), _cell(v)) for n, v in row.items())
            yield Text()


def _cell(value: Any) -> Piece:
    if value is None:
        return "null", "dim"
    return value if isinstance(value, str) else literal(value)
