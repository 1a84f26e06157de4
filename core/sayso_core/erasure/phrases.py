"""Finding known values in text, as whole words and whatever their case or accents."""

import re
from collections.abc import Iterable
from functools import lru_cache

from sayso_core.erasure.subject import ERASED
from sayso_core.search.words import UNSPACED, folded

_LETTER = rf"[^\W_{UNSPACED}]"
_WORD = re.compile(rf"[{UNSPACED}]|{_LETTER}+")
_ASCII_RUN = re.compile(r"[A-Za-z0-9]{3,}")


class Phrases:
    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = {text for text in texts if _WORD.search(text)}
        # Phrases are looked up by their first word, so a thousand cost no more than one.
        self._by_first_word: dict[str, list[tuple[int, str]]] = {}
        for phrase in sorted({_comparable(text) for text in self._texts}, key=len, reverse=True):
            if first := _WORD.search(phrase):
                self._by_first_word.setdefault(first[0], []).append((first.start(), phrase))

    def erased_from(self, text: str) -> str:
        return ERASED.join(map(self._erased_from, text.split(ERASED)))

    def pattern(self) -> str | None:
        """Return a regular expression, for any database, that matches all JSON with a phrase."""
        fragments: set[str] = set()
        for text in self._texts:
            # JSON escapes punctuation, and databases differ in how they fold other alphabets.
            fragment = max(_ASCII_RUN.findall(text) or re.findall(r"[^\W_]+", text), key=len)
            fragments |= {fragment.lower()} if fragment.isascii() else _casings(fragment)
        return f"(?i){'|'.join(sorted(fragments))}" if fragments else None

    def _erased_from(self, text: str) -> str:
        comparable, done = _comparable(text), 0
        kept: list[str] = []
        for word in _WORD.finditer(comparable):
            for offset, phrase in self._by_first_word.get(word[0], ()):
                start = word.start() - offset
                end = start + len(phrase)
                if start >= done and comparable.startswith(phrase, start):
                    if re.fullmatch(f"{_LETTER}{{2}}", comparable[end - 1 : end + 1]):
                        continue  # the text's word goes on
                    kept += (text[done:start], ERASED)
                    done = end
                    break
        return "".join(kept) + text[done:]


def _casings(fragment: str) -> set[str]:
    return {fragment, fragment.lower(), fragment.upper(), fragment.title(), _comparable(fragment)}


def _comparable(text: str) -> str:
    """Fold each character into exactly one, so that positions are the same in both texts."""
    return text.lower() if text.isascii() else "".join(map(_folded_character, text))


@lru_cache(maxsize=4096)
def _folded_character(character: str) -> str:
    plain = folded(character)
    return plain if len(plain) == 1 else character.lower()[0]
