"""A model that says what the test tells it to."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from sayso_core.actions.calls import Call
from sayso_core.models.providers import Prompt, Provider, ProviderError, Reply

# One call, a batch of calls, text, a whole reply, or a failure.
Turn = Call | Sequence[Call] | str | Reply | ProviderError


def call(name: str, /, **arguments: Any) -> Call:
    """Return a call of an action, with its arguments as JSON, as a model would send them."""
    return Call(name=name, arguments=to_jsonable_python(arguments))


class ScriptedModel:
    """A provider that takes its turns in order. After the last, `otherwise` answers, or nobody."""

    def __init__(self, *turns: Turn, otherwise: Provider | None = None) -> None:
        self.turns = deque(map(_as_reply, turns))
        self.otherwise = otherwise
        self.prompts: list[Prompt] = []

    def add(self, *turns: Turn) -> None:
        self.turns.extend([_as_reply(turn) for turn in turns])

    async def propose(self, prompt: Prompt) -> Reply:
        self.prompts.append(prompt)
        if not self.turns:
            # An empty reply ends the run on its last result or refusal.
            return await self.otherwise.propose(prompt) if self.otherwise else Reply()
        if isinstance(turn := self.turns.popleft(), ProviderError):
            raise turn
        return turn


def _as_reply(turn: Turn) -> Reply | ProviderError:
    if isinstance(turn, Reply | ProviderError):
        return turn
    if isinstance(turn, str):
        return Reply(text=turn)
    calls: Sequence[Any] = turn if isinstance(turn, Sequence) else [turn]
    if not all(isinstance(one, Call) for one in calls):
        raise TypeError(f"A turn is call(...), a list of them, text or a Reply, not {turn!r}.")
    return Reply(calls=calls)
