"""The notation that the grammar is written in.

`word` matches itself, `a | b` either, `[a]` a or nothing, `{a}` any number of a, `(a b)` groups,
`<name>` is another rule, `$name` or `$name:argument` calls a slot, and `'('` is a literal mark.
"""

import re
from collections.abc import Mapping
from functools import cache

from sayso_workers.providers.local import patterns
from sayso_workers.providers.local.patterns import Pattern, Slot
from sayso_workers.providers.local.reading import Cues

_PART = re.compile(r"'[^\w\s]+'|[][(){}|]|[^][(){}|\s]+")

_Item = str | Pattern


class Grammar:
    def __init__(
        self, rules: Mapping[str, str], slots: Mapping[str, Slot], openings: Mapping[str, Cues]
    ) -> None:
        """`openings` has the cues that slots begin with. A slot that reads no token has none."""
        self._rules = {name: _PART.findall(rule) for name, rule in rules.items()}
        self._slots, self._openings = slots, openings
        self._parts = [part for rule in self._rules.values() for part in rule]
        words = [_literal(part) for part in self._parts]
        self.words = frozenset(words).union(*filter(None, openings.values()))
        self.rule = cache(self._compile)

    def _compile(self, name: str) -> Pattern:
        rule = self._group([*self._rules[name], ""][::-1], "")
        return patterns.Remembered(rule) if self._parts.count(f"<{name}>") > 1 else rule

    def _group(self, parts: list[str], closer: str) -> Pattern:
        options: list[list[_Item]] = [[]]
        while (part := parts.pop()) != closer:
            if part == "|":
                options.append([])
            else:
                options[-1].append(self._item(part, parts))
        return _choice(options)

    def _item(self, part: str, parts: list[str]) -> _Item:
        if part == "(":
            return self._group(parts, ")")
        if part == "[":
            return patterns.Optional(self._group(parts, "]"))
        if part == "{":
            return patterns.Repeated(self._group(parts, "}"))
        if part[0] == "<":
            return self.rule(part[1:-1])
        if part[0] == "$":
            name, _, argument = part[1:].partition(":")
            opens = self._openings.get(part[1:], self._openings.get(name))
            return patterns.SlotCall(self._slots[name], argument, opens)
        return _literal(part)


def _literal(part: str) -> str:
    return part[1:-1] if part[0] == part[-1] == "'" else part


def _choice(options: list[list[_Item]]) -> Pattern:
    """Options that open with a word are found by it, and come first."""
    by_word: dict[str, list[Pattern | None]] = {}
    others: list[Pattern] = []
    for first, *rest in options:
        following = _choice([rest]) if rest else None
        if isinstance(first, str):
            by_word.setdefault(first, []).append(following)
        else:
            others.append(patterns.Pair(first, following) if following else first)
    if by_word:
        others.insert(0, patterns.Words(by_word))
    return patterns.Choice(others) if len(others) > 1 else others[0]
