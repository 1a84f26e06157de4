"""Approving part of a paged review.

A choice must stay short however many rows it covers. So it names whole actions, then whole groups,
then single changes, and "-c17" takes one change out of a group that it names.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from sayso_core.review.changes import change_id
from sayso_core.review.reviews import Review
from sayso_core.review.subsets import refusal
from sayso_core.review.summary import Group, group_id


class PagedChoice:
    def __init__(self, review: Review, groups: Sequence[int]) -> None:
        """`groups` has the number of each change's group, in the order of the changes."""
        assert review.summary
        self._actions = {action.id: action for action in review.actions}
        self._groups = {group.id: group for group in review.summary.groups}
        self._members: dict[str, list[str]] = defaultdict(list)
        for position, number in enumerate(groups, 1):
            self._members[group_id(number)].append(change_id(position, self._actions))

    def normalise(
        self, only: Collection[str] | None, without: Collection[str]
    ) -> tuple[str, ...] | None:
        """Spell a choice one way, so that equal choices agree. None is the whole batch."""
        wanted, unwanted = self._read(only, without)
        picked: list[str] = []
        for action in self._actions.values():
            kept = [(g, self._kept(g, wanted, unwanted)) for g in self._choosable(action.id)]
            whole = all(len(ids) == group.count for group, ids in kept)
            if whole and (kept or action.id in wanted - unwanted):
                picked.append(action.id)
            elif not action.divisible and any(ids for _, ids in kept):
                raise refusal(f"{action.name} cannot be split, so choose all its changes or none")
            else:
                picked += (token for group, ids in kept for token in self._spelled(group, ids))
        if not picked:
            raise refusal("nothing is left to approve, so reject the review instead")
        return None if picked == list(self._actions) else tuple(picked)

    def expand(self, only: Collection[str]) -> set[str]:
        """Return the ids of a choice's whole actions, and of the single changes that it picks."""
        wanted, unwanted = self._read(only, ())
        whole = wanted & self._actions.keys()
        parts = (group for group in self._choosable() if group.action not in whole)
        return whole.union(*(self._kept(group, wanted, unwanted) for group in parts))

    def left_out(self, only: Collection[str]) -> set[str]:
        """Return the ids of the changes that a choice drops, without those that they cause."""
        kept = self.expand(only)
        parts = (group for group in self._choosable() if group.action not in kept)
        return {id for group in parts for id in self._members[group.id] if id not in kept}

    def describe_left_out(self, only: Collection[str]) -> list[str]:
        dropped, tables = self.left_out(only), Counter[str]()
        for group in self._choosable():
            tables[group.table] += len(dropped.intersection(self._members[group.id]))
        rows = [f"{n:,} row{'s' * (n > 1)} of {table}" for table, n in tables.items() if n]
        others = (a for a in self._actions.values() if a.id not in only)
        return rows + [a.name.replace("_", " ") for a in others if not self._choosable(a.id)]

    def _choosable(self, action: str | None = None) -> list[Group]:
        groups = self._groups.values()
        return [g for g in groups if not g.follows and action in (None, g.action)]

    def _read(
        self, only: Collection[str] | None, without: Collection[str]
    ) -> tuple[set[str], set[str]]:
        given = set(self._actions if only is None else only)
        negated = {id for id in given - self._actions.keys() if id.startswith("-")}
        wanted, unwanted = given - negated, {*without, *(id[1:] for id in negated)}
        unknown = (wanted | unwanted) - self._actions.keys()
        for group in self._groups.values():
            named = unknown.intersection([group.id, *self._members[group.id]])
            if named and group.follows:
                raise refusal(f"{min(named)} only happens together with the change that causes it")
            unknown -= named
        if unknown:
            raise refusal(f"{min(unknown)!r} is not an action, group or change of this review")
        return wanted, unwanted

    def _kept(self, group: Group, wanted: set[str], unwanted: set[str]) -> list[str]:
        names = {group.action} | ({group.id} - self._actions.keys())
        if names & unwanted:
            return []
        is_named = bool(names & wanted)
        members = self._members[group.id]
        return [id for id in members if (is_named or id in wanted) and id not in unwanted]

    def _spelled(self, group: Group, kept: list[str]) -> Iterator[str]:
        if 2 * len(kept) <= group.count or group.id in self._actions:
            yield from kept
            return
        yield group.id
        inside = set(kept)
        yield from (f"-{id}" for id in self._members[group.id] if id not in inside)
