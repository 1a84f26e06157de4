"""Holding the outside effects of a commit to those that its review showed."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from sayso_core.review.changes import GENERATED, RehearsedEffect

# A small number may equal a new row's key by chance. It is that key only if its name says so.
_NAMES_A_KEY = re.compile(r"(^|_)(id|pk|key|no|number|ref)s?$|[a-z]Ids?$")
_TOO_LARGE_FOR_CHANCE = 10_000
_TOKEN = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![\w.,])\d+(?!\w|[.,]\d)")


def masked(value: Any, generated: Mapping[str, str], name: str = "") -> Any:
    """Replace what the batch generated. `generated` gives the table of each value's text."""
    if isinstance(value, dict):
        return {key: masked(item, generated, key) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, generated, name) for item in value]
    if isinstance(value, bool) or not isinstance(value, int | str) or not generated:
        return value
    if (text := str(value)) in generated:
        is_key = _NAMES_A_KEY.search(name) or (name and name.rstrip("s") in generated[text].lower())
        by_chance = text.isdigit() and int(text) < _TOO_LARGE_FOR_CHANCE and not is_key
        return value if by_chance else GENERATED
    if isinstance(value, int):
        return value
    return _TOKEN.sub(lambda token: GENERATED if token[0] in generated else token[0], value)


def differences(
    reviewed: Sequence[RehearsedEffect], actual: Sequence[RehearsedEffect]
) -> list[str]:
    """Return a sentence for each way in which the effects are not the ones that were reviewed."""
    if [(e.action, e.path) for e in reviewed] != [(e.action, e.path) for e in actual]:
        return [f"The effects are now {_listed(actual)}, where the review had {_listed(reviewed)}."]
    found = []
    for old, new in zip(reviewed, actual, strict=True):
        changed = [
            name
            for name in {**old.values, **new.values}
            if name not in old.values.keys() & new.values.keys()
            or not _agree(
                old.values[name], new.values[name], old.arguments[name], new.arguments[name]
            )
        ]
        if changed:
            found.append(f"The effect {new.name} would get another {' and '.join(changed)}.")
    return found


def _agree(old: Any, new: Any, old_masked: Any, new_masked: Any) -> bool:
    """Each part is either the same as it was, or generated both times."""
    if isinstance(old, dict) and isinstance(new, dict):
        parts = ((old[k], new[k], old_masked[k], new_masked[k]) for k in old)
        return old.keys() == new.keys() and all(_agree(*part) for part in parts)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_agree, old, new, old_masked, new_masked))
    return bool(old_masked == new_masked or old == new)


def _listed(effects: Sequence[RehearsedEffect]) -> str:
    return ", ".join(effect.name for effect in effects) or "none"
