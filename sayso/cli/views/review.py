"""A review as a diff. No value is shortened, since what is shown is what gets approved."""

from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from sayso.cli.views.terminal import counted, literal, relative, text
from sayso_core.review.changes import GENERATED, Change, Tally
from sayso_core.review.reviews import Review, ReviewedAction
from sayso_core.values import JsonObject
from sayso_policies.quorum import describe

_COLOURS = {"create": "green", "update": "yellow", "delete": "red"}
_SOURCES = {
    "cascade": "by a foreign key's cascade",
    "unexposed": "in a table that is not exposed",
    "trigger or raw SQL": "by a trigger or raw SQL",
}


def review_lines(review: Review) -> Iterator[Text]:
    if review.explanation:
        yield Text()
        yield from (text(("Explanation: ", "dim"), line) for line in review.explanation.split("\n"))
    if review.differences:
        yield Text()
        yield text(("This review is new. Since the last one:", "bold yellow"))
        yield from (text(f"  {difference}") for difference in review.differences)
    for action in review.actions:
        yield Text()
        yield from _action_lines(review, action)
    yield Text()
    if review.changes or review.tallies:
        yield text((f"If approved: {totals(review.changes, review.tallies)}.", "bold"))
    if review.compute_digest() != review.digest:
        yield text(("This is not the whole review: its rows need the scope approve.", "yellow"))
    yield from _quorum_lines(review)


def change_lines(changes: Iterable[Change], tallies: Iterable[Tally]) -> Iterator[Text]:
    for change in changes:
        yield text(
            (f"  {change.id}  ", "dim"),
            (f"{change.op} ", f"bold {_COLOURS[change.op]}"),
            _mention(change.table, change.key, change.label),
            (f"  (follows from {change.cause})" if change.cause else "", "dim"),
        )
        yield from _diff(change)
    for tally in tallies:
        yield text(
            (f"  also {tally.op} ", f"bold {_COLOURS[tally.op]}"),
            f"{counted(tally.count, 'row')} of {tally.table}, {_SOURCES[tally.source]}",
        )


def totals(changes: Sequence[Change], tallies: Sequence[Tally]) -> str:
    counts = dict.fromkeys(_COLOURS, 0)
    for change in changes:
        counts[change.op] += 1
    for tally in tallies:
        counts[tally.op] += tally.count
    return ", ".join(f"{counted(count, 'row')} {op}d" for op, count in counts.items() if count)


def _action_lines(review: Review, action: ReviewedAction) -> Iterator[Text]:
    # A summary that only repeats the call would say what the arguments say below.
    title = action.name if action.summary.startswith(f"{action.name}(") else action.summary
    yield text((f"{action.id}  ", "dim"), (title, "bold"))
    if not action.divisible and action.arguments:  # a table action's diff says it all
        named = "Arguments" if title == action.name else f"Arguments of {action.name}"
        yield text((f"    {named}: ", "dim"), literal(action.arguments))
    if action.reason:
        yield text(("    Policy: ", "dim"), action.reason)
    changes = [change for change in review.changes if change.action == action.id]
    tallies = [tally for tally in review.tallies if tally.action == action.id]
    changed = [(change.table, change.key) for change in changes]
    for row in review.rows:
        if row.action == action.id and (row.table, row.key) not in changed:
            yield text(("  given ", "dim"), _mention(row.table, row.key, row.label))
            width = max(map(len, row.values), default=0)
            for name, value in row.values.items():
                yield text((f"        {name:<{width}}  {literal(value)}", "dim"))
    yield from change_lines(changes, tallies)
    if not action.previewed:
        yield text(("    No preview: the rows that this changes are not known yet.", "bold yellow"))
    elif not changes and not tallies and review.compute_digest() == review.digest:
        yield text(("    It changes no rows.", "dim"))


def _mention(table: str, key: JsonObject, label: str) -> str:
    known = ", ".join(f"{name} {literal(v)}" for name, v in key.items() if v != GENERATED)
    return table + (f" ({known})" if known else "") + (f"  {label}" if label else "")


def _diff(change: Change) -> Iterator[Text]:
    before, after = change.before or {}, change.after or {}
    names = [*dict.fromkeys([*before, *after])]
    width = max(map(len, [*names, *change.hidden]), default=0)
    for name in names:
        if name in before:
            yield text((f"      - {name:<{width}}  {literal(before[name])}", "red"))
        if name in after:
            generated = name in change.generated and after[name] == GENERATED
            value = "(generated at commit)" if generated else literal(after[name])
            yield text((f"      + {name:<{width}}  {value}", "green"))
    for name in change.hidden:
        yield text((f"      ~ {name:<{width}}  (hidden, and changes too)", "yellow"))


def _quorum_lines(review: Review) -> Iterator[Text]:
    for requirement in review.requirements:
        each = "each " * (requirement.quorum > 1)
        yield text(
            f"Needs {counted(requirement.quorum, 'approval')}, {each}from {describe(requirement)}."
        )
    for approval in review.approvals:
        part = f" only {', '.join(approval.only)}" if approval.only else ""
        yield text((f"{approval.name} approved{part}", "green"), f": {approval.reason}")
    yield text(
        f"Expires {relative(review.expires_at)}",
        (f" ({review.expires_at.astimezone():%Y-%m-%d %H:%M:%S %Z})", "dim"),
        ".",
    )
