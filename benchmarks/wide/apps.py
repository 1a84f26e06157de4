"""The apps that the fleet serves. SAYSO_APP names one of them."""

import os

from peer_sayso_plain import make_app
from sayso import App, Call, Context, OpenAI, Prompt, Reply


def __getattr__(name: str) -> App:
    if name not in ("plain", "chinook", "remote"):
        raise AttributeError(name)
    app = make_app(os.environ["SAYSO_DATABASE_URL"])
    if name == "chinook":
        app.provider = None
        app.expose("track", operations=["find", "update"])
    elif name == "remote":
        app.provider = OpenAI("mock", base_url=os.environ["MODEL_URL"])
    elif size := int(os.environ.get("CATALOG", 0)):
        app.provider = _Chatty()
        for number in range(size):
            app.action(_touch, name=f"touch_{number}")
    return app


def _touch(ctx: Context, account: int) -> None:
    """Mark an account as seen."""


class _Chatty:
    async def propose(self, prompt: Prompt) -> Reply:
        if prompt.intent.startswith("chat"):
            return Reply(text="A sentence of an ordinary length, in answer. " * 4)
        return Reply(calls=[Call(name="touch_0", arguments={"account": 1})])
