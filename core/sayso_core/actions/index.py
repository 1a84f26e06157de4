"""Choosing the few actions of a large catalog that a model gets to see."""

from collections.abc import Sequence
from typing import Protocol

from sayso_core.actions.catalog import Action


class Index(Protocol):
    """Like a provider, it may have `start(http)` and `async aclose()`, which the worker calls."""

    async def relevant(self, actions: Sequence[Action], query: str, limit: int) -> list[Action]:
        """Return at most `limit` of `actions`, best first."""
