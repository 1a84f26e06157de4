"""The question to ask when a request means one row and several match."""

from collections.abc import Sequence

from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.stored import Image
from sayso_core.actions.choices import MAX_CHOICES
from sayso_core.actions.options import narrowing
from sayso_core.errors import Ask
from sayso_core.text.names import readable
from sayso_core.values import JsonObject

_NAMED_IN_QUESTION = 5
_TELLING_COLUMNS = 3


def which_row(shape: Shape, action_id: str, found: Sequence[Image]) -> Ask:
    listed = found[:MAX_CHOICES]
    rows = [shape.shown(image) for image in listed]
    telling = _telling_columns(shape, rows)
    options, names = [], []
    for image, row in zip(listed, rows, strict=True):
        key, label = shape.shown(image, shape.key), shape.label_of(image)
        mention = shape.mention(key)
        names.append(f"{mention} ({label})" if label else mention)
        facts = [
            f"{readable(name)}: {row[name]!s:.60}" for name in telling if row[name] is not None
        ]
        detail = ", ".join([mention, *facts] if label else facts)
        options.append(narrowing(action_id, key, label or mention, detail))
    options.append(narrowing(action_id, {}, f"All {len(found)} of them"))
    if len(found) > _NAMED_IN_QUESTION:
        names[_NAMED_IN_QUESTION:] = [f"one of {len(found) - _NAMED_IN_QUESTION} more"]
    either = f"{', '.join(names[:-1])} or {names[-1]}"
    return Ask(f"{len(found)} rows match. Which one do you mean: {either}?", options)


def _telling_columns(shape: Shape, rows: Sequence[JsonObject]) -> list[str]:
    """Return the columns whose values best tell these rows apart."""
    variety = {
        name: len({str(row[name]) for row in rows})
        for name in rows[0]
        if name not in (*shape.key, *shape.label)
        and not any(isinstance(row[name], dict | list) for row in rows)
    }
    best = sorted(variety, key=lambda name: -variety[name])[:_TELLING_COLUMNS]
    return [name for name in best if variety[name] > 1]
