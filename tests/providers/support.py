"""Actions, prompts and providers for the tests of this folder."""

from decimal import Decimal
from functools import partial
from typing import Any

import pytest
from pydantic import BaseModel

from sayso_core.actions.signatures import action_from
from sayso_core.models.providers import Message, Prompt, ProviderError
from sayso_workers.providers.anthropic import Anthropic
from sayso_workers.providers.http import HttpProvider
from sayso_workers.providers.openai import OpenAI
from sayso_workers.providers.pydantic_ai import PydanticAI

VENDORS = ("openai", "anthropic")
KINDS = (*VENDORS, "responses", "http")
_CLASSES = {"openai": OpenAI, "anthropic": Anthropic, "responses": partial(OpenAI, api="responses")}


class Line(BaseModel):
    title: str
    tags: list[str] = []


def refund(ctx, order: int, amount: Decimal, note: str = ""):
    """Refund part of an order."""


def restock(ctx, lines: list[Line], extra: dict[str, Any] | None = None, code: str = ""):
    """Put items back on the shelf."""


def ping(ctx):
    """Check that the shop is open."""


ACTIONS = [action_from(function, kind="write") for function in (refund, restock, ping)]
REFUND = ("refund", {"order": 7, "amount": 20})


def prompt(intent="refund 20 on order 7", **parts):
    usual = {"messages": [Message(role="user", text=intent)], "actions": ACTIONS}
    return Prompt(intent=intent, **usual | parts)


def pairs(reply):
    return [(call.name, call.arguments) for call in reply.calls]


class Model:
    def __init__(self, kind, server, run, **settings):
        self.server, self.run = server, run
        if kind == "http":
            self.provider = HttpProvider(f"{server.url}/plan", **settings)
        elif kind not in _CLASSES:
            self.provider = PydanticAI(
                f"{kind}:{settings.pop('model', 'mock')}", base_url=server.url, **settings
            )
        else:
            vendor = _CLASSES[kind]
            self.provider = vendor(**{"model": "mock", "base_url": f"{server.url}/v1"} | settings)

    def given(self, played, **parts):
        """The provider's Reply when the server plays this."""
        self.server.play(played)
        return self.run(self.provider.propose(prompt(**parts)))

    def fails(self, played, **parts):
        with pytest.raises(ProviderError) as caught:
            self.given(played, **parts)
        return caught.value

    @property
    def sent(self):
        return self.server.requests[-1].json
