"""Which actions a model is offered in a turn, given those that it was offered before."""

from collections.abc import Sequence
from dataclasses import dataclass

from sayso_core.actions.catalog import Action
from sayso_core.models.providers import Prompt
from sayso_workers.providers.adapter.messages import has_signed_thinking
from sayso_workers.providers.adapter.transcript import Turn

_MAX_ACTIONS = 126  # OpenAI takes 128 tools, and two are Sayso's own.


@dataclass(frozen=True, slots=True)
class OfferedActions:
    first: Sequence[Action]  # These were offered in the run's first turn.
    added: Sequence[Action]
    new: Sequence[Action]  # These are offered for the first time now.


def offer(prompt: Prompt, transcript: Sequence[Turn]) -> OfferedActions:
    """The index picks anew in each turn, but within a run the list is only added to.

    Claude binds its thinking to the exact list, so after signed thinking the list grows only
    when the requester has said more. That costs the thinking, which the library then drops.
    """
    earlier = [turn.opaque["actions"] for turn in transcript if "actions" in turn.opaque]
    if not earlier:
        return OfferedActions(prompt.actions, (), prompt.actions)
    known = {action.name: action for action in (*(prompt.catalog or ()), *prompt.actions)}
    first = [known.pop(name) for name in earlier[0] if name in known]
    added = [known.pop(name) for names in earlier[1:] for name in names if name in known]
    if any(map(has_signed_thinking, transcript)) and transcript[-1].role != "user":
        return OfferedActions(first, added, ())
    room = max(0, _MAX_ACTIONS - len(first) - len(added))
    new = [action for action in prompt.actions if action.name in known][:room]
    return OfferedActions(first, [*added, *new], new)
