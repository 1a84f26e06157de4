"""A row's history, pages of results and erasures, for the terminal."""

import sys
from collections.abc import Iterator

from rich.text import Text

from sayso.cli.views.terminal import counted, hint, literal, text
from sayso_core.erasure.requests import Erasure
from sayso_core.oversight.audit import LoggedEntry
from sayso_core.review.changes import Change
from sayso_core.review.row_keys import shown_key


def page_end(
    noun: str, shown: int, total: int | None, cursor: str | None, more_than: int | None = None
) -> Iterator[Text]:
    """Say how much of the list was shown, and how to get the rest."""
    if not shown:
        yield text(f"No {noun} matches.")
    elif total is not None:
        yield Text()
        yield text(f"{shown:,} of " * (shown < total) + counted(total, noun))
    elif more_than:
        yield Text()
        yield text(f"{shown:,} of more than {counted(more_than, noun)}")
    if cursor:
        yield hint("More", *_without_after(sys.argv[1:]), "--after", cursor)


def changed_values(change: Change, *, with_id: bool = False) -> Iterator[Text]:
    label = f" ({change.label})" if change.label else ""
    row = (f"{change.table} {shown_key(change.key)}", "bold")
    yield text((f"  {change.id}" * with_id, "dim"), f"  {change.op} ", row, label)
    for column in {**(change.before or {}), **(change.after or {})}:
        sides = [side.get(column) for side in (change.before, change.after) if side is not None]
        yield text(f"    {column}: ", " -> ".join(map(literal, sides)))
    for column in change.hidden:
        yield text(f"    {column}: ", ("hidden, and changes too", "dim"))


def history_lines(entry: LoggedEntry) -> Iterator[Text]:
    detail, when = entry.detail, (f"{entry.at:%Y-%m-%d %H:%M:%S} UTC  ", "bold")
    if entry.kind == "erased":
        yield text(when, f"{entry.actor} erased its values: {detail['reason']}")
        return
    approvers = ", ".join(detail["receipt"].get("approvers", ()))
    decided = f"{approvers} approved" if approvers else "policy allowed it"
    asked = f"{detail.get('requester', 'someone')} asked, {decided}  "
    yield text(when, asked, (str(entry.run_id), "cyan"))
    for name, heading in (("intent", "Request"), ("reason", "Reason")):
        if detail.get(name):
            yield text((f"  {heading}: ", "dim"), detail[name])
    for change in detail["receipt"]["changes"]:
        yield from changed_values(Change.model_validate(change))


def erasure_lines(erasure: Erasure) -> Iterator[Text]:
    if not (erasure.runs or erasure.entries):
        yield text(f"No run holds a value of this row of {erasure.table}. Check the key.")
        return
    rows = ", ".join(f"{counted(count, 'row')} of {table}" for table, count in erasure.rows.items())
    entries = f"{erasure.entries:,} audit {'entry' if erasure.entries == 1 else 'entries'}"
    done = "This would erase" if erasure.dry_run else "Erased"
    yield text(f"{done} the values of {rows} from {counted(erasure.runs, 'run')} and {entries}.")
    for run_id in erasure.cancelled:
        verb = "would be" if erasure.dry_run else "was"
        yield text("  The open run ", (run_id, "cyan"), f" {verb} cancelled.")


def _without_after(words: list[str]) -> list[str]:
    return [
        word
        for previous, word in zip(["", *words], words, strict=False)
        if "--after" not in (previous, word.partition("=")[0])
    ]
