"""The commands that every run pays for, sent straight on redis-py's connections.

Its client and pool do as much work for each round trip as the socket does.
"""

from collections.abc import Sequence
from typing import Any

import redis

Command = Sequence[str | bytes | float]


class Line:
    def __init__(self, client: redis.Redis) -> None:
        self._pool: Any = client.connection_pool
        self._idle: list[Any] = []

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
            return self._exchange(self._idle.pop(), commands)
        except (IndexError, redis.ConnectionError):  # none was idle, or it had died meanwhile
            return self._exchange(self._pool.get_connection(), commands)

    def close(self) -> None:
        while self._idle:
            self._pool.release(self._idle.pop())

    def _exchange(self, connection: Any, commands: Sequence[Command]) -> list[Any]:
        try:
            connection.send_packed_command(connection.pack_commands(commands))
            replies = [_reply(connection) for _ in commands]
        except BaseException:
            connection.disconnect()  # or the next caller would read these replies
            self._pool.release(connection)
            raise
        self._idle.append(connection)
        return replies


def _reply(connection: Any) -> Any:
    try:
        return connection.read_response()
    except redis.ResponseError as error:
        return error
