import tomllib

import pytest
from pydantic import ValidationError

from sayso.config.providers import ProviderConfig
from sayso_core.state.runs import Attachment
from sayso_core.values import problems
from tests.providers.mock_server import Raw, Say
from tests.providers.support import ACTIONS, prompt


def config(text):
    return ProviderConfig.model_validate(tomllib.loads(text))


@pytest.mark.parametrize(
    ("text", "built"),
    [
        ("", "Local"),
        ('kind = "OpenAI"\nmodel = "m"', "OpenAI"),
        ('kind = "openai"\nmodel = "m"\nmode = "choices"', "TypedChoices"),
        ('kind = "anthropic"\nmodel = "m"\nprices = {input = 3}', "Anthropic"),
        ('kind = "http"\nbase_url = "https://planner.example"', "HttpProvider"),
    ],
)
def test_each_kind_builds_without_a_key_or_a_connection(text, built):
    assert [type(provider).__name__ for provider in config(text).build().providers] == [built]
    assert config(text).index() is config(text).transcriber() is None


def test_fallbacks_follow_in_order_with_their_own_attempts(server, run):
    failover = config(f"""
        kind = "openai"
        model = "m"
        base_url = "{server.url}/v1"
        attempts = 2
        deadline = "1m"
        [[fallbacks]]
        kind = "anthropic"
        model = "m"
        base_url = "{server.url}"
    """).build()
    server.play(*[Raw(status=503)] * 4, Say("Hello."))
    assert run(failover.propose(prompt())).text == "Hello."
    assert [r.path for r in server.requests] == ["/v1/chat/completions"] * 2 + ["/v1/messages"] * 3
    run(failover.aclose())


def test_other_models_share_the_key_only_if_they_share_the_address(server, run, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "k")
    settings = config(f"""
        kind = "openai"
        model = "m"
        base_url = "{server.url}/v1"
        api_key_env = "MODEL_KEY"
        transcription = {{model = "ears"}}
        embedding = {{model = "e", base_url = "{server.url}/other", attempts = 1}}
    """)
    server.play(Raw({"text": "hi"}))
    transcriber, index = settings.transcriber(), settings.index()
    run(transcriber.transcribe(Attachment(media_type="audio/wav", data="aGk=")))
    run(index.relevant(ACTIONS, "refund", 1))
    assert [(request.path, request.headers["authorization"]) for request in server.requests] == [
        ("/v1/audio/transcriptions", "Bearer k"),
        ("/other/embeddings", None),
    ]
    run(transcriber.aclose())
    run(index.aclose())


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('model = "m"', '`model` needs kind = "openai" or "anthropic" or "http"'),
        ('kind = "openai"', "needs a `model`"),
        ('kind = "http"', "needs a `base_url`"),
        ('mode = "choices"', 'needs kind = "openai"'),
        ('kind = "opnai"\nmodel = "m"', "is not a kind of provider"),
        ('kind = "typesafe"\nmodel = "m"\nmode = "tools"', "can only pick from choices"),
        ("attempts = 6", "attempts: Input should be less than or equal to 5"),
        ('deadline = "soon"', "not a duration"),
        ('embedding = {model = "e"}', "`embedding` needs a `base_url`"),
        ('kind = "http"\nbase_url = "https://a:hunter2@b.example"', "must not hold credentials"),
        ('kind = "openai"\nmodel = "m"\napi_key = "hunter2"', "api_key: Extra inputs"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_repeated(text, advice):
    with pytest.raises(ValidationError) as caught:
        config(text)
    assert advice in problems(caught.value)
    assert "hunter2" not in problems(caught.value)
