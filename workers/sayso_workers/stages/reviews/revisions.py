"""What a new review says about the run's last one."""

from collections.abc import Iterator, Sequence

from sayso_core.review import subsets
from sayso_core.review.changes import Change
from sayso_core.review.paths import ABSENT, is_same
from sayso_core.review.reviews import ReviewedAction
from sayso_core.review.revisions import Edit, EditedValues, Revision, revise
from sayso_core.state.records import Record
from sayso_core.values import JsonObject

_ASSIGNMENTS = ("set", "values")  # In a table action, these arguments map columns to values.


def revision_of(run: Record, changes: Sequence[Change]) -> Revision | None:
    if (last := run.review) is None or last.summary:
        return None
    if is_fresh_edit(run):
        left_out = last.revision.left_out if last.revision else ()
    else:
        left_out = subsets.left_out(last, run.work.decided.last_only)
    return revise(last.changes, changes, left_out)


def edits_of(run: Record, actions: Sequence[ReviewedAction]) -> tuple[Edit, ...]:
    """Return the run's edits.

    The latest gets its values here, where they are validated and redacted.
    """
    edits = run.work.decided.edits
    if not (run.review and is_fresh_edit(run)):
        return edits
    values = tuple(_edited_values(run.review.actions, actions))
    return (*edits[:-1], edits[-1].model_copy(update={"values": values}))


def is_fresh_edit(run: Record) -> bool:
    return run.before.work.decided.pending_edit is not None


def _edited_values(
    old: Sequence[ReviewedAction], new: Sequence[ReviewedAction]
) -> Iterator[EditedValues]:
    for was, now in zip(old, new, strict=True):
        before, after = _by_name(was), _by_name(now)
        if not is_same(_rest(was), _rest(now)):
            # A table action's conditions and adjustments read best as its summary.
            before["request"], after["request"] = was.summary, now.summary
        names = [
            n for n in before | after if not is_same(before.get(n, ABSENT), after.get(n, ABSENT))
        ]
        if names:
            yield EditedValues(
                action=now.id,
                before={name: before[name] for name in names if name in before},
                after={name: after[name] for name in names if name in after},
            )


def _by_name(action: ReviewedAction) -> JsonObject:
    if not action.divisible:
        return dict(action.arguments)
    given = (action.arguments.get(name) or {} for name in _ASSIGNMENTS)
    return {column: value for assignments in given for column, value in assignments.items()}


def _rest(action: ReviewedAction) -> JsonObject:
    arguments = action.arguments if action.divisible else {}
    return {name: value for name, value in arguments.items() if name not in _ASSIGNMENTS}
