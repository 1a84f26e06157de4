"""A review: what was asked and why, how it differs from the last one, its rows, and its quorum."""

from collections.abc import Iterable, Iterator

from rich.text import Text

from sayso.cli.views import changes
from sayso.cli.views.summary import group_lines, lock_line, moved_lines, notable_lines
from sayso.cli.views.terminal import counted, relative, text
from sayso_core.review import subsets
from sayso_core.review.changes import Change, Row
from sayso_core.review.reviews import Progress, Review, ReviewedAction
from sayso_core.review.revisions import Edit, Revision
from sayso_policies.quorum import describe

_UNREVISED = Revision()


def review_lines(review: Review, progress: Progress | None = None) -> Iterator[Text]:
    if review.explanation:
        yield Text()
        yield from (text(("Explanation: ", "dim"), line) for line in review.explanation.split("\n"))
    yield from edit_lines(review.edits)
    summary = review.summary
    if not (summary and summary.moved):
        yield from _revision_lines(review)
    if summary:
        yield from moved_lines(summary)
    for action in review.actions:
        yield Text()
        yield from _action_lines(review, action)
    if summary:
        yield from notable_lines(summary)
    yield Text()
    if review.changes or review.tallies:
        what = changes.totals(review.changes, review.tallies, summary)
        yield text((f"If approved: {what}.", "bold"))
    if summary and summary.locks:
        yield lock_line(summary.locks)
    if review.compute_digest() != review.digest:
        yield text(("This is not the whole review: its rows need the scope approve.", "yellow"))
    yield from _quorum_lines(review, progress)


def edit_lines(edits: Iterable[Edit]) -> Iterator[Text]:
    for edit in edits:
        yield Text()
        yield text((f"{edit.name} edited it {relative(edit.at)}", "bold"), f": {edit.reason}")
        for values in edit.values:
            yield from changes.values_diff(values.before, values.after)


def left_out_line(review: Review, only: tuple[str, ...] | None) -> str:
    return f"left out {', '.join(subsets.describe_left_out(review, only))}" if only else ""


def whole_row_lines(rows: Iterable[Row]) -> Iterator[Text]:
    for row in rows:
        yield Text()
        yield text((changes.mention(row), "bold"), (", as it is now", "dim"))
        yield from changes.value_lines(row.values)


def _follows_edit(review: Review) -> bool:
    """An edit's own lines already say how the values moved."""
    return bool(review.edits) and review.edits[-1].generation == review.generation


def _revision_lines(review: Review) -> Iterator[Text]:
    if review.differences and not _follows_edit(review):
        yield Text()
        yield text(("This review is new. Since the last one:", "bold yellow"))
        yield from (text(f"  {difference}") for difference in review.differences)
    if dropped := (review.revision or _UNREVISED).dropped:
        yield Text()
        yield text(("No longer part of it:", "bold yellow"))
        for change in dropped:
            yield from changes.one_change(change)


def _action_lines(review: Review, action: ReviewedAction) -> Iterator[Text]:
    # A summary that only repeats the call would say what the arguments say below.
    is_call = action.summary.startswith(f"{action.name}(")
    title = action.name.replace("_", " ").capitalize() if is_call else action.summary
    # An id is shown only where there is a choice to make with --only or --without.
    yield text((f"{action.id}  " if len(review.actions) > 1 else "", "dim"), (title, "bold"))
    if not (action.divisible or action.name == "undo"):  # Otherwise the diff says it all.
        yield from changes.value_lines(action.arguments)
    if action.reason:
        yield text(("    Policy: ", "dim"), action.reason)
    listed, groups = ((), review.summary.groups) if review.summary else (review.changes, ())
    own = [change for change in listed if change.action == action.id]
    own_groups = [group for group in groups if group.action == action.id]
    tallies = [tally for tally in review.tallies if tally.action == action.id]
    changed = [(change.table, change.key) for change in own]
    for row in review.rows:
        if row.action == action.id and (row.table, row.key) not in changed:
            yield text(("  given ", "dim"), changes.mention(row))
            yield from changes.value_lines(row.values)
    by_id = {change.id: change for change in own}
    can_choose = action.divisible and sum(not change.cause for change in own) > 1
    for change in own:
        cause = by_id.get(change.cause or "")
        yield from _revised_change(review, change, cause, with_id=can_choose and not change.cause)
    yield from group_lines(own_groups)
    yield from changes.change_lines((), tallies)
    for place in action.effects:
        if place < len(review.effects):  # A caller who may not see values gets none.
            effect = review.effects[place]
            yield text(("  after the commit ", "bold yellow"), effect.name.replace("_", " "))
            yield from changes.value_lines(effect.arguments)
    if not action.previewed:
        yield text(("    No preview: the rows that this changes are not known yet.", "bold yellow"))
    elif not (own or own_groups or tallies) and review.compute_digest() == review.digest:
        yield text(("    It changes no rows.", "dim"))


def _revised_change(
    review: Review, change: Change, cause: Change | None, *, with_id: bool
) -> Iterator[Text]:
    revision = review.revision or _UNREVISED
    earlier = None if _follows_edit(review) else revision.earlier.get(change.id)
    marks = {
        "new": change.id in revision.added,
        "changed": earlier is not None,
        "left out last time": change.id in revision.left_out,
    }
    said = ", ".join(mark for mark, applies in marks.items() if applies)
    yield from changes.one_change(change, cause, said and f"[{said}]", with_id=with_id)
    if earlier:
        yield text(("      In the last review:", "dim"))
        for line in changes.diff_lines(earlier):
            yield Text("  " + line.plain, "dim")


def _quorum_lines(review: Review, progress: Progress | None) -> Iterator[Text]:
    if progress and progress.needed > 1:
        yield text((f"It has {progress.given} of {progress.needed} approvals.", "bold"))
    standing = progress.requirements if progress and review.approvals else ()
    given = {(each.quorum, each.by): each.approvers for each in standing}
    for requirement in review.requirements:
        each = "each " * (requirement.quorum > 1)
        needs = (
            f"Needs {counted(requirement.quorum, 'approval')}, {each}from {describe(requirement)}."
        )
        names = given.get((requirement.quorum, requirement.by))
        yield text(needs, "" if names is None else f" So far: {', '.join(names) or 'nobody'}.")
    for approval in review.approvals:
        part = f", and {left_out_line(review, approval.only)}" if approval.only else ""
        ids = f" (--only {','.join(approval.only)})" if approval.only else ""
        yield text(
            (f"{approval.name} approved{part}", "green"), (ids, "dim"), f": {approval.reason}"
        )
    if progress and progress.split:
        yield text(("The approvers disagree. Approvals add up only for the same rows.", "yellow"))
    yield text(
        f"Expires {relative(review.expires_at)}",
        (f" ({review.expires_at.astimezone():%Y-%m-%d %H:%M:%S %Z})", "dim"),
        ".",
    )
