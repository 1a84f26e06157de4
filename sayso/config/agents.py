"""`[agents.NAME]` in sayso.toml."""

from pydantic import PositiveInt

from sayso.config.providers import ProviderConfig
from sayso_core.errors import Misconfigured
from sayso_core.models.agents import Agent
from sayso_core.values import Input, JsonObject, Name


class AgentConfig(Input):
    instructions: str = ""
    description: str = ""
    actions: tuple[Name, ...] | None = None
    turns: PositiveInt | None = None
    provider: ProviderConfig | None = None
    answer: JsonObject | None = None
    children: tuple[Name, ...] = ()
    steps: tuple[Name | tuple[Name, ...], ...] = ()

    def build(self, name: str) -> Agent:
        if self.provider and (self.provider.embedding or self.provider.transcription):
            raise Misconfigured(
                f"`embedding` and `transcription` belong to [provider], not to [agents.{name}]."
            )
        settings = dict(self)
        settings["provider"] = self.provider and self.provider.build()
        return Agent(name, **settings)
