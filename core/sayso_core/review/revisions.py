"""How a review differs from the run's earlier ones: who edited it, and which rows moved."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime

from pydantic import Field

from sayso_core import exact_json
from sayso_core.review.changes import Change
from sayso_core.values import JsonObject, Value

_Identity = tuple[str, int]


class EditedValues(Value):
    """What an edit changed in one action, by column or argument. A side may lack a name."""

    action: str
    before: JsonObject
    after: JsonObject


class Edit(Value):
    name: str
    at: datetime
    reason: str
    generation: int  # The edit opened the review with this number.
    values: tuple[EditedValues, ...] = ()


class RefusedEdit(Value):
    """An edit that could not be rehearsed or was denied, so that the review stands as it was."""

    name: str
    message: str


class Revision(Value):
    """A review's rows, set against those of the run's last review."""

    added: tuple[str, ...] = ()  # These are the ids of changes to rows that it did not have.
    earlier: dict[str, Change] = Field(default={})  # This is how each change that differs read.
    dropped: tuple[Change, ...] = ()
    left_out: tuple[str, ...] = ()  # The last approval left out these actions and changes.


def revise(
    old: Iterable[Change], new: Iterable[Change], left_out: Collection[str]
) -> Revision | None:
    """`left_out` holds ids of the old review. None means that there is nothing to tell."""
    before, after = _by_identity(old), _by_identity(new)
    pairs = [(before[row], change) for row, change in after.items() if row in before]
    old_ids = {change.id for change in before.values()}
    revision = Revision(
        added=tuple(change.id for row, change in after.items() if row not in before),
        earlier={now.id: was for was, now in pairs if _content(was) != _content(now)},
        dropped=tuple(change for row, change in before.items() if row not in after),
        left_out=(
            *(action for action in left_out if action not in old_ids),
            *(now.id for was, now in pairs if was.id in left_out),
        ),
    )
    return None if revision == Revision() else revision


def _by_identity(changes: Iterable[Change]) -> dict[_Identity, Change]:
    """Ids differ between reviews. New rows may share a generated key, so they are numbered."""
    seen: Counter[str] = Counter()
    found = {}
    for change in changes:
        row = exact_json.dumps([change.action, change.op, change.table, change.key])
        seen[row] += 1
        found[row, seen[row]] = change
    return found


def _content(change: Change) -> str:
    return exact_json.dumps([change.before, change.after, change.hidden])
