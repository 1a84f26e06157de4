"""Searching the offered actions, with the index that picks actions for Sayso's own models."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NoReturn, get_args

from sayso_core.actions.catalog import Action
from sayso_core.actions.tables import Operation
from sayso_core.oversight.overview import OfferedAction
from sayso_workers.providers.lexical_index import LexicalIndex

_NAME_WEIGHT = 3


@dataclass(frozen=True)
class _Catalog:
    """A catalog is fetched for each call, so it is known again by what it holds."""

    actions: Sequence[OfferedAction]

    def __hash__(self) -> int:
        return hash(tuple(action.name for action in self.actions))


class _Index:
    def __init__(self, catalog: _Catalog) -> None:
        self._whole = [_for_index(action) for action in catalog.actions]
        self._names = [replace(each, description="", parameters={}) for each in self._whole]
        self._index = LexicalIndex()
        self._lock = threading.Lock()  # The index's stemmer serves one thread at a time.

    def scores(self, query: str) -> list[float]:
        """Descriptions and schemas mention related tables, so a match in a name counts for more."""
        with self._lock:
            by_name = self._index.scores(self._names, query)
            by_text = self._index.scores(self._whole, query)
        return [_NAME_WEIGHT * name + text for name, text in zip(by_name, by_text, strict=True)]


_index_of = lru_cache(maxsize=4)(_Index)


def matching(actions: Sequence[OfferedAction], query: str) -> list[OfferedAction]:
    """Return the actions that share a word with the query, the best first. No words match all."""
    if not query.strip():
        return list(actions)
    scores = _index_of(_Catalog(actions)).scores(query)
    ranked = sorted(zip(scores, actions, strict=True), key=lambda scored: -scored[0])
    return [action for score, action in ranked if score > 0]


def _for_index(offered: OfferedAction) -> Action:
    """The index reads only an action's words, so this one needs no code behind it."""
    operations = get_args(Operation) if offered.table else ()
    return Action(
        name=offered.name,
        description=offered.description,
        kind=offered.kind,
        parameters=offered.parameters,
        operation=next((each for each in operations if offered.name.startswith(each)), None),
        validate=_never_called,
        summarize=_never_called,
        version="",
    )


def _never_called(_: object) -> NoReturn:
    raise NotImplementedError
