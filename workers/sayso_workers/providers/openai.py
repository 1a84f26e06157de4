"""OpenAI, Azure, and any server that speaks their API, such as vLLM, Ollama or llama.cpp."""

import hashlib
import re
from typing import Any, Literal

import httpx
from openai import AsyncOpenAI
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.deepseek import DeepSeekProvider
from pydantic_ai.providers.openai import OpenAIProvider

from sayso_core.models.providers import Prompt
from sayso_core.values import JsonObject
from sayso_workers.providers.adapter.clients import (
    PLACEHOLDER_KEY,
    PLACEHOLDER_URL,
    endpoint_client,
)
from sayso_workers.providers.adapter.provider import ModelProvider
from sayso_workers.providers.adapter.sources import EndpointModel
from sayso_workers.providers.prices import Prices
from sayso_workers.providers.tools.toolbox import Toolbox
from sayso_workers.providers.transport.addresses import checked_url
from sayso_workers.providers.transport.openai_hosts import (
    AZURE_DEPLOYMENT,
    HOSTED,
    is_azure,
    is_openai,
    openai_endpoint,
)

Api = Literal["chat", "responses"]

_OPERATION = re.compile(r"(/chat/completions|/responses)?/*$")
_DEEPSEEK_MODEL = re.compile(r"deepseek-(chat|reasoner|flash|v\d)")


class OpenAI(ModelProvider):
    """A Provider and a Completer. `options` are further fields for each request's body."""

    def __init__(
        self,
        model: str,
        *,
        base_url: str = HOSTED,
        api_key_env: str | None = None,
        allow_http: bool = False,
        api: Api | None = None,
        stream: bool = True,
        strict: bool = False,
        max_tokens: int | None = None,
        temperature: float | None = None,
        prices: Prices | None = None,
        options: JsonObject | None = None,
        settings: JsonObject | None = None,
    ) -> None:
        url = checked_url(base_url, allow_http=allow_http)
        options, settings = dict(options or {}), dict(settings or {})
        if "reasoning_effort" in options:  # Each of the two APIs has its own field for it.
            settings["openai_reasoning_effort"] = options.pop("reasoning_effort")
        api = api or _default_api(url, model, settings)
        profile, name = _profile(url, model), model
        if api == "responses":
            settings.setdefault("openai_store", False)  # The API would keep every prompt.
            if deployment := AZURE_DEPLOYMENT.search(url.path):
                name = deployment[1]
        endpoint = openai_endpoint(str(_api_root(url, api)), api_key_env, allow_http)
        sdk = AsyncOpenAI(
            base_url=PLACEHOLDER_URL, api_key=PLACEHOLDER_KEY, http_client=endpoint_client(endpoint)
        )
        chat = OpenAIChatModel if is_openai(url) or is_azure(url) else _CompatibleChatModel
        built: Model = (OpenAIResponsesModel if api == "responses" else chat)(
            name, provider=OpenAIProvider(openai_client=sdk), profile=profile
        )
        self.model, self._at_openai = model, is_openai(url)
        super().__init__(
            EndpointModel(endpoint, built),
            stream=stream,
            strict=strict,
            max_tokens=max_tokens,
            temperature=temperature,
            prices=prices,
            options=options,
            settings=settings,
        )

    def _cache_settings(self, prompt: Prompt, toolbox: Toolbox) -> Any:
        if not self._at_openai:  # Other servers cache unasked, and may reject the field.
            return {}
        prefix = "\n".join([prompt.instructions, *toolbox.tools])
        return {"openai_prompt_cache_key": hashlib.sha256(prefix.encode()).hexdigest()[:32]}


class _CompatibleChatModel(OpenAIChatModel):
    def _map_model_response(self, message: ModelResponse) -> Any:
        sent: Any = super()._map_model_response(message)
        if sent:
            sent["content"] = sent.get("content") or ""  # Several servers refuse null.
            if reasoning := (message.provider_details or {}).get("reasoning_details"):
                sent["reasoning_details"] = reasoning
        return sent


def _default_api(url: httpx.URL, model: str, settings: JsonObject) -> Api:
    """Reasoning models use the Responses API where the server has it or the model needs it."""
    profile = OpenAIProvider.model_profile(model) or {}
    effort = settings.get("openai_reasoning_effort") or settings.get("thinking")
    reasons = effort != "none" and (effort or profile.get("openai_reasoning_enabled_by_default"))
    needs_it = reasons and profile.get("openai_chat_function_tools_require_reasoning_off")
    has_it = (is_openai(url) or is_azure(url)) and profile.get("openai_supports_reasoning")
    named = url.path.rstrip("/").endswith("/responses")
    return "responses" if needs_it or has_it or named else "chat"


def _api_root(url: httpx.URL, api: Api) -> httpx.URL:
    """People paste the address of an operation or of an Azure resource, as well as the root."""
    path = _OPERATION.sub("", url.path, count=1)
    if is_azure(url) and (path in ("", "/openai") or api == "responses"):
        root = f"{path.partition('/openai')[0]}/openai/v1"
        return url.copy_with(path=root).copy_remove_param("api-version")
    return url.copy_with(path=path)


def _profile(url: httpx.URL, model: str) -> Any:
    """Return what the library must know of the model and the server."""
    profile: Any = dict(OpenAIProvider.model_profile(model) or {})
    if url.host == "api.deepseek.com" or _DEEPSEEK_MODEL.match(model):
        profile |= DeepSeekProvider.model_profile(model) or {}
    # OpenAI's reasoning models reject `max_tokens`, and Ollama ignores its newer name.
    new_name = is_openai(url) or is_azure(url) or profile.get("openai_supports_reasoning", False)
    # Sayso shapes the schemas itself, and reads the arguments back by the same rules.
    return profile | {
        "openai_chat_supports_max_completion_tokens": new_name,
        "json_schema_transformer": None,
    }
