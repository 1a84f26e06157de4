"""The apps that the fleet serves. SAYSO_APP names one of them, and each reviews every row.

`actions` is the workload of `make bench`, and `sentences` is a table action from a plain sentence.
`remote` asks a model over HTTP.
"""

import os

from peer_sayso import make_app
from sayso import App, Context, OpenAI, Prompt, Reply
from sayso_driver import Model


def __getattr__(name: str) -> App:
    if name not in ("actions", "sentences", "remote"):
        raise AttributeError(name)
    app = make_app(os.environ["SAYSO_DATABASE_URL"])
    if name == "sentences":
        app.provider = None
        app.expose("track", operations=["find", "update"])
    elif name == "remote":
        app.provider = OpenAI("mock", base_url=os.environ["MODEL_URL"])
    else:
        app.provider = _Chatty()
    for number in range(int(os.environ["CATALOG"])):
        app.action(_touch, name=f"touch_{number}")
    return app


def _touch(ctx: Context, account: int) -> None:
    """Mark an account as seen."""


class _Chatty(Model):
    async def propose(self, prompt: Prompt) -> Reply:
        if prompt.intent.startswith("chat"):
            return Reply(text="A sentence of an ordinary length, in answer. " * 4)
        return await super().propose(prompt)
