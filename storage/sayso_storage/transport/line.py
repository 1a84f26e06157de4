"""The commands that every run pays for, sent straight on redis-py's connections.

Its client and pool do as much work for each round trip as the socket does.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import redis

from sayso_storage.spares import Spares

Command = Sequence[str | bytes | float]


class Line:
    def __init__(self, client: redis.Redis) -> None:
        self._pool: Any = client.connection_pool
        self._spares = Spares[Any](8, self._pool.release)
        self.close = self._spares.close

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
        if spare := self._take_spare():
            with suppress(redis.ConnectionError):  # it died while it was idle
                return self._exchange(spare, commands)
        return self._exchange(self._pool.get_connection(), commands)

    def _take_spare(self) -> Any:
        # After a failover, Sentinel's pool disowns the connections to the old master.
        while (spare := self._spares.take()) and not self._pool.owns_connection(spare):
            self._pool.release(spare)
        return spare

    def _exchange(self, connection: Any, commands: Sequence[Command]) -> list[Any]:
        try:
            connection.send_packed_command(connection.pack_commands(commands))
            replies = [_reply(connection) for _ in commands]
        except BaseException:
            connection.disconnect()  # or the next caller would read these replies
            self._pool.release(connection)
            self._spares.release_all()
            raise
        self._spares.keep(connection)
        return replies


def _reply(connection: Any) -> Any:
    try:
        return connection.read_response()
    except redis.ResponseError as error:
        return error
