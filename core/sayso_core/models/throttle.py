"""A limit on model calls that every worker shares."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol


class Throttle(Protocol):
    def slot(
        self, name: str, *, per_minute: int | None, concurrency: int | None
    ) -> AbstractAsyncContextManager[None]:
        """Wait until one more call to `name` fits both limits, and hold its place meanwhile."""
