"""What start-up and `sayso doctor` say about an exposed table that works only in part."""

import re

from sayso_changes.exposure.notices import exposure_notices
from sayso_changes.schema.shapes import Shape


def notices_for(shape: Shape) -> list[str]:
    found = exposure_notices(shape)
    if not shape.key and set(shape.options.operations) - {"find"}:
        why = "is a view" if shape.relation.view else "has no primary key"
        found.append(f"{shape.name} {why}, so it is find only.")
    for name, field in shape.fields.items():
        if field.kind is None and name not in shape.hidden:
            found.append(
                f"{shape.name}.{name} is left out: only the app's own code can read its values."
            )
        sources = sorted(each for each in shape.hidden if each.lower() in _words(field.formula))
        if sources and name in shape.visible:
            found.append(
                f"{shape.name}.{name} is computed from {sources[0]}, which is hidden. "
                "Hide it too if it gives that away."
            )
        needed = not (field.nullable or field.default or field.computed or name == shape.tenant)
        unfilled = needed and name not in shape.visible and not shape.relation.triggered
        if unfilled and "create" in shape.options.operations:
            found.append(
                f"create_{shape.name} cannot give {name}, which is required and not shown. "
                "Give that column a default."
            )
    return found


def _words(formula: str) -> set[str]:
    return {word.strip('"') for word in re.findall(r'"[^"]*"|\w+', formula)}
