"""Addresses, keys, statuses and connections."""

import asyncio
import itertools
import json
import threading
import time
import traceback
from email.utils import formatdate

import httpx
import pytest

from sayso_core.errors import Misconfigured
from sayso_workers.providers.anthropic import Anthropic
from sayso_workers.providers.openai import OpenAI
from tests.providers.mock_server import MockServer, Raw, Say, completion
from tests.providers.support import KINDS, prompt

KEY = "hunter2-opaque-value"


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("http://models.example/v1", "allow_http"),
        ("http://localhost.example/v1", "allow_http"),
        (f"https://ana:{KEY}@models.example", "api_key_env"),
        (f"https://models.example/v1?api-key={KEY}", "api_key_env"),
        (f"https://models.example/v1?key={KEY}", "api_key_env"),
        ("localhost:8080", "an address like"),
        (f"https://ana:{KEY}", "an address like"),
    ],
)
def test_an_unsafe_address_is_refused_without_being_repeated(url, advice):
    with pytest.raises(Misconfigured, match=advice) as caught:
        OpenAI("m", base_url=url)
    assert KEY not in caught.value.message


def test_plain_http_needs_loopback_or_trust():
    for host in ("localhost", "127.0.0.1:8080", "[::1]"):
        assert host in OpenAI("m", base_url=f"http://{host}/v1").name
    assert "gpu.example" in OpenAI("m", base_url="http://gpu.example", allow_http=True).name


@pytest.mark.parametrize("tail", ["/v1", "/v1/", "/v1/chat/completions", "/v1?api-version=1"])
def test_an_address_may_be_written_in_the_usual_ways(model, server, tail):
    model("openai", base_url=server.url + tail).given(Say())
    assert server.requests[0].path == "/v1/chat/completions" + "?api-version=1" * ("?" in tail)


@pytest.mark.parametrize("kind", KINDS)
def test_the_key_is_read_at_start(model, server, monkeypatch, kind):
    monkeypatch.delenv("MODEL_KEY", raising=False)
    player = model(kind, api_key_env="MODEL_KEY")
    with pytest.raises(Misconfigured, match="MODEL_KEY"):
        player.provider.start(None)
    monkeypatch.setenv("MODEL_KEY", f"{KEY}\n")
    player.provider.start(None)
    player.given(Say())
    header, value = (
        ("x-api-key", KEY) if kind == "anthropic" else ("authorization", f"Bearer {KEY}")
    )
    assert server.requests[0].headers[header] == value


@pytest.mark.parametrize("pasted", [KEY, "gsk_Abcdefghijklmnopqrstuvwxyz"])
def test_a_key_pasted_in_place_of_its_name_is_not_shown(pasted):
    with pytest.raises(Misconfigured, match="api_key_env") as caught:
        OpenAI("m", api_key_env=pasted).start(None)
    assert pasted not in caught.value.message


@pytest.mark.parametrize(("kind", "vendor"), [("openai", OpenAI), ("anthropic", Anthropic)])
def test_a_vendors_key_is_the_default_only_for_that_vendor(
    model, server, monkeypatch, kind, vendor
):
    variable = f"{kind.upper()}_API_KEY"
    monkeypatch.setenv(variable, KEY)
    model(kind).given(Say())
    assert KEY not in str(server.requests[0].headers)
    monkeypatch.delenv(variable)
    with pytest.raises(Misconfigured, match=variable):
        vendor("m").start(None)


