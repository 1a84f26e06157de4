"""Grants as callers ask for and see them."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from sayso_core.access.identity import Scope
from sayso_core.values import Input, Name, Seconds, Value

LONGEST_GRANT = 366 * 86400


def _scope(word: Any) -> Any:
    return Scope.parse(word) if isinstance(word, str) else word


class GrantRequest(Input):
    name: Name
    scopes: tuple[Annotated[Scope, BeforeValidator(_scope)], ...] = Field(min_length=1)
    actions: tuple[Name, ...] | None = Field(None, max_length=100)
    expires: Annotated[Seconds, Field(le=LONGEST_GRANT)] = 3600
    reason: str = Field(max_length=1000, pattern=r"\S")


class Delegation(Value):
    id: str
    name: str
    parent_id: str | None
    delegated_by: tuple[str, ...]
    scopes: tuple[Scope, ...]
    actions: tuple[str, ...] | None
    created_at: datetime
    expires_at: datetime | None
    revoked: bool


class Grant(Value):
    token: str | None = Field(repr=False)  # Only the first answer holds the token.
    delegation: Delegation


class Delegations(Value):
    delegations: tuple[Delegation, ...]
    next: str | None = None
