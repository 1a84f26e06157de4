"""App code that never returns ends its own run, and holds up no other."""

import asyncio

import pytest

from sayso_workers.agent_loop import app_code
from tests.agents.support import DONE, Model
from tests.support.shop import Gate, call


@pytest.mark.parametrize(
    ("part", "code"),
    [("lookup", "deadline"), ("context", "deadline"), ("input_guardrail", "guardrail")],
)
def test_a_run_ends_though_the_apps_code_hangs(shop, part, code):
    gate = Gate()

    def stuck(ctx, text: str = ""):
        if ctx.requester == "unlucky":
            gate()

    model = Model(lambda p: call("stuck") if p.intent == "look" else DONE)
    app = shop.app(provider=model, limits={"batch_deadline": 3})
    getattr(app, part)(stuck)
    shop.start(app)
    try:
        assert app.client("unlucky").ask("look", timeout=30).error.code == code
        assert app.client().ask("hello").state == "answered"
    finally:
        gate.opened.set()


class Silent:
    """An index, a transcriber and a memory that never answer."""

    def __init__(self):
        self.gate = Gate()

    async def relevant(self, *_):
        await asyncio.Future()

    transcribe = relevant

    def recall(self, *_):
        self.gate()


@pytest.mark.parametrize(
    ("part", "asked"),
    [
        ("index", {}),
        ("transcriber", {"attachments": [{"media_type": "audio/wav", "data": "AAAA"}]}),
        ("memory", {"conversation": "c"}),
    ],
)
def test_a_run_ends_though_a_part_that_the_app_brought_hangs(shop, monkeypatch, part, asked):
    monkeypatch.setattr(app_code, "PATIENCE", 1)
    silent, limits = Silent(), {"batch_deadline": 0.5, "tools": 1}
    app = shop.start(provider=Model(DONE), limits=limits, **{part: silent})
    try:
        error = app.client().ask("hello", timeout=30, **asked).error
    finally:
        silent.gate.opened.set()
    assert error.code == "deadline"
    assert error.message.startswith(f"The {part} took over 0.5 s")


@pytest.mark.parametrize("in_a_task", [False, True])
def test_an_index_that_exits_fails_its_run_and_no_other(shop, in_a_task):
    class Exiting:
        async def relevant(self, actions, query, limit):
            async def leave():
                raise SystemExit(1)

            if "exit" in query:
                await (asyncio.ensure_future(leave()) if in_a_task else leave())
            return actions[:limit]

    client = shop.start(provider=Model(DONE), limits={"tools": 1}, index=Exiting()).client()
    run = client.ask("exit", timeout=30)
    assert run.state == "failed" and "SystemExit" in run.error.message
    assert client.ask("hello", timeout=30).state == "answered"
