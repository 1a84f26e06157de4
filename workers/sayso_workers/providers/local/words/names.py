"""Matching names whatever their letter case, plural, spaces, underscores or CamelCase."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

import inflection

from sayso_core.text.folding import fold_name
from sayso_workers.providers.local.words.tokens import Text

T = TypeVar("T")

EXACT, INFLECTED, LOOSE = range(3)

_BOUNDARY = re.compile(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


@lru_cache(maxsize=8192)
def split(name: str) -> tuple[str, ...]:
    return tuple(word for part in _BOUNDARY.split(name) if (word := fold_name(part)))


def is_plural(word: str) -> bool:
    """In doubt a word is singular, since a singular request asks before it touches several rows."""
    regular = word.endswith("s") and not word.endswith(("ss", "us", "sis"))
    return (regular or word.endswith(("people", "children", "men"))) and singular(word) != word


singular = lru_cache(maxsize=8192)(inflection.singularize)
plural = inflection.pluralize


@lru_cache(maxsize=8192)
def inflections(word: str) -> frozenset[str]:
    """Return the word in the other number. Spellings that do not exist do no harm."""
    if len(word) < 2:
        return frozenset()
    if is_plural(word):
        return frozenset({singular(word), word.removesuffix("s")} - {word})
    regular = word + ("es" if word.endswith(("s", "o")) else "s")
    return frozenset({inflection.pluralize(word), regular, word + "s"} - {word})


class Mention(NamedTuple, Generic[T]):
    end: int
    meanings: Sequence[T]  # An ambiguous name has more than one.
    rank: int


class Names(Generic[T]):
    """Things by their names. Where two share a spelling, the one with the better rank wins."""

    def __init__(self) -> None:
        self._meanings: dict[str, tuple[int, list[T]]] = {}
        self.prefixes: set[str] = set()

    def add(self, words: Sequence[str], thing: T, rank: int = EXACT) -> None:
        if not words:
            return
        stem = "".join(words[:-1])
        self._add(stem + words[-1], thing, rank)
        for word in inflections(words[-1]):
            self._add(stem + word, thing, max(rank, INFLECTED))

    def _add(self, spelling: str, thing: T, rank: int) -> None:
        best, things = self._meanings.setdefault(spelling, (rank, []))
        if rank < best:
            self._meanings[spelling] = (rank, [thing])
        elif rank == best and not any(known is thing for known in things):
            things.append(thing)
        self.prefixes.update(spelling[:length] for length in range(1, len(spelling) + 1))

    def get(self, name: str) -> Sequence[T]:
        return self._meanings.get(fold_name(name), (0, ()))[1]

    def at(self, text: Text, at: int) -> Mention[T] | None:
        """Return the longest name that starts at this token."""
        found, spelling = None, text.name(at)
        while spelling in self.prefixes:
            at += 1
            if spelling in self._meanings:
                rank, things = self._meanings[spelling]
                found = Mention(at, things, rank)
            if not (word := text.name(at)):
                break
            spelling += word
        return found
