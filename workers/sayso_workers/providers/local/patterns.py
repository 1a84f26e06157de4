"""The notation that the grammar is written in, and its matcher.

`word` matches itself, `a | b` either, `[a]` a or nothing, `{a}` any number of a, `(a b)` groups,
`<name>` is another rule, `$name` or `$name:argument` calls a slot, and `'('` is a literal mark.
A pattern takes every reading so far to every way of going on, so no choice is made early.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import NamedTuple

from sayso_workers.providers.local.reading import Draft, Reading

Matcher = Callable[[Reading, list[Draft]], list[Draft]]
Slot = Callable[[Reading, Draft, str], Iterable[Draft]]

_PART = re.compile(r"'[^\w\s]+'|[][(){}|]|[^][(){}|\s]+")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Pattern(NamedTuple):
    match: Matcher
    # A match begins with one of these words. It is None if a slot decides that.
    opens: frozenset[str] | None = None
    optional: bool = False


class Grammar:
    def __init__(self, rules: Mapping[str, str], slots: Mapping[str, Slot]) -> None:
        self._rules = rules
        self._slots = slots
        self.rule = cache(self._compile)

    def _compile(self, name: str) -> Pattern:
        rule = self._choice([*_PART.findall(self._rules[name]), ""][::-1], "")
        return rule._replace(match=_remembered(name, rule.match))

    def _choice(self, parts: list[str], closer: str) -> Pattern:
        options: list[list[str | Pattern]] = [[]]
        while (part := parts.pop()) != closer:
            if part == "|":
                options.append([])
            else:
                options[-1].append(self._item(part, parts))
        return _choice(options)

    def _item(self, part: str, parts: list[str]) -> str | Pattern:
        if part in _CLOSERS:
            inner = self._choice(parts, _CLOSERS[part])
            if part == "(":
                return inner
            match = (_optional if part == "[" else _repeated)(inner.match)
            return Pattern(match, inner.opens, optional=True)
        if part[0] == "<":
            return self.rule(part[1:-1])
        if part[0] == "$":
            name, _, argument = part[1:].partition(":")
            return Pattern(_slot(self._slots[name], argument))
        return part[1:-1] if part[0] == part[-1] == "'" else part


def _choice(options: list[list[str | Pattern]]) -> Pattern:
    """Options that open with a word are found by it. Others are tried only where they can begin."""
    by_word: dict[str, list[list[Pattern]]] = {}
    others: list[tuple[frozenset[str] | None, list[Pattern]]] = []
    for first, *rest in options:
        steps = [_choice([[item]]) if isinstance(item, str) else item for item in rest]
        if isinstance(first, str):
            by_word.setdefault(first, []).append(steps)
        else:
            others.append((_opening([first, *steps]), [first, *steps]))
    if len(options) == len(others) == 1:
        opens, steps = others[0]
        return Pattern(partial(_sequence, steps), opens)

    def match(reading: Reading, drafts: list[Draft]) -> list[Draft]:
        found: list[Draft] = []
        reading.spend(len(drafts))
        words = _next_words(reading, drafts)
        for word, draft in zip(words, drafts, strict=True) if by_word else ():
            if word in by_word:
                reading.advance(draft.at + 1, draft.table)
                past = [draft._replace(at=draft.at + 1)]
                for steps in by_word[word]:
                    found += _sequence(steps, reading, past)
        for opens, steps in others:
            if opens is None or not opens.isdisjoint(words):
                found += _sequence(steps, reading, drafts)
        return found

    known = [opens for opens, _ in others if opens is not None]
    return Pattern(match, frozenset(by_word).union(*known) if len(known) == len(others) else None)


def _next_words(reading: Reading, drafts: list[Draft]) -> list[str]:
    if len(drafts) == 1:
        return [reading.text.word(drafts[0].at)]
    return [reading.text.word(draft.at) for draft in drafts]


def _opening(sequence: list[Pattern]) -> frozenset[str] | None:
    words: frozenset[str] = frozenset()
    for pattern in sequence:
        if pattern.opens is None:
            break
        words |= pattern.opens
        if not pattern.optional:
            return words
    return None


def _remembered(name: str, rule: Matcher) -> Matcher:
    """Many options of a choice begin with the same rule, and hand it the same list."""

    def match(reading: Reading, drafts: list[Draft]) -> list[Draft]:
        last = reading.matched.get(name)
        if last is None or last[0] is not drafts:
            last = reading.matched[name] = drafts, rule(reading, drafts)
        return last[1]

    return match


def _sequence(steps: list[Pattern], reading: Reading, drafts: list[Draft]) -> list[Draft]:
    words = None
    for match, opens, optional in steps:
        if opens is not None and opens.isdisjoint(words := words or _next_words(reading, drafts)):
            if optional:
                continue
            return []
        if not (drafts := match(reading, drafts)):
            break
        words = None
    return drafts


def _optional(inner: Matcher) -> Matcher:
    return lambda reading, drafts: drafts + inner(reading, drafts)


def _repeated(inner: Matcher) -> Matcher:
    def match(reading: Reading, drafts: list[Draft]) -> list[Draft]:
        found = list(drafts)
        while drafts := distinct(inner(reading, drafts)):
            found += drafts
        return found

    return match


def distinct(drafts: list[Draft]) -> list[Draft]:
    """Two routes to one reading would otherwise double the work at each repeat."""
    return list(dict.fromkeys(drafts)) if len(drafts) > 1 else drafts


def _slot(slot: Slot, argument: str) -> Matcher:
    def match(reading: Reading, drafts: list[Draft]) -> list[Draft]:
        found: list[Draft] = []
        for draft in drafts:
            found += slot(reading, draft, argument)
        reading.spend(len(drafts) + len(found))
        for draft in found:
            reading.advance(draft.at, draft.table)
        return found

    return match
