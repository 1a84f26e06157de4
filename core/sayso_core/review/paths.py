"""Where two JSON documents differ."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sayso_core import exact_json

ABSENT: Any = object()  # This stands for the side that lacks a path.


class ChangedPath(NamedTuple):
    path: tuple[str | int, ...]
    before: Any
    after: Any


def changed_paths(
    before: Any, after: Any, path: tuple[str | int, ...] = ()
) -> Iterator[ChangedPath]:
    if isinstance(before, list) and isinstance(after, list):
        # Leaving out a shared ending keeps one inserted item from shifting all later ones.
        shared = 0
        while shared < min(len(before), len(after)) and is_same(before[~shared], after[~shared]):
            shared += 1
        before, after = (dict(enumerate(side[: len(side) - shared])) for side in (before, after))
    elif not (isinstance(before, dict) and isinstance(after, dict)):
        if not is_same(before, after):
            yield ChangedPath(path, before, after)
        return
    for name in before | after:
        yield from changed_paths(before.get(name, ABSENT), after.get(name, ABSENT), (*path, name))


def is_same(one: Any, other: Any) -> bool:
    """Python's `==` would take 1, 1.0 and true for one value."""
    if one is ABSENT or other is ABSENT:
        return one is other
    return exact_json.dumps(one) == exact_json.dumps(other)
