"""A few connections kept out of their pool, since a turn through it costs as much as a command."""

from collections.abc import Callable
from typing import Generic, TypeVar

Connection = TypeVar("Connection")


class Spares(Generic[Connection]):
    def __init__(self, most: int, release: Callable[[Connection], object]) -> None:
        self._most, self._release = most, release
        self._kept: list[Connection] = []

    def take(self) -> Connection | None:
        try:
            return self._kept.pop()
        except IndexError:
            return None

    def keep(self, connection: Connection) -> None:
        if len(self._kept) < self._most:
            self._kept.append(connection)
        else:
            self._release(connection)

    def release_all(self) -> None:
        """After one has failed: the rest may have died with it, and the pool replaces those."""
        while connection := self.take():
            self._release(connection)

    def close(self) -> None:
        self._most = 0
        self.release_all()
