"""The patterns that a grammar is made of, and how each one matches.

A pattern takes every reading so far to every way of going on, so no choice is made early. Most of
its parts cannot begin at a given token. So for each set of cues that it meets, it works out once
a plan that leaves those parts out.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from sayso_workers.providers.local.reading import Cues, Draft, Reading

Matcher = Callable[[Reading, list[Draft]], list[Draft]]
Slot = Callable[[Reading, Draft, str], Iterable[Draft]]


class Plan(NamedTuple):
    match: Matcher
    silent: bool = False  # It reads no token and raises no doubt.


_SKIP = Plan(lambda _, drafts: drafts, silent=True)


class Pattern(ABC):
    def __init__(self, cues: Iterable[str], *, may_be_silent: bool) -> None:
        self.cues = frozenset(cues)  # No other cue bears on how it begins.
        self.may_be_silent = may_be_silent
        self.plan = lru_cache(maxsize=256)(self._shared_plan)

    def _shared_plan(self, ahead: Cues) -> Plan | None:
        return self._plan(ahead) if ahead <= self.cues else self.plan(ahead & self.cues)

    @abstractmethod
    def _plan(self, ahead: Cues) -> Plan | None:
        """Return how to match before a token with these of its own cues, or None if it cannot."""

    def match(self, reading: Reading, drafts: list[Draft]) -> list[Draft]:
        ahead: Cues = frozenset()
        possible = []
        for draft in drafts:
            if self.plan(cues := reading.cues[draft.at]):
                ahead |= cues
                possible.append(draft)
        plan = self.plan(ahead) if possible else None
        return plan.match(reading, possible) if plan else []


class Words(Pattern):
    def __init__(self, by_word: Mapping[str, Sequence[Pattern | None]]) -> None:
        """Each word comes with what follows it, in each option that it opens."""
        super().__init__(by_word, may_be_silent=False)
        self._by_word = by_word

    def _plan(self, ahead: Cues) -> Plan | None:
        return Plan(self._read) if ahead else None

    def _read(self, reading: Reading, drafts: list[Draft]) -> list[Draft]:
        found: list[Draft] = []
        for draft in drafts:
            if rests := self._by_word.get(reading.text.word(draft.at)):
                past = [Draft(draft.at + 1, *draft[1:])]
                reading.accept(past[0])
                for rest in rests:
                    if rest is None:
                        found += past
                    elif plan := rest.plan(reading.cues[draft.at + 1]):
                        found += plan.match(reading, past)
        return found


class SlotCall(Pattern):
    def __init__(self, slot: Slot, argument: str, opens: Cues | None) -> None:
        """`opens` is empty if the slot is silent, and None if it may begin at any token."""
        super().__init__(opens or (), may_be_silent=opens is not None and not opens)
        self._slot, self._argument = slot, argument

    def _plan(self, ahead: Cues) -> Plan | None:
        return Plan(self._call, self.may_be_silent) if ahead or not self.cues else None

    def _call(self, reading: Reading, drafts: list[Draft]) -> list[Draft]:
        reading.spend(3 * len(drafts))
        found = []
        for draft in drafts:
            for after in self._slot(reading, draft, self._argument):
                reading.accept(after)
                found.append(after)
        return found


class Choice(Pattern):
    def __init__(self, options: Sequence[Pattern]) -> None:
        cues = (cue for option in options for cue in option.cues)
        super().__init__(cues, may_be_silent=any(option.may_be_silent for option in options))
        self._options = options

    def _plan(self, ahead: Cues) -> Plan | None:
        plans = [plan for option in self._options if (plan := option.plan(ahead))]
        if len(plans) < 2:
            return plans[0] if plans else None

        def match(reading: Reading, drafts: list[Draft]) -> list[Draft]:
            found: list[Draft] = []
            for plan in plans:
                found += plan.match(reading, drafts)
            return found

        return Plan(match, all(plan.silent for plan in plans))


class Optional(Pattern):
    def __init__(self, inner: Pattern) -> None:
        super().__init__(inner.cues, may_be_silent=True)
        self.inner = inner

    def _plan(self, ahead: Cues) -> Plan | None:
        if (plan := self.inner.plan(ahead)) is None:
            return _SKIP
        return Plan(lambda reading, drafts: drafts + plan.match(reading, drafts), plan.silent)


class Repeated(Pattern):
    def __init__(self, inner: Pattern) -> None:
        super().__init__(inner.cues, may_be_silent=True)
        self._inner = inner

    def _plan(self, ahead: Cues) -> Plan | None:
        return Plan(self._repeat) if self._inner.plan(ahead) else _SKIP

    def _repeat(self, reading: Reading, drafts: list[Draft]) -> list[Draft]:
        found = list(drafts)
        while drafts := distinct(self._inner.match(reading, drafts)):
            # A draft takes longer to copy and compare with each condition that it gains.
            reading.spend(len(drafts) * (len(drafts[0].where) // 4))
            found += drafts
        return found


class Pair(Pattern):
    """One pattern and then another. A longer sequence is a pair that ends in a pair."""

    def __init__(self, first: Pattern, rest: Pattern) -> None:
        cues = first.cues | rest.cues if first.may_be_silent else first.cues
        super().__init__(cues, may_be_silent=first.may_be_silent and rest.may_be_silent)
        self._first, self._rest = first, rest

    def _plan(self, ahead: Cues) -> Plan | None:
        first, rest = self._first.plan(ahead), self._rest
        if first is None or first is _SKIP:
            return first and rest.plan(ahead)
        if first.silent:
            return _in_turn(first, rest.plan(ahead))
        if isinstance(self._first, Optional) and rest.plan(ahead) is None:
            first = self._first.inner.plan(ahead)  # Leaving it out would lead nowhere.
            assert first
        begin = first.match

        def match(reading: Reading, drafts: list[Draft]) -> list[Draft]:
            if len(drafts := begin(reading, drafts)) != 1:
                return drafts and rest.match(reading, drafts)
            plan = rest.plan(reading.cues[drafts[0].at])
            return plan.match(reading, drafts) if plan else []

        return Plan(match)


def _in_turn(silent: Plan, rest: Plan | None) -> Plan | None:
    if rest is None:
        return None

    def match(reading: Reading, drafts: list[Draft]) -> list[Draft]:
        return rest.match(reading, silent.match(reading, drafts))

    return Plan(match, rest.silent)


class Remembered(Pattern):
    """Many options of a choice begin with the same rule, and hand it the same drafts."""

    def __init__(self, rule: Pattern) -> None:
        super().__init__(rule.cues, may_be_silent=rule.may_be_silent)
        self._rule = rule

    def _plan(self, ahead: Cues) -> Plan | None:
        plan = self._rule.plan(ahead)
        if plan is None or plan.silent:
            return plan

        def match(reading: Reading, drafts: list[Draft]) -> list[Draft]:
            last = reading.matched.get(self)
            if last is None or last[0] != drafts:
                last = reading.matched[self] = drafts, plan.match(reading, drafts)
            return last[1]

        return Plan(match)


def distinct(drafts: list[Draft]) -> list[Draft]:
    """Two routes to one reading would otherwise double the work at each repeat."""
    return list(dict.fromkeys(drafts)) if len(drafts) > 1 else drafts
