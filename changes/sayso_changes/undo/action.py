"""The undo action, as the catalog lists it."""

from sayso_core.actions.catalog import Action, Arguments
from sayso_core.values import Input, JsonObject, Name


class _UndoArguments(Input):
    run: Name


def _validate(given: JsonObject) -> Arguments:
    values = _UndoArguments.model_validate(given).model_dump()
    return Arguments(values, values, values)


UNDO = Action(
    name="undo",
    description="Put back the rows that an executed run changed.",
    kind="write",
    parameters={
        "type": "object",
        "properties": {"run": {"type": "string"}},
        "required": ["run"],
        "additionalProperties": False,
    },
    validate=_validate,
    summarize=lambda _: "Put back what the earlier run changed",
    version="1",
    preview=True,
)
