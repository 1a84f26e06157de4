"""Looking up what a token or a piece of text may be a copy of."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from sayso_changes.capture.entries import Entry
from sayso_changes.capture.tokens import normal, text_of, whole_token
from sayso_changes.comparison.marks import Origin

_NEAREST = 4  # Many rows can hold one number, and a copy is written close to its source.
_SHORTEST_TEXT, _MAX_TEXTS = 6, 200
_JSON_NULL = re.compile(r'"([^"]+)"\s*:\s*(null)\b')


def values_at(entry: Entry, name: str) -> list[Any]:
    """Return each value that a column had while the action ran."""
    return [image[name] for write in entry.writes for image in (write.old, write.new) if image]


def spellings(fact: str, facts: Mapping[str, str | None]) -> list[str]:
    if (value := facts.get(fact)) is None:
        return []
    is_address = fact in ("address", "server")
    return [f"{value}/{128 if ':' in value else 32}", value] if is_address else [value]


class Origins:
    """Add origins in the order of their entries, and then search."""

    def __init__(self) -> None:
        self._tokens: dict[str, list[tuple[int, Origin]]] = defaultdict(list)
        self._texts: dict[str, list[tuple[int, Origin]]] = defaultdict(list)
        self._nulls: dict[str, list[tuple[int, Origin]]] = defaultdict(list)
        self._pattern: re.Pattern[str] | None = None

    def add(self, place: int, origin: Origin, value: Any) -> None:
        if value is None:
            self._nulls[origin.name].append((place, origin))
        elif text := text_of(value):
            token = whole_token(text)
            found = self._tokens[normal(token)] if token else self._texts[text]
            if not found or found[-1][1] != origin:
                found.append((place, origin))

    def of_token(self, place: int, token: re.Match[str]) -> list[Origin]:
        return _nearest(self._tokens.get(normal(token), []), place) if self._tokens else []

    def of_null(self, place: int, name: str) -> list[Origin]:
        """A null tells nothing, so its copy is known only by having the same column name."""
        return _nearest(self._nulls.get(name, []), place)

    def texts_in(self, place: int, text: str) -> list[tuple[int, int, list[Origin]]]:
        """Return where the text repeats a value that is no token, such as an address or a slug."""
        found = list(self._values_in(place, text)) if self._texts else []
        for match in _JSON_NULL.finditer(text) if self._nulls and text not in self._texts else ():
            if origins := self.of_null(place, match[1]):
                found.append((*match.span(2), origins))
        return sorted(found, key=lambda each: each[0])

    def _values_in(self, place: int, text: str) -> Iterator[tuple[int, int, list[Origin]]]:
        if text in self._texts:
            yield 0, len(text), _nearest(self._texts[text], place)
            return
        if self._pattern is None:
            long = [each for each in self._texts if len(each) >= _SHORTEST_TEXT or ":" in each]
            choices = "|".join(map(re.escape, sorted(long[:_MAX_TEXTS], key=len, reverse=True)))
            self._pattern = re.compile(rf"(?<!\w)(?:{choices or '(?!)'})(?!\w)")
        for match in self._pattern.finditer(text):
            yield *match.span(), _nearest(self._texts[match[0]], place)


def _nearest(found: list[tuple[int, Origin]], place: int) -> list[Origin]:
    middle = bisect(found, place, key=lambda each: each[0])
    return [origin for _, origin in found[max(0, middle - _NEAREST) : middle + _NEAREST]]
