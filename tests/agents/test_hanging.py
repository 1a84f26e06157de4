"""App code that never returns ends its own run, and holds up no other."""

import pytest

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
