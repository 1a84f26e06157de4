"""Listening on a channel. Messages can be lost, so nothing relies on them."""

import threading
from collections.abc import Callable
from typing import Any

import redis


class Subscription:
    def __init__(
        self, client: redis.Redis, channel: str, on_message: Callable[[bytes], None], poll: float
    ) -> None:
        self._client: Any = client
        self._channel, self._on_message, self._poll = channel, on_message, poll
        self._closed = threading.Event()
        self._tried = threading.Event()
        threading.Thread(target=self._listen, name="sayso-subscription", daemon=True).start()
        self._tried.wait()

    def _listen(self) -> None:
        while not self._closed.is_set():
            try:
                with self._client.pubsub() as pubsub:
                    pubsub.subscribe(self._channel)
                    while not self._closed.is_set():
                        message = pubsub.get_message(timeout=self._poll)
                        self._tried.set()
                        if message and message["type"] == "message":
                            self._on_message(message["data"])
            # Closing the client under a read surfaces as any of these.
            except (redis.RedisError, OSError, ValueError, AttributeError):
                self._tried.set()
                self._closed.wait(self._poll)

    def close(self) -> None:
        self._closed.set()
