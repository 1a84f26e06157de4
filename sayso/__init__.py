"""Let AI change a production database safely."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sayso.app import App
    from sayso.config import from_toml
    from sayso.console.oidc import Oidc
    from sayso.feature import Feature
    from sayso_core.agents import Agent
    from sayso_core.calls import Call
    from sayso_core.changes import Change
    from sayso_core.context import Context
    from sayso_core.control import Source
    from sayso_core.conversations import Chat, ChatMessage, Memory
    from sayso_core.errors import Ask, Code, NotDelivered, Refuse, SaysoError
    from sayso_core.events import AuditEntry, Event
    from sayso_core.identity import Acting, Principal, Scope
    from sayso_core.limits import Limits
    from sayso_core.notifications import Notification
    from sayso_core.plans import Plan
    from sayso_core.providers import Message, Prompt, Provider, ProviderError, Reply, Usage
    from sayso_core.refs import Ref
    from sayso_core.reviews import Review
    from sayso_core.rulings import Ruling, Step, allow, confirm, deny
    from sayso_core.runs import Attachment, Overrides, Run, State
    from sayso_policies.budgets import Budget
    from sayso_policies.rules import Rule
    from sayso_producers.clients.approver import Approver, AsyncApprover
    from sayso_producers.clients.client import AsyncClient, Client
    from sayso_workers.providers.anthropic import Anthropic
    from sayso_workers.providers.failover import Failover
    from sayso_workers.providers.http import HttpProvider
    from sayso_workers.providers.local import Local
    from sayso_workers.providers.openai import OpenAI
else:
    # Names load on first use, so that a client never pays for importing the server.
    _HOMES = {
        "sayso.app": "App",
        "sayso.config": "from_toml",
        "sayso.console.oidc": "Oidc",
        "sayso.feature": "Feature",
        "sayso_core.agents": "Agent",
        "sayso_core.calls": "Call",
        "sayso_core.changes": "Change",
        "sayso_core.context": "Context",
        "sayso_core.control": "Source",
        "sayso_core.conversations": "Chat ChatMessage Memory",
        "sayso_core.errors": "Ask Code NotDelivered Refuse SaysoError",
        "sayso_core.events": "AuditEntry Event",
        "sayso_core.identity": "Acting Principal Scope",
        "sayso_core.limits": "Limits",
        "sayso_core.notifications": "Notification",
        "sayso_core.plans": "Plan",
        "sayso_core.providers": "Prompt Provider ProviderError Reply Usage Message",
        "sayso_core.refs": "Ref",
        "sayso_core.reviews": "Review",
        "sayso_core.rulings": "Ruling Step allow confirm deny",
        "sayso_core.runs": "Run State Attachment Overrides",
        "sayso_policies.budgets": "Budget",
        "sayso_policies.rules": "Rule",
        "sayso_producers.clients.approver": "Approver AsyncApprover",
        "sayso_producers.clients.client": "AsyncClient Client",
        "sayso_workers.providers.anthropic": "Anthropic",
        "sayso_workers.providers.failover": "Failover",
        "sayso_workers.providers.http": "HttpProvider",
        "sayso_workers.providers.local": "Local",
        "sayso_workers.providers.openai": "OpenAI",
    }

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(home), name)
        raise AttributeError(f"module 'sayso' has no attribute {name!r}")


__all__ = [
    "Acting", "Agent", "Anthropic", "App", "Approver", "Ask", "AsyncApprover", "AsyncClient",
    "Attachment", "AuditEntry", "Budget", "Call", "Change", "Chat", "ChatMessage", "Client",
    "Code", "Context", "Event", "Failover", "Feature", "HttpProvider", "Limits", "Local",
    "Memory", "Message", "NotDelivered", "Notification", "Oidc", "OpenAI", "Overrides", "Plan",
    "Principal", "Prompt", "Provider", "ProviderError", "Ref", "Refuse", "Reply", "Review",
    "Rule", "Ruling", "Run", "SaysoError", "Scope", "Source", "State", "Step", "Usage", "allow",
    "confirm", "deny", "from_toml",
]  # fmt: skip