def test_hosted_openai_gets_its_own_names_for_the_limit_and_the_cache(run, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    bodies = []

    def answer(request):
        bodies.append(json.loads(request.content))
        return httpx.Response(200, json=completion(content="Hello."))

    provider = OpenAI("m", max_tokens=99)
    provider.start(httpx.AsyncClient(transport=httpx.MockTransport(answer)))
    for intent in ("one", "two"):
        run(provider.propose(prompt(intent)))
    assert (bodies[0]["max_completion_tokens"], bodies[0].get("max_tokens")) == (99, None)
    assert bodies[0]["prompt_cache_key"] == bodies[1]["prompt_cache_key"]


@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_an_error_holds_nothing_that_looks_like_a_key(model, status):
    body = {"error": {"message": f"Incorrect key {KEY}", "code": KEY, "type": KEY}}
    error = model("openai").fails(Raw(body, status))
    assert KEY not in "".join(traceback.format_exception(error))


@pytest.mark.parametrize("status", [400, 401, 403, 404, 408, 409, 422, 425, 429, 500, 503, 529])
def test_only_passing_faults_are_worth_another_attempt(model, status):
    error = model("openai").fails(Raw(b"<html>", status))
    assert error.retryable == (status in (408, 409, 425, 429) or status >= 500)
    assert str(status) in error.message


def test_an_empty_account_is_not_a_passing_fault(model):
    error = model("openai").fails(Raw({"error": {"code": "insufficient_quota"}}, 429))
    assert not error.retryable
    assert "billing" in error.message


def test_retry_after_is_read_as_seconds_or_a_date(model):
    def read(value, name="retry-after"):
        return model("openai").fails(Raw(status=429, headers={name: value})).retry_after

    assert (read("7"), read("-1"), read("1500", "retry-after-ms")) == (7, 0, 1.5)
    assert read(formatdate(time.time() + 600, usegmt=True)) == pytest.approx(600, abs=60)
    assert read("soon") is read("nan") is None


def test_a_redirect_is_not_followed_even_by_a_client_that_would(model, run):
    player, client = model("anthropic"), httpx.AsyncClient(follow_redirects=True)
    player.provider.start(client)
    with MockServer() as elsewhere:
        error = player.fails(Raw(status=307, headers={"location": elsewhere.url}))
    assert not elsewhere.requests
    assert not error.retryable
    run(client.aclose())


def test_the_apps_client_is_used_and_left_open(model, server, run):
    player, client = model("openai"), httpx.AsyncClient(headers={"x-app": "shop"})
    player.provider.start(client)
    player.given(Say())
    run(player.provider.aclose())
    assert server.requests[0].headers["x-app"] == "shop"
    assert not client.is_closed
    run(client.aclose())


def test_a_loopback_server_is_never_reached_through_a_proxy(model, monkeypatch):
    with MockServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert model("openai").given(Say("Direct.")).text == "Direct."


@pytest.mark.parametrize("content_type", ["application/json", "text/event-stream"])
def test_a_body_that_never_ends_stops_at_the_size_cap(model, content_type):
    endless = Raw(itertools.repeat(b" " * 65536, 1000), headers={"content-type": content_type})
    assert "reply_bytes" in model("openai").fails(endless).message


def test_cancelling_hangs_up(model, server, run):
    server.play(Raw(b"{", stall=True))

    async def cancel_midway():
        task = asyncio.create_task(model("openai").provider.propose(prompt()))
        await asyncio.to_thread(server.stalled.wait, 10)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled() and await asyncio.to_thread(server.hung_up.wait, 10)

    assert run(cancel_midway())


@pytest.mark.parametrize("kind", KINDS)
def test_calls_in_turn_share_one_connection(model, server, kind):
    player = model(kind)
    for _ in range(5):
        player.given(Say("Hello.", stream=True))
    assert len({request.port for request in server.requests}) < 5


def test_more_calls_than_httpx_allows_one_client_are_in_flight_together(model, server, run):
    together, provider = threading.Barrier(150), model("openai").provider

    def echo(request):
        together.wait(30)
        return Say(request.json["messages"][0]["content"])

    async def ask_all():
        return await asyncio.gather(*(provider.propose(prompt(str(n))) for n in range(150)))

    server.play(echo)
    assert [reply.text for reply in run(ask_all())] == [str(n) for n in range(150)]
