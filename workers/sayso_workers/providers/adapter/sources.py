"""The three ways to come by a model: at an endpoint, by a provider's name, or from the app."""

import inspect
from functools import cached_property
from typing import Any

import httpx
from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import Provider, infer_provider, infer_provider_class

from sayso_core.errors import Misconfigured
from sayso_core.text.redaction import Redactor
from sayso_workers.providers.adapter.clients import PLACEHOLDER_KEY, guard_own_client, pooled_client
from sayso_workers.providers.transport.addresses import checked_url, checked_variable, read_key
from sayso_workers.providers.transport.connections import Connections
from sayso_workers.providers.transport.endpoint import Endpoint
from sayso_workers.providers.transport.openai_hosts import is_azure

_ADDRESS_PARAMETERS = ("base_url", "azure_endpoint", "api_base")


class EndpointModel:
    """A model whose client sends through an Endpoint."""

    def __init__(self, endpoint: Endpoint, model: Model) -> None:
        self.model = model
        self.name = f"{endpoint.url} {model.model_name}"
        self._endpoint = endpoint

    def start(self, http: httpx.AsyncClient | None = None) -> None:
        self._endpoint.start(http)

    async def aclose(self) -> None:
        await self._endpoint.aclose()


class AppModel:
    """A model that the app built. Its client stays the app's to close."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.name = f"{model.system} {model.model_name}"

    @property
    def model(self) -> Model:
        guard_own_client(self._model)  # The library replaces a client that has been closed.
        return self._model

    def start(self, http: httpx.AsyncClient | None = None) -> None:
        pass

    async def aclose(self) -> None:
        pass


class NamedModel:
    """A model named as `provider:model`. It is built at the start, when keys are read."""

    def __init__(
        self, name: str, base_url: str | None, api_key_env: str | None, allow_http: bool
    ) -> None:
        self._id, self._kind = name, name.partition(":")[0]
        self._class = provider_class(self._kind)
        self._parameters = inspect.signature(self._class).parameters if self._class else {}
        self._url = checked_url(base_url, allow_http=allow_http) if base_url else None
        self._variable = checked_variable(api_key_env)
        self._allow_http = allow_http
        self._connections = Connections()
        self._address = next((p for p in _ADDRESS_PARAMETERS if p in self._parameters), None)
        if base_url and not self._address:
            raise Misconfigured(f'The kind "{self._kind}" takes no `base_url`.')
        if api_key_env and "api_key" not in self._parameters:
            raise Misconfigured(f'The kind "{self._kind}" takes no `api_key_env`.')
        self.name = f"{self._url or self._kind} {name.partition(':')[2]}"

    @cached_property
    def model(self) -> Model:
        try:
            model = infer_model(self._id, self._provider)
        except (UserError, ImportError) as error:
            raise Misconfigured(Redactor().text(str(error))) from None
        if "http_client" in self._parameters and model.base_url:
            # The address may have come from an environment variable.
            checked_url(model.base_url, allow_http=self._allow_http)
        return model

    def start(self, http: httpx.AsyncClient | None = None) -> None:
        self._connections.start(http)
        _ = self.model

    async def aclose(self) -> None:
        await self._connections.aclose()

    def _provider(self, kind: str) -> Provider[Any]:
        if self._class is None:
            return infer_provider(kind)
        arguments: dict[str, Any] = {}
        if "http_client" in self._parameters:
            arguments["http_client"] = pooled_client(self._connections)
        if self._url and self._address:
            arguments[self._address] = str(self._url)
            # A vendor's key goes to no other server unless it is named.
            at_azure = kind.startswith("azure") and is_azure(self._url)
            if {"api_key", "http_client"} <= self._parameters.keys() and not at_azure:
                arguments["api_key"] = PLACEHOLDER_KEY
        if self._variable:
            arguments["api_key"] = read_key(self._variable)
        return self._class(**arguments)


def provider_class(kind: str) -> type[Provider[Any]] | None:
    """Return None for Pydantic AI's gateway, which has no class of its own."""
    if kind.startswith("gateway/"):
        return None
    try:
        return infer_provider_class("openai" if kind == "openai-decisions" else kind)
    except ImportError as error:
        raise Misconfigured(f'The kind "{kind}" needs another package. {error}') from None
    except (ValueError, UserError):
        raise Misconfigured(
            f'"{kind}" is not a kind of provider. Use "local", "openai", "anthropic", "http", '
            'or one of Pydantic AI\'s, such as "azure", "google", "bedrock" or "ollama".'
        ) from None
