"""Finding actions by the words they share with a request. It needs no model."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import Stemmer  # type: ignore[import-not-found]

from sayso_core.actions.catalog import Action

_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W\d_]+")
_FILLER = frozenset(
    "a an and are as at be by can do for from how i in is it me my of on or please s that the "  # noqa: SIM905
    "this to what which who will with would you".split()
)
# How people ask for each operation on a table.
_VERBS = {
    "find": "show list get search count many",
    "create": "add new insert",
    "update": "set change edit rename move",
    "delete": "remove erase drop",
}
_SATURATION, _LENGTH_PENALTY = 1.2, 0.75  # These are BM25's usual k1 and b.


def spaced(name: str) -> str:
    return re.sub(r"[_.]+", " ", _CAMEL_CASE.sub(" ", name))


def headline(action: Action) -> str:
    names = [action.name, *action.aliases, *(action.table.aliases if action.table else ())]
    return f"{spaced(', '.join(names))}: {action.description}"


def details(schema: Any) -> Iterator[str]:
    """Yield the names, descriptions and choices of the arguments."""
    if isinstance(schema, list):
        for item in schema:
            yield from details(item)
    elif isinstance(schema, dict):
        if isinstance(schema.get("description"), str):
            yield schema["description"]
        yield from (spaced(choice) for choice in schema.get("enum", ()) if isinstance(choice, str))
        for name, item in schema.get("properties", {}).items():
            yield spaced(name)
            yield from details(item)
        yield from details(list(schema.get("$defs", {}).values()))
        yield from details([schema.get(keyword) for keyword in ("items", "anyOf", "oneOf")])


def best(actions: Sequence[Action], scores: Sequence[float], limit: int) -> list[Action]:
    places = heapq.nlargest(limit, range(len(actions)), key=scores.__getitem__)
    return [actions[place] for place in places]


class LexicalIndex:
    """BM25 over English word stems, in which an action's name and description count double."""

    def __init__(self) -> None:
        self._stemmer = Stemmer.Stemmer("english")
        self._terms: WeakKeyDictionary[Action, Counter[str]] = WeakKeyDictionary()
        self._postings = lru_cache(maxsize=16)(self._invert)

    async def relevant(self, actions: Sequence[Action], query: str, limit: int) -> list[Action]:
        return best(actions, self.scores(actions, query), limit)

    def scores(self, actions: Sequence[Action], query: str) -> list[float]:
        postings, scores = self._postings(tuple(actions)), [0.0] * len(actions)
        for term in dict.fromkeys(self._stems(query)):
            for place, weight in postings.get(term, ()):
                scores[place] += weight
        return scores

    def _stems(self, text: str) -> list[str]:
        words = _WORD.findall(spaced(text).casefold())
        return list(self._stemmer.stemWords([word for word in words if word not in _FILLER]))

    def _count(self, action: Action) -> Counter[str]:
        if action not in self._terms:
            main = self._stems(f"{headline(action)} {_VERBS.get(action.operation or '', '')}")
            rest = self._stems(" ".join(details(action.parameters)))
            self._terms[action] = Counter(main * 2 + rest)
        return self._terms[action]

    def _invert(self, actions: tuple[Action, ...]) -> dict[str, list[tuple[int, float]]]:
        documents = [self._count(action) for action in actions]
        average = sum(terms.total() for terms in documents) / (len(documents) or 1) or 1
        spread = Counter(term for terms in documents for term in terms)
        postings = defaultdict(list)
        for place, terms in enumerate(documents):
            damping = _SATURATION * (1 + _LENGTH_PENALTY * (terms.total() / average - 1))
            for term, count in terms.items():
                rarity = math.log((len(documents) + 1) / (spread[term] + 0.5))
                postings[term].append((place, rarity * count / (count + damping)))
        return postings
