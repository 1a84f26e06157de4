"""Who is asking, and what they may do."""

from enum import StrEnum
from typing import Any

from pydantic import field_validator

from sayso_core.values import Name, Value, did_you_mean

DEFAULT_TENANT = "default"


class Scope(StrEnum):
    SUBMIT = "agents:submit"
    READ = "agents:read"
    APPROVE = "agents:approve"
    ACT_AS = "agents:act_as"
    REVOKE = "agents:revoke"
    RESTORE = "agents:restore"
    SIMULATE = "agents:simulate"
    EXECUTE = "agents:execute"
    AUDIT = "agents:audit"
    ERASE = "agents:erase"

    @classmethod
    def parse(cls, word: str) -> "Scope":
        """Read a scope with or without its prefix."""
        known = {scope.name.lower(): scope for scope in cls}
        short = word.strip().lower().removeprefix("agents:")
        if short not in known:
            raise ValueError(
                f"{word!r} is not a scope.{did_you_mean(short, known)} "
                f"The scopes are {', '.join(known)}."
            )
        return known[short]


class Principal(Value):
    name: Name
    tenant: Name = DEFAULT_TENANT
    scopes: frozenset[Scope] = frozenset()
    roles: tuple[Name, ...] = ()
    is_agent: bool = False
    token_id: str | None = None  # This is None when the host application vouches for them.
    delegated_by: tuple[Name, ...] = ()  # These are the grantors, starting with the first.
    # These patterns narrow the catalog. None allows all of it.
    actions: tuple[str, ...] | None = None

    @field_validator("scopes", mode="before")
    @classmethod
    def _allow_short_scopes(cls, scopes: Any) -> Any:
        return [scope if scope in _SCOPES else Scope.parse(scope) for scope in scopes]


_SCOPES = frozenset(Scope)


class Acting(Value):
    """A principal, and the requester and conversation that it speaks for, if any."""

    principal: Principal
    requester: Name | None = None
    conversation: Name | None = None

    @property
    def name(self) -> str:
        return self.requester or self.principal.name

    @property
    def for_another(self) -> bool:
        return self.name != self.principal.name
