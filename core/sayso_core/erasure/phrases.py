"""Finding known values in text, as whole words and whatever their case or accents."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache

from sayso_core.erasure.patterns import one_of
from sayso_core.erasure.subject import ERASED
from sayso_core.search.words import UNSPACED, folded

_LETTER = rf"[^\W_{UNSPACED}]"
_WORD = re.compile(rf"[{UNSPACED}]|{_LETTER}+")
# An address keeps its @, or "gmail" alone would have every such record read and parsed.
_ASCII_RUN = re.compile(r"[A-Za-z0-9@]{3,}")
_OPENING = 48  # Summaries cut a long value short, so this much of its start is enough to match.
_CUT = re.compile(r"…|\.\.\.| \[cut short]|\Z")


class Phrases:
    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = {text for text in texts if _WORD.search(text)}
        # Phrases are looked up by how they open, so a thousand cost no more than one. A first word
        # leads to where it stands in each opening, and to that opening's length.
        self._openings: dict[str, set[tuple[int, int]]] = {}
        self._by_opening: dict[str, list[str]] = {}
        for phrase in {_comparable(each) for text in self._texts for each in _spellings(text)}:
            if first := _WORD.search(phrase):
                opening = phrase[:_OPENING]
                self._openings.setdefault(first[0], set()).add((first.start(), len(opening)))
                self._by_opening.setdefault(opening, []).append(phrase)

    def erased_from(self, text: str) -> str:
        return ERASED.join(map(self._erased_from, text.split(ERASED)))

    def pattern(self) -> str | None:
        """Return a regular expression, for any database, that matches all JSON with a phrase."""
        fragments: set[str] = set()
        for text in self._texts:
            # JSON escapes punctuation, and databases differ in how they fold other alphabets.
            opening = text[: _OPENING // 2] if _WORD.search(text[: _OPENING // 2]) else text
            words = _ASCII_RUN.findall(opening) or re.findall(r"[^\W_]+", opening)
            fragment = max(words, key=len)[:_OPENING]
            fragments |= {fragment.lower()} if fragment.isascii() else _casings(fragment)
        return f"(?i){one_of(fragments)}" if fragments else None

    def _erased_from(self, text: str) -> str:
        comparable, done = _comparable(text), 0
        kept: list[str] = []
        for word in _WORD.finditer(comparable):
            for start, phrase in self._opening_at(word) if word[0] in self._openings else ():
                if start >= done and (end := _end_of(phrase, comparable, start)):
                    kept += (text[done:start], ERASED)
                    done = end
                    break
        return "".join(kept) + text[done:]

    def _opening_at(self, word: re.Match[str]) -> list[tuple[int, str]]:
        """Return each phrase that opens at this word of a text, with its start, longest first."""
        found = [
            (start, phrase)
            for offset, length in self._openings[word[0]]
            if (start := word.start() - offset) >= 0
            for phrase in self._by_opening.get(word.string[start : start + length], ())
        ]
        return sorted(found, key=lambda each: -len(each[1]))


def _end_of(phrase: str, text: str, start: int) -> int | None:
    """The text has the phrase's opening at `start`. If it has the phrase, return its end."""
    if text.startswith(phrase, start):
        end = start + len(phrase)
        return None if re.fullmatch(f"{_LETTER}{{2}}", text[end - 1 : end + 1]) else end
    cut = _CUT.search(text, start + _OPENING, start + len(phrase))
    return cut.start() if cut and phrase.startswith(text[start : cut.start()]) else None


def _spellings(text: str) -> set[str]:
    """A summary quotes a value as JSON or as Python, and a request may leave out its zeros."""
    found = {text, json.dumps(text, ensure_ascii=False)[1:-1], repr(text)[1:-1]}
    if re.fullmatch(r"-?\d{3,}\.\d*0", text):
        found.add(text.rstrip("0").removesuffix("."))
    return found


def _casings(fragment: str) -> set[str]:
    return {fragment, fragment.lower(), fragment.upper(), fragment.title(), _comparable(fragment)}


def _comparable(text: str) -> str:
    """Fold each character into exactly one, so that positions are the same in both texts."""
    return text.lower() if text.isascii() else "".join(map(_folded_character, text))


@lru_cache(maxsize=4096)
def _folded_character(character: str) -> str:
    plain = folded(character)
    return plain if len(plain) == 1 else character.lower()[0]
