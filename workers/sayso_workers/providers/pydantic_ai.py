"""Any model of Pydantic AI, as a provider."""

from pydantic_ai.models import Model
from pydantic_ai.models.decision import DecisionModel as LibraryDecisionModel
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel

from sayso_core.errors import Misconfigured
from sayso_core.models.providers import Provider, PydanticAIModel
from sayso_core.values import JsonObject
from sayso_workers.providers.adapter.decisions import MIN_CONFIDENCE, Decider
from sayso_workers.providers.adapter.provider import ModelProvider, ModelSource
from sayso_workers.providers.adapter.sources import AppModel, NamedModel
from sayso_workers.providers.choices import TypedChoices
from sayso_workers.providers.prices import Prices


class PydanticAI(ModelProvider):
    """A Provider and a Completer. `model` is a model of the library, or "provider:model".

    `options` are further fields for each request's body, and `settings` are the library's own
    model settings, such as `thinking`.
    """

    def __init__(
        self,
        model: PydanticAIModel | str,
        *,
        base_url: str | None = None,
        api_key_env: str | None = None,
        allow_http: bool = False,
        stream: bool = True,
        strict: bool = False,
        max_tokens: int | None = None,
        temperature: float | None = None,
        prices: Prices | None = None,
        options: JsonObject | None = None,
        settings: JsonObject | None = None,
    ) -> None:
        if isinstance(model, FunctionModel) and model.stream_function is None:
            stream = False
        super().__init__(
            _source(model, base_url, api_key_env, allow_http),
            stream=stream,
            strict=strict,
            max_tokens=max_tokens,
            temperature=temperature,
            prices=prices,
            options=options,
            settings=settings,
        )


class DecisionModel(Decider):
    """A model that only picks among options, for `TypedChoices`."""

    def __init__(
        self,
        model: PydanticAIModel | str,
        *,
        base_url: str | None = None,
        api_key_env: str | None = None,
        allow_http: bool = False,
        prices: Prices | None = None,
        min_confidence: float = MIN_CONFIDENCE,
    ) -> None:
        super().__init__(_source(model, base_url, api_key_env, allow_http), prices, min_confidence)


def providers_for(model: PydanticAIModel) -> list[Provider]:
    """A FallbackModel's models are tried in turn by Sayso, under its own rules for failover."""
    if isinstance(model, FallbackModel):
        return [provider for each in model.models for provider in providers_for(each)]
    if isinstance(model, LibraryDecisionModel):
        return [TypedChoices(DecisionModel(model))]
    return [PydanticAI(model)]


def _source(
    model: PydanticAIModel | str, base_url: str | None, api_key_env: str | None, allow_http: bool
) -> ModelSource:
    if isinstance(model, str):
        if ":" not in model:
            raise Misconfigured('Name the model with its provider, as in "mistral:my-model".')
        return NamedModel(model, base_url, api_key_env, allow_http)
    if not isinstance(model, Model):
        raise Misconfigured(f"{type(model).__name__} is not a model of Pydantic AI.")
    if isinstance(model, FallbackModel):
        raise Misconfigured("Give a FallbackModel to App or Failover, or wrap each of its models.")
    if base_url or api_key_env:
        raise Misconfigured("A model object takes its address and key from its own provider.")
    return AppModel(model)
