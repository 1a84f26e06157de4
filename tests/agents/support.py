"""Scripted models for the tests of this folder."""

import asyncio
import inspect
import json

from sayso import Call, Reply
from tests.support.shop import Gate, call

FIND = call("find_customer", where=[{"column": "id", "op": "eq", "value": 1}])
DONE = Reply(text="Done.")


class Model:
    """Gives its replies in turn, and repeats the last. One may be a function of the prompt."""

    def __init__(self, *replies):
        self.replies, self.prompts = list(replies), []

    async def propose(self, prompt):
        self.prompts.append(prompt)
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply(prompt) if callable(reply) else reply
        reply = await reply if inspect.isawaitable(reply) else reply
        return Reply(calls=[reply]) if isinstance(reply, Call) else reply

    @property
    def said(self):
        """The role and text of each message in the last prompt."""
        return [(message.role, message.text) for message in self.prompts[-1].messages]

    @property
    def result(self):
        return json.loads(self.prompts[-1].messages[-1].text)

    @property
    def offered(self):
        return [action.name for action in self.prompts[-1].actions]

    @property
    def everything(self):
        return repr([(p.intent, p.messages, p.instructions, p.context) for p in self.prompts])


class Held(Gate):
    """A reply that waits until the test lets it go."""

    def __init__(self, reply):
        super().__init__()
        self.reply, self.aborted = reply, Gate().reached

    async def __call__(self, prompt):
        self.reached.set()
        try:
            while not self.opened.is_set():
                await asyncio.sleep(0.005)
        except asyncio.CancelledError:
            self.aborted.set()
            raise
        return self.reply


def start(shop, model, *agents, **options):
    app = shop.app(provider=model, **options)
    for agent in agents:
        app.agent(agent)
    return shop.start(app).client("ana")


def commit(client, run):
    client.approve(run)
    return client.wait(run)


def events(client, run, *kinds):
    found = client.events(run)
    return [(event.kind, event.data) for event in found if event.kind in kinds]


def batch(run):
    return [(action.name, action.arguments) for action in run.review.actions]
