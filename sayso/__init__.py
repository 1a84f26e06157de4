"""Let AI change a production database safely."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sayso.app import App
    from sayso.config import from_toml
    from sayso.feature import Feature
    from sayso_core.agents import Agent
    from sayso_core.calls import Call
    from sayso_core.changes import Change
    from sayso_core.context import Context
    from sayso_core.control import Source
    from sayso_core.errors import Ask, Code, NotDelivered, Refuse, SaysoError
    from sayso_core.events import AuditEntry, Event
    from sayso_core.identity import Acting, Principal, Scope
    from sayso_core.limits import Limits
    from sayso_core.providers import Prompt, Provider, ProviderError, Reply, Usage
    from sayso_core.refs import Ref
    from sayso_core.reviews import Review
    from sayso_core.rulings import Ruling, Step, allow, confirm, deny
    from sayso_core.runs import Run, State
    from sayso_policies.budgets import Budget
    from sayso_policies.rules import Rule
    from sayso_producers.clients.approver import Approver, AsyncApprover
    from sayso_producers.clients.client import AsyncClient, Client
else:
    # Names load on first use, so that a client never pays for importing the server.
    _HOMES = {
        "sayso.app": "App",
        "sayso.config": "from_toml",
        "sayso.feature": "Feature",
        "sayso_core.agents": "Agent",
        "sayso_core.calls": "Call",
        "sayso_core.changes": "Change",
        "sayso_core.context": "Context",
        "sayso_core.control": "Source",
        "sayso_core.errors": "Ask Code NotDelivered Refuse SaysoError",
        "sayso_core.events": "AuditEntry Event",
        "sayso_core.identity": "Acting Principal Scope",
        "sayso_core.limits": "Limits",
        "sayso_core.providers": "Prompt Provider ProviderError Reply Usage",
        "sayso_core.refs": "Ref",
        "sayso_core.reviews": "Review",
        "sayso_core.rulings": "Ruling Step allow confirm deny",
        "sayso_core.runs": "Run State",
        "sayso_policies.budgets": "Budget",
        "sayso_policies.rules": "Rule",
        "sayso_producers.clients.approver": "Approver AsyncApprover",
        "sayso_producers.clients.client": "AsyncClient Client",
    }

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(home), name)
        raise AttributeError(f"module 'sayso' has no attribute {name!r}")


__all__ = [
    "Acting", "Agent", "App", "Approver", "Ask", "AsyncApprover", "AsyncClient", "AuditEntry",
    "Budget", "Call", "Change", "Client", "Code", "Context", "Event", "Feature", "Limits",
    "NotDelivered", "Principal", "Prompt", "Provider", "ProviderError", "Ref", "Refuse",
    "Reply", "Review", "Rule", "Ruling", "Run", "SaysoError", "Scope", "Source", "State",
    "Step", "Usage", "allow", "confirm", "deny", "from_toml",
]  # fmt: skip
