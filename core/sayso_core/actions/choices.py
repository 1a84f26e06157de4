"""The choices that a question offers, as data, so that picking one needs no parsing."""

from collections.abc import Sequence

from sayso_core.actions.calls import Call
from sayso_core.actions.options import Option
from sayso_core.values import Value

MAX_CHOICES = 10


class Choice(Value):
    """Picking it submits its `actions`, or else its `intent`."""

    label: str
    detail: str = ""
    actions: tuple[Call, ...] | None = None
    intent: str | None = None


def choice_for(option: Option, batch: Sequence[Call]) -> Choice:
    """Return the whole batch as it would be with this answer."""
    actions = []
    for place, call in enumerate(batch, 1):
        if option.action_id in (None, call.id or f"a{place}"):
            singular = call.singular and option.action_id is None
            arguments = option.revise(call.arguments)
            call = Call(id=call.id, name=call.name, arguments=arguments, singular=singular)
        actions.append(call)
    return Choice(label=option.label, detail=option.detail, actions=tuple(actions))
