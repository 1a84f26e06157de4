"""Finding the choice that a typed answer names: "the second one", "employee", "the one in Oslo"."""

import re
from collections.abc import Sequence

from sayso_core.actions.choices import MAX_CHOICES, Choice
from sayso_workers.providers.local.reading import Unclear
from sayso_workers.providers.local.words.names import inflections, split

_ORDINALS = (
    "first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth",
)  # fmt: skip
_NUMBERED = re.compile(r"(\d{1,2})(?:st|nd|rd|th)")
_FILLERS = frozenset({"the", "a", "an", "one", "in", "from", "with", "at", "choice", "option"})
_YES = frozenset({"yes", "yeah", "yep", "ok", "okay", "sure"})


def picked(choices: Sequence[Choice], answer: str) -> Choice | None:
    """Return the only choice that the answer can mean, if there is one."""
    exact = [choice for choice in choices if choice.label.casefold() == answer.casefold()]
    if len(exact) == 1:
        return exact[0]
    if answer.isascii() and answer.isdigit():
        return _by_number(choices, answer)
    words = [word for word in split(answer) if word not in _FILLERS]
    if len(words) == 1 and (place := _place(words[0], len(choices))):
        return choices[place - 1]
    if len(words) == 1 and words[0] in _YES:
        # "Yes" never waves a warning through. It only takes a choice that is itself a yes.
        words = ["yes"]
    elif not words or any(map(str.isdigit, words)):
        return None
    named = [choice for choice in choices if all(_mentions(choice, word) for word in words)]
    return named[0] if len(named) == 1 else None


def missed(choices: Sequence[Choice]) -> Unclear:
    """Return the same choices again, so that the request is not lost."""
    question = "That does not name exactly one of the choices. Which do you mean?"
    return Unclear(question, choices=tuple(choices))


def _place(word: str, count: int) -> int | None:
    numbered = _NUMBERED.fullmatch(word)
    places = {"last": count} | {name: place for place, name in enumerate(_ORDINALS, 1)}
    place = int(numbered[1]) if numbered else places.get(word, 0)
    return place if 0 < place <= count else None


def _mentions(choice: Choice, word: str) -> bool:
    return not {word, *inflections(word)}.isdisjoint(split(f"{choice.label} {choice.detail}"))


def _by_number(choices: Sequence[Choice], number: str) -> Choice | None:
    """A number can be a row's key or a place in the list. It counts only if the two agree."""
    meant = [choice for choice in choices if number in _keys(choice, choices)]
    if len(number) < 3 and 0 < int(number) <= len(choices):
        meant.append(choices[int(number) - 1])
    if meant and all(choice is meant[0] for choice in meant):
        return meant[0]
    if meant:
        raise Unclear(
            f"{number} is the key of one choice, and the place of another. Which do you mean? "
            'You can say "the first" or "the second".',
            choices=tuple(choices),
        )
    if len(choices) < MAX_CHOICES and any(_keys(choice, choices) for choice in choices):
        raise missed(choices)  # Every row that matches is listed, and this is none of them.
    return None


def _keys(choice: Choice, choices: Sequence[Choice]) -> set[str]:
    """Return the values that this choice's conditions ask for, less those that all share."""
    return _values(choice) - set.intersection(*map(_values, choices))


def _values(choice: Choice) -> set[str]:
    where = [each for call in choice.actions or () for each in call.arguments.get("where", ())]
    return {str(each["value"]) for each in where if isinstance(each.get("value"), int)}
