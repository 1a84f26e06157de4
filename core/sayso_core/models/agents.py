"""An agent is a named configuration of what a model is told and may do."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING

from pydantic import BaseModel

from sayso_core.actions.catalog import Action, Catalog
from sayso_core.actions.context import Context
from sayso_core.actions.index import Index
from sayso_core.actions.suggestions import Suggestions
from sayso_core.errors import Misconfigured
from sayso_core.media import Transcriber
from sayso_core.models.conversations import Memory
from sayso_core.models.providers import Provider
from sayso_core.values import JsonObject

if TYPE_CHECKING:
    import httpx

# A guardrail returns None to let the text pass, or the text to use instead. It raises Refuse to
# stop the run.
Guardrail = Callable[[Context, str], str | Awaitable[str | None] | None]


@dataclass(frozen=True, eq=False)
class Agent:
    name: str
    instructions: str = ""
    actions: Sequence[str] | None = None  # These are patterns. None allows the whole catalog.
    provider: Provider | None = None
    turns: int | None = None
    _: KW_ONLY
    description: str = ""  # This tells a parent agent what the agent is for.
    answer: type[BaseModel] | JsonObject | None = None  # This is a model or a JSON Schema.
    children: Sequence[str] = ()  # The agent may give tasks to these agents.
    # Steps make the agent a pipeline. The agents in an inner list run in parallel.
    steps: Sequence[str | Sequence[str]] = ()
    input_guardrails: Sequence[Guardrail] = ()
    output_guardrails: Sequence[Guardrail] = ()

    def __post_init__(self) -> None:
        for name in ("actions", "children", "steps"):
            if isinstance(getattr(self, name), str):
                raise Misconfigured(f"`{name}` of the agent {self.name!r} must be a list.")
        if self.turns is not None and (not isinstance(self.turns, int) or self.turns < 1):
            raise Misconfigured(f"`turns` of the agent {self.name!r} must be 1 or more.")
        if self.steps and (self.instructions or self.turns or self.children or self.answer):
            raise Misconfigured(
                f"The pipeline {self.name!r} asks no model itself. "
                "Give `instructions`, `turns`, `children` and `answer` to its steps."
            )
        if not all(self.stages):
            raise Misconfigured(f"The pipeline {self.name!r} has an empty step.")

    @property
    def stages(self) -> list[Sequence[str]]:
        """Return the steps, each as the agents that run side by side."""
        return [[step] if isinstance(step, str) else step for step in self.steps]


@dataclass(frozen=True, kw_only=True)
class Agents:
    """The agents, and the parts that the propose stage calls for them."""

    provider: Provider
    index: Index
    memory: Memory
    suggest: Callable[[Sequence[Action]], Suggestions]
    named: Mapping[str, Agent] = field(default_factory=dict)
    # A parent sees each agent as one of these tools.
    tools: Mapping[str, Action] = field(default_factory=dict)
    contexts: Catalog | None = None
    input_guardrails: Sequence[Guardrail] = ()
    output_guardrails: Sequence[Guardrail] = ()
    transcriber: Transcriber | None = None
    http: "httpx.AsyncClient | None" = None
