"""Telling OpenAI's and Azure's own hosts from other servers that speak the same API."""

import re

import httpx

from sayso_workers.providers.transport.addresses import checked_url
from sayso_workers.providers.transport.endpoint import Endpoint

HOSTED = "https://api.openai.com/v1"
AZURE_DEPLOYMENT = re.compile(r"/openai/deployments/([^/]+)")

_AZURE_DOMAINS = (
    ".openai.azure.com", ".openai.azure.us", ".cognitiveservices.azure.com",
    ".services.ai.azure.com", ".api.cognitive.microsoft.com",
)  # fmt: skip


def is_openai(url: httpx.URL) -> bool:
    """Regional hosts, such as eu.api.openai.com, count too."""
    return url.scheme == "https" and f".{url.host}".endswith(".api.openai.com")


def is_azure(url: httpx.URL) -> bool:
    """A gateway in front of Azure has a host of its own, but keeps the path."""
    return url.host.endswith(_AZURE_DOMAINS) or bool(AZURE_DEPLOYMENT.search(url.path))


def openai_endpoint(base_url: str, api_key_env: str | None, allow_http: bool) -> Endpoint:
    """OPENAI_API_KEY goes to no other server unless it is named."""
    url = checked_url(base_url, allow_http=allow_http)
    return Endpoint(
        base_url,
        api_key_env=api_key_env or ("OPENAI_API_KEY" if is_openai(url) else None),
        allow_http=allow_http,
        key_headers=("authorization", "api-key") if is_azure(url) else ("authorization",),
    )
