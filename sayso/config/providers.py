"""`[provider]` in sayso.toml."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveInt, model_validator

from sayso_core.actions.index import Index
from sayso_core.errors import Misconfigured
from sayso_core.media import Transcriber
from sayso_core.models.providers import Provider
from sayso_core.values import Input, JsonObject, Name, Seconds
from sayso_workers.providers.failover import Failover
from sayso_workers.providers.http import HttpProvider
from sayso_workers.providers.local import Local
from sayso_workers.providers.openai_media import OpenAIEmbedder, OpenAITranscriber
from sayso_workers.providers.prices import Prices
from sayso_workers.providers.transport.addresses import checked_url, checked_variable
from sayso_workers.providers.transport.openai_hosts import is_azure

if TYPE_CHECKING:
    from sayso_workers.providers.adapter.provider import ModelProvider

_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
_SERVER = {"base_url", "api_key_env", "allow_http"}
_CHAT = {"model", "stream", "max_tokens", "prices", "options", "settings"}
_LIBRARY_KINDS = "a language model of Pydantic AI"
_DECISION_KINDS = "a decision model"
# These are the settings that each kind's constructor takes.
_SETTINGS = {
    "local": set(),
    "openai": _SERVER | _CHAT | {"strict", "temperature", "api"},
    "anthropic": _SERVER | _CHAT,
    "http": _SERVER | {"model"},
    _LIBRARY_KINDS: _SERVER | _CHAT | {"strict", "temperature"},
    _DECISION_KINDS: _SERVER | {"model", "prices", "min_confidence"},
}


class _Server(Input):
    base_url: str | None = Field(None, repr=False)
    api_key_env: str | None = Field(None, repr=False)
    allow_http: bool = False
    attempts: int | None = Field(None, ge=1, le=5)
    deadline: Seconds | None = None
    options: JsonObject | None = None

    def _given(self, names: set[str]) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in names & self.model_fields_set}
        return {name: value for name, value in given.items() if value is not None}

    def _check_server(self) -> None:
        try:
            checked_variable(self.api_key_env)
            if self.base_url is not None:
                checked_url(self.base_url, allow_http=self.allow_http)
        except Misconfigured as error:
            raise ValueError(error.message.removesuffix(".")) from None


class ModelConfig(_Server):
    """An embedding or transcription model on an OpenAI-compatible server."""

    model: Name

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        self._check_server()
        return self


class ProviderConfig(_Server):
    kind: Annotated[str, _ANY_CASE] = "local"
    mode: Annotated[Literal["tools", "choices"], _ANY_CASE] = "tools"
    model: Name | None = None
    stream: bool = True
    strict: bool = False
    max_tokens: PositiveInt | None = None
    temperature: NonNegativeFloat | None = None
    prices: Prices | None = None
    api: Annotated[Literal["chat", "responses"] | None, _ANY_CASE] = None
    settings: JsonObject | None = None
    min_confidence: float | None = Field(None, ge=0, le=1)

    requests_per_minute: PositiveInt | None = None
    concurrency: PositiveInt | None = None
    fallbacks: tuple["ProviderConfig", ...] = ()

    embedding: ModelConfig | None = None
    transcription: ModelConfig | None = None

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if self.kind not in _SETTINGS:
            from sayso_workers.providers.adapter.sources import provider_class

            try:
                provider_class(self.kind)
            except Misconfigured as error:
                raise ValueError(error.message.removesuffix(".")) from None
        if unused := sorted(
            self._given(set().union(*_SETTINGS.values()) - _SETTINGS[self._family])
        ):
            kinds = " or ".join(
                kind if " " in kind else f'"{kind}"'
                for kind, names in _SETTINGS.items()
                if unused[0] in names
            )
            raise ValueError(f'`{unused[0]}` needs kind = {kinds}, but the kind is "{self.kind}"')
        if self.mode == "choices" and self.kind in ("local", "http"):
            raise ValueError('mode = "choices" needs kind = "openai", or another with a model')
        if self._family == _DECISION_KINDS and self._given({"mode"}) == {"mode": "tools"}:
            raise ValueError(
                f'kind = "{self.kind}" can only pick from choices, so leave out `mode`'
            )
        if self.kind not in ("local", "http") and self.model is None:
            raise ValueError(f'kind = "{self.kind}" needs a `model`')
        if self.kind == "http" and self.base_url is None:
            raise ValueError('kind = "http" needs a `base_url`')
        if any(fallback.embedding or fallback.transcription for fallback in self.fallbacks):
            raise ValueError("`embedding` and `transcription` belong to [provider], not a fallback")
        self._check_server()
        for name, model in (("embedding", self.embedding), ("transcription", self.transcription)):
            if model and model.base_url is None and self.kind != "openai":
                raise ValueError(f'`{name}` needs a `base_url`, since the kind is not "openai"')
        return self

    def build(self) -> Provider:
        return Failover(
            self._provider(),
            *(fallback.build() for fallback in self.fallbacks),
            **self._given({"attempts", "deadline", "requests_per_minute", "concurrency"}),
        )

    def index(self) -> Index | None:
        if self.embedding is None:
            return None
        if find_spec("numpy") is None:
            raise Misconfigured("[provider.embedding] needs numpy: pip install 'sayso[vectors]'.")
        from sayso_workers.providers.vector_index import VectorIndex

        return VectorIndex(OpenAIEmbedder(**self._settings_of(self.embedding)))

    def transcriber(self) -> Transcriber | None:
        if self.transcription is None:
            return None
        return OpenAITranscriber(**self._settings_of(self.transcription))

    def _settings_of(self, model: ModelConfig) -> dict[str, Any]:
        """The provider's key is shared only together with its address."""
        shared = self._given(_SERVER) if model.base_url is None else {}
        return shared | model._given(model.model_fields_set)

    @property
    def _family(self) -> str:
        if self.kind in ("typesafe", "system-one") or self.kind.endswith("-decisions"):
            return _DECISION_KINDS
        return self.kind if self.kind in _SETTINGS else _LIBRARY_KINDS

    def _provider(self) -> Provider:
        """Models are imported here, since Pydantic AI and the SDKs take seconds to load."""
        settings = self._given(_SETTINGS[self._family])
        if self.kind not in _SETTINGS:
            settings["model"] = f"{self.kind}:{self.model}"
        if self.kind == "local":
            return Local()
        if self.kind == "http":
            return HttpProvider(**settings)
        from sayso_workers.providers.choices import TypedChoices

        if self._family == _DECISION_KINDS:
            from sayso_workers.providers.pydantic_ai import DecisionModel

            return TypedChoices(DecisionModel(**settings))
        if self.mode == "tools":
            return self._language_model(settings)
        if self.kind != "anthropic" and not self._is_at_azure():
            settings.setdefault("temperature", 0)
        return TypedChoices(self._language_model(settings))

    def _is_at_azure(self) -> bool:
        """A deployment's name does not say whether its model takes a temperature."""
        url = self.base_url and checked_url(self.base_url, allow_http=self.allow_http)
        return self.kind.startswith("azure") or bool(url and is_azure(url))

    def _language_model(self, settings: dict[str, Any]) -> "ModelProvider":
        if self.kind == "openai":
            from sayso_workers.providers.openai import OpenAI

            return OpenAI(**settings)
        if self.kind == "anthropic":
            from sayso_workers.providers.anthropic import Anthropic

            return Anthropic(**settings)
        from sayso_workers.providers.pydantic_ai import PydanticAI

        return PydanticAI(**settings)
