"""What start-up and `sayso doctor` say where a table's options and its columns disagree."""

from sayso_changes.schema.shapes import Shape
from sayso_core.values import did_you_mean


def exposure_notices(shape: Shape) -> list[str]:
    found = []
    for name, reason in shape.withheld.items():
        remedy = "Add it to `hide` if that is right, or list it in `columns` to expose it."
        if shape.listed is not None:
            remedy = "Take it out of `columns`, and expose a view of its safe parts."
        elif name in shape.copies:
            remedy = "Add it to `hide`. To show its safe parts, expose a view of them."
        found.append(f"{shape.name}.{name} stays hidden: {reason}. {remedy}")
    # This is no error, since the app's own migrations must be free to drop a column.
    found += (
        f"The table {shape.name} has no column {name!r}, which its `columns` names."
        f"{did_you_mean(name, shape.hidden)}"
        for name in shape.options.columns or ()
        if shape.named(name) is None
    )
    return found
