"""The notation that the grammar is written in, and its matcher.

`word` matches itself, `a | b` either, `[a]` a or nothing, `{a}` any number of a, `(a b)` groups,
`<name>` is another rule, `$name` or `$name:argument` calls a slot, and `'('` is a literal mark.
A pattern takes every reading so far to every way of going on, so no choice is made early.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache

from sayso_workers.providers.local.reading import Draft, Reading

Matcher = Callable[[Reading, list[Draft]], list[Draft]]
Slot = Callable[[Reading, Draft, str], Iterable[Draft]]

_PART = re.compile(r"'[^\w\s]+'|[][(){}|]|[^][(){}|\s]+")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Grammar:
    def __init__(self, rules: Mapping[str, str], slots: Mapping[str, Slot]) -> None:
        self._rules = rules
        self._slots = slots
        self.rule = cache(self._compile)

    def _compile(self, name: str) -> Matcher:
        return self._choice([*_PART.findall(self._rules[name]), ""][::-1], "")

    def _choice(self, parts: list[str], closer: str) -> Matcher:
        options: list[list[str | Matcher]] = [[]]
        while (part := parts.pop()) != closer:
            if part == "|":
                options.append([])
            else:
                options[-1].append(self._item(part, parts))
        return _choice(options)

    def _item(self, part: str, parts: list[str]) -> str | Matcher:
        if part in _CLOSERS:
            inner = self._choice(parts, _CLOSERS[part])
            return {"(": inner, "[": _optional(inner), "{": _repeated(inner)}[part]
        if part[0] == "<":
            return self.rule(part[1:-1])
        if part[0] == "$":
            name, _, argument = part[1:].partition(":")
            return _slot(self._slots[name], argument)
        return part[1:-1] if part[0] == part[-1] == "'" else part


def _choice(options: list[list[str | Matcher]]) -> Matcher:
    """Options that open with a word are found by that word, not tried in turn."""
    by_word: dict[str, list[list[Matcher]]] = {}
    others: list[list[Matcher]] = []
    for option in options:
        steps = [_choice([[item]]) if isinstance(item, str) else item for item in option[1:]]
        if isinstance(first := option[0], str):
            by_word.setdefault(first, []).append(steps)
        else:
            others.append([first, *steps])

    def match(reading: Reading, drafts: list[Draft]) -> list[Draft]:
        found: list[Draft] = []
        reading.spend(len(drafts))
        for draft in drafts if by_word else ():
            for steps in by_word.get(reading.text.word(draft.at), ()):
                reading.advance(draft.at + 1, draft.table)
                found += _sequence(reading, steps, [draft._replace(at=draft.at + 1)])
        for steps in others:
            found += _sequence(reading, steps, drafts)
        return found

    return match


def _sequence(reading: Reading, steps: list[Matcher], drafts: list[Draft]) -> list[Draft]:
    for step in steps:
        if not (drafts := step(reading, drafts)):
            break
    return drafts


def _optional(inner: Matcher) -> Matcher:
    return lambda reading, drafts: drafts + inner(reading, drafts)


def _repeated(inner: Matcher) -> Matcher:
    def match(reading: Reading, drafts: list[Draft]) -> list[Draft]:
        found = list(drafts)
        while drafts := _distinct(inner(reading, drafts)):
            found += drafts
        return found

    return match


def _distinct(drafts: list[Draft]) -> list[Draft]:
    """Two routes to one reading would otherwise double the work at each repeat."""
    return list(dict.fromkeys(drafts)) if len(drafts) > 1 else drafts


def _slot(slot: Slot, argument: str) -> Matcher:
    def match(reading: Reading, drafts: list[Draft]) -> list[Draft]:
        found = [after for draft in drafts for after in slot(reading, draft, argument)]
        reading.spend(len(drafts) + len(found))
        for draft in found:
            reading.advance(draft.at, draft.table)
        return found

    return match
