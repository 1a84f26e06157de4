"""Searching the offered actions, with the index that picks actions for Sayso's own models."""

from collections.abc import Sequence
from typing import NoReturn, get_args

from sayso_core.actions.catalog import Action
from sayso_core.actions.tables import Operation
from sayso_core.oversight.overview import OfferedAction
from sayso_workers.providers.lexical_index import LexicalIndex


def matching(actions: Sequence[OfferedAction], query: str) -> list[OfferedAction]:
    """Return the actions that share a word with the query, the best first. No words match all."""
    if not query.strip():
        return list(actions)
    scores = LexicalIndex().scores([_for_index(action) for action in actions], query)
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
