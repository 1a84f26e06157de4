"""Pydantic AI's other providers as kinds, and its models given to an App."""

import itertools
import subprocess
import sys

import httpx2
import pytest
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest, ModelResponse, ToolCallPart
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider

from sayso_core.errors import Misconfigured
from sayso_core.models.providers import ProviderError
from sayso_workers.providers.failover import Failover
from sayso_workers.providers.pydantic_ai import PydanticAI
from tests.providers.mock_server import MockServer, Raw, Say
from tests.providers.support import REFUND, pairs, prompt
from tests.providers.test_config import config

MODELS = {
    "openai": (OpenAIChatModel, OpenAIProvider),
    "anthropic": (AnthropicModel, AnthropicProvider),
    "google": (GoogleModel, GoogleProvider),
}


@pytest.fixture
def own_model(server, run):
    client = httpx2.AsyncClient(follow_redirects=True, timeout=60, headers={"x-app": "shop"})

    def make(vendor):
        model, provider = MODELS[vendor]
        return model(
            "mock", provider=provider(base_url=server.url, api_key="k", http_client=client)
        )

    yield make
    run(client.aclose())


@pytest.mark.parametrize("vendor", MODELS)
def test_an_apps_own_model_keeps_its_client_and_gets_saysos_guards(own_model, server, run, vendor):
    provider = Failover(own_model(vendor), attempts=1)

    def failure(played):
        server.play(played)
        with pytest.raises(ProviderError) as caught:
            run(provider.propose(prompt()))
        return caught.value.message

    server.play(Say(calls=[REFUND]))
    assert pairs(run(provider.propose(prompt()))) == [REFUND]
    assert server.requests[0].headers["x-app"] == "shop"
    with MockServer() as elsewhere:
        assert "redirect" in failure(Raw(status=307, headers={"location": elsewhere.url}))
    assert not elsewhere.requests
    endless = itertools.repeat(b" " * 65536, 1000)
    assert "reply_bytes" in failure(Raw(endless, headers={"content-type": "text/event-stream"}))
    assert "503" in failure(Raw(status=503))
    assert len(server.requests) == 4  # The SDK made no attempts of its own.


def test_the_apps_other_calls_to_its_model_are_left_alone(own_model, server, run):
    model = own_model("anthropic")
    run(PydanticAI(model).propose(prompt()))
    with MockServer() as elsewhere:
        server.play(Raw(status=307, headers={"location": f"{elsewhere.url}/v1/messages"}))
        elsewhere.play(Say("Moved."))
        assert run(model_request(model, [ModelRequest.user_text_prompt("hi")])).text == "Moved."


def test_a_fallback_model_fails_over_to_a_scripted_one(own_model, server, run):
    server.play(Raw(status=400))
    scripted = FunctionModel(lambda messages, info: ModelResponse([ToolCallPart(*REFUND)]))
    provider = Failover(FallbackModel(own_model("openai"), scripted))
    assert pairs(run(provider.propose(prompt()))) == [REFUND]


@pytest.mark.parametrize("kind", ["deepseek", "ollama", "google", "together", "openai-chat"])
def test_a_kind_of_the_library_sends_only_the_key_that_is_named(server, run, monkeypatch, kind):
    monkeypatch.setenv(f"{kind.partition('-')[0].upper()}_API_KEY", "vendors-key")
    monkeypatch.setenv("MODEL_KEY", "named-key")
    server.play(Say(calls=[REFUND]))
    for line in ("", 'api_key_env = "MODEL_KEY"'):
        built = config(f'kind = "{kind}"\nmodel = "m"\nbase_url = "{server.url}"\n{line}').build()
        assert pairs(run(built.propose(prompt()))) == [REFUND]
        run(built.aclose())
    unnamed, named = (str(request.headers) for request in server.requests)
    assert "vendors-key" not in unnamed + named
    assert "named-key" in named


def test_a_missing_key_or_an_unsafe_address_is_named_at_the_start(monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY", raising=False)
    with pytest.raises(Misconfigured, match="DEEPSEEK_API_KEY"):
        PydanticAI("deepseek:m").start()
    monkeypatch.setenv("OLLAMA_BASE_URL", "http://gpu.example/v1")
    with pytest.raises(Misconfigured, match="allow_http"):
        PydanticAI("ollama:m").start()


def test_an_app_without_a_model_never_imports_the_library(tmp_path):
    program = f"""
import sys, sayso.cli
from sayso import App
from sayso.config.providers import ProviderConfig
with App(database_url="sqlite:///{tmp_path}/app.db", provider=ProviderConfig().build()):
    assert not sys.modules.keys() & {{"pydantic_ai", "openai", "anthropic"}}
"""
    subprocess.run([sys.executable, "-c", program], check=True)
