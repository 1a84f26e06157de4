"""Searching the offered actions, with the index that picks actions for Sayso's own models."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn, get_args

from sayso_core.actions.catalog import Action
from sayso_core.actions.tables import Operation
from sayso_core.oversight.overview import OfferedAction
from sayso_workers.providers.lexical_index import LexicalIndex

_NAME_WEIGHT = 3


def matching(actions: Sequence[OfferedAction], query: str) -> list[OfferedAction]:
    """Return the actions that share a word with the query, the best first. No words match all."""
    if not query.strip():
        return list(actions)
    # Descriptions and schemas mention related tables, so a match in the name counts for more.
    index, whole = LexicalIndex(), [_for_index(action) for action in actions]
    by_name = index.scores([replace(each, description="", parameters={}) for each in whole], query)
    by_text = index.scores(whole, query)
    scores = [_NAME_WEIGHT * name + text for name, text in zip(by_name, by_text, strict=True)]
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
