"""Anthropic's Messages API."""

from dataclasses import replace

from anthropic import AsyncAnthropic
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from sayso_core.values import JsonObject
from sayso_workers.providers.adapter.clients import (
    PLACEHOLDER_KEY,
    PLACEHOLDER_URL,
    endpoint_client,
)
from sayso_workers.providers.adapter.provider import ModelProvider
from sayso_workers.providers.adapter.sources import EndpointModel
from sayso_workers.providers.prices import Prices
from sayso_workers.providers.transport.endpoint import Endpoint

HOSTED = "https://api.anthropic.com"


class _Model(AnthropicModel):
    def customize_request_parameters(
        self, model_request_parameters: ModelRequestParameters
    ) -> ModelRequestParameters:
        """Sayso has shaped the tools' schemas, and copying them would be half of a call's CPU."""
        tools = model_request_parameters.function_tools
        rest = replace(model_request_parameters, function_tools=[])
        return replace(super().customize_request_parameters(rest), function_tools=tools)


class Anthropic(ModelProvider):
    """`options` are further fields for each request's body, such as `thinking`."""

    def __init__(
        self,
        model: str,
        *,
        base_url: str = HOSTED,
        api_key_env: str | None = None,
        allow_http: bool = False,
        stream: bool = True,
        max_tokens: int = 8192,
        prices: Prices | None = None,
        options: JsonObject | None = None,
        settings: JsonObject | None = None,
    ) -> None:
        base_url = base_url.rstrip("/").removesuffix("/v1/messages").removesuffix("/v1")
        endpoint = Endpoint(
            base_url,
            # ANTHROPIC_API_KEY goes to no other server unless it is named.
            api_key_env=api_key_env or ("ANTHROPIC_API_KEY" if base_url == HOSTED else None),
            allow_http=allow_http,
            key_headers=("x-api-key",),
        )
        sdk = AsyncAnthropic(
            base_url=PLACEHOLDER_URL, api_key=PLACEHOLDER_KEY, http_client=endpoint_client(endpoint)
        )
        provider = AnthropicProvider(anthropic_client=sdk)
        self.model = model
        super().__init__(
            EndpointModel(endpoint, _Model(model, provider=provider)),
            stream=stream,
            max_tokens=max_tokens,
            prices=prices,
            options=options,
            settings=settings,
        )
