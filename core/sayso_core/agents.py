"""An agent is a named configuration of what a model is told and may do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sayso_core.context import Context
from sayso_core.providers import Provider

if TYPE_CHECKING:
    import httpx


@dataclass(frozen=True)
class Agent:
    name: str
    instructions: str = ""
    actions: Sequence[str] | None = None  # patterns; None is the whole catalog
    provider: Provider | None = None
    turns: int | None = None


@dataclass(frozen=True, kw_only=True)
class Agents:
    """All that the propose stage works with."""

    provider: Provider
    named: Mapping[str, Agent] = field(default_factory=dict)
    contexts: Sequence[Callable[[Context], Any]] = ()
    http: "httpx.AsyncClient | None" = None
