"""The commands that every run pays for, sent straight on redis-py's connections.

Its client and pool do as much work for each round trip as the socket does.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import redis

Command = Sequence[str | bytes | float]


class Line:
    def __init__(self, client: redis.Redis) -> None:
        self._pool: Any = client.connection_pool
        self._idle: list[Any] = []
        self._most_idle = 8

    def send(self, *commands: Command) -> list[Any]:
        """One round trip. The replies are as Redis gives them, and the first error is raised."""
        replies = self.attempt(*commands)
        for reply in replies:
            if isinstance(reply, redis.ResponseError):
                raise reply
        return replies

    def attempt(self, *commands: Command) -> list[Any]:
        """A command that Redis refuses has its error for a reply."""
        if not commands:
            return []
        try:
            return self._exchange(self._take_idle(), commands)
        except (IndexError, redis.ConnectionError):  # none was idle, or it had died meanwhile
            return self._exchange(self._pool.get_connection(), commands)

    def close(self) -> None:
        self._most_idle = 0
        self._release_idle()

    def _take_idle(self) -> Any:
        # After a failover, Sentinel's pool disowns the connections to the old master.
        while not self._pool.owns_connection(connection := self._idle.pop()):
            self._pool.release(connection)
        return connection

    def _exchange(self, connection: Any, commands: Sequence[Command]) -> list[Any]:
        try:
            connection.send_packed_command(connection.pack_commands(commands))
            replies = [_reply(connection) for _ in commands]
        except BaseException:
            connection.disconnect()  # or the next caller would read these replies
            self._pool.release(connection)
            self._release_idle()  # for the pool to check, since they may have died with it
            raise
        if len(self._idle) < self._most_idle:
            self._idle.append(connection)
        else:
            self._pool.release(connection)
        return replies

    def _release_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._pool.release(self._idle.pop())


def _reply(connection: Any) -> Any:
    try:
        return connection.read_response()
    except redis.ResponseError as error:
        return error
