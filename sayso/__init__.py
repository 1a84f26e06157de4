"""Let AI change a production database safely."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sayso.app import App
    from sayso.config.toml_file import from_toml
    from sayso.feature import Feature
    from sayso.server.oidc import Oidc
    from sayso_core.access.identity import Acting, Principal, Scope
    from sayso_core.actions.calls import Call
    from sayso_core.actions.context import Context
    from sayso_core.actions.database_options import DatabaseOptions
    from sayso_core.actions.refs import Ref
    from sayso_core.errors import Ask, Code, NotDelivered, Refuse, SaysoError
    from sayso_core.limits import Limits
    from sayso_core.models.agents import Agent
    from sayso_core.models.conversations import Chat, ChatMessage, Memory
    from sayso_core.models.providers import Message, Prompt, Provider, ProviderError, Reply, Usage
    from sayso_core.oversight.control import Source
    from sayso_core.oversight.notifications import Notification
    from sayso_core.oversight.plans import Plan
    from sayso_core.review.changes import Change
    from sayso_core.review.reviews import Review
    from sayso_core.review.rulings import Ruling, Step, allow, confirm, deny
    from sayso_core.state.events import AuditEntry, Event
    from sayso_core.state.runs import Attachment, Overrides, Run, State
    from sayso_policies.budgets import Budget
    from sayso_policies.rules import Rule
    from sayso_producers.approver import Approver, AsyncApprover
    from sayso_producers.client import AsyncClient, Client
    from sayso_workers.providers.anthropic import Anthropic
    from sayso_workers.providers.failover import Failover
    from sayso_workers.providers.http import HttpProvider
    from sayso_workers.providers.local import Local
    from sayso_workers.providers.openai import OpenAI
else:
    # Names load on first use, so that a client never pays for importing the server.
    _HOMES = {
        "sayso.app": "App",
        "sayso.config.toml_file": "from_toml",
        "sayso.server.oidc": "Oidc",
        "sayso.feature": "Feature",
        "sayso_core.models.agents": "Agent",
        "sayso_core.actions.calls": "Call",
        "sayso_core.review.changes": "Change",
        "sayso_core.actions.context": "Context",
        "sayso_core.oversight.control": "Source",
        "sayso_core.models.conversations": "Chat ChatMessage Memory",
        "sayso_core.errors": "Ask Code NotDelivered Refuse SaysoError",
        "sayso_core.state.events": "AuditEntry Event",
        "sayso_core.access.identity": "Acting Principal Scope",
        "sayso_core.actions.database_options": "DatabaseOptions",
        "sayso_core.limits": "Limits",
        "sayso_core.oversight.notifications": "Notification",
        "sayso_core.oversight.plans": "Plan",
        "sayso_core.models.providers": "Prompt Provider ProviderError Reply Usage Message",
        "sayso_core.actions.refs": "Ref",
        "sayso_core.review.reviews": "Review",
        "sayso_core.review.rulings": "Ruling Step allow confirm deny",
        "sayso_core.state.runs": "Run State Attachment Overrides",
        "sayso_policies.budgets": "Budget",
        "sayso_policies.rules": "Rule",
        "sayso_producers.approver": "Approver AsyncApprover",
        "sayso_producers.client": "AsyncClient Client",
        "sayso_workers.providers.anthropic": "Anthropic",
        "sayso_workers.providers.failover": "Failover",
        "sayso_workers.providers.http": "HttpProvider",
        "sayso_workers.providers.local": "Local",
        "sayso_workers.providers.openai": "OpenAI",
    }

    def __getattr__(name: str) -> object:
        if name == "django":
            return import_module("sayso.django")
        for home, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(home), name)
        raise AttributeError(f"module 'sayso' has no attribute {name!r}")


__all__ = [
    "Acting", "Agent", "Anthropic", "App", "Approver", "Ask", "AsyncApprover", "AsyncClient",
    "Attachment", "AuditEntry", "Budget", "Call", "Change", "Chat", "ChatMessage", "Client",
    "Code", "Context", "DatabaseOptions", "Event", "Failover", "Feature", "HttpProvider", "Limits",
    "Local", "Memory", "Message", "NotDelivered", "Notification", "Oidc", "OpenAI", "Overrides",
    "Plan", "Principal", "Prompt", "Provider", "ProviderError", "Ref", "Refuse", "Reply", "Review",
    "Rule", "Ruling", "Run", "SaysoError", "Scope", "Source", "State", "Step", "Usage", "allow",
    "confirm", "deny", "from_toml",
]  # fmt: skip
