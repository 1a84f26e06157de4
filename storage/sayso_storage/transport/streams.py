"""The review streams, and the stream of answers to them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import redis

from sayso_storage.transport.connection import pipelined, reaching_redis, script

LISTED = "sayso:listed"
DECISIONS = "sayso:decisions"
_GROUP = "sayso"
_CONSUMER = "worker"  # All workers use one name, so that dead workers leave no consumer behind.
_MAX_ANSWERS = 100_000  # Approvers send their answers again, so trimming loses nothing.
_UNLISTED = script("unlisted")


def review_stream(tenant: str) -> str:
    return f"sayso:reviews:{tenant}"


def reply_channel(name: str) -> str:
    return f"sayso:answered:{name}"


class StreamEntry(NamedTuple):
    id: bytes
    fields: dict[bytes, bytes]


class Streams:
    def __init__(self, client: redis.Redis) -> None:
        self._client: Any = client

    def read_reviews(
        self, tenant: str, after: bytes, limit: int, seconds: float
    ) -> list[StreamEntry]:
        block = max(1, int(seconds * 1000)) if seconds else None
        with reaching_redis():
            return _entries(self._client.xread({review_stream(tenant): after}, limit, block))

    def unlisted(self, parked: Sequence[tuple[str, int]]) -> list[str]:
        """Given run ids and generations, return the ids whose review is missing from the stream."""
        with reaching_redis():
            found = self._client.eval(_UNLISTED, 1, LISTED, *(x for run in parked for x in run))
        return [id.decode() for id in found]

    def listed(self, cursor: int, limit: int) -> tuple[int, list[str]]:
        with reaching_redis():
            cursor, found = self._client.hscan(LISTED, cursor, count=limit)
        return cursor, [id.decode(errors="replace") for id in found]

    def add_answers(self, answers: Sequence[tuple[bytes, str]]) -> None:
        add = ("XADD", DECISIONS, "MAXLEN", "~", _MAX_ANSWERS, "*")
        with reaching_redis():
            pipelined(
                self._client, *((*add, "answer", data, "signature", by) for data, by in answers)
            )

    def read_answers(self, limit: int, seconds: float) -> list[StreamEntry]:
        new, block = {DECISIONS: ">"}, int(seconds * 1000)
        with reaching_redis():
            try:
                return _entries(self._client.xreadgroup(_GROUP, _CONSUMER, new, limit, block))
            except redis.ResponseError as error:
                self._create_group(error)
                return []

    def abandoned_answers(self, limit: int, idle: float) -> list[StreamEntry]:
        """Take over the answers that a worker read and never finished with."""
        with reaching_redis():
            try:
                found = self._client.xautoclaim(
                    DECISIONS, _GROUP, _CONSUMER, int(idle * 1000), count=limit
                )
            except redis.ResponseError as error:
                self._create_group(error)
                return []
        return [StreamEntry(id, fields or {}) for id, fields in found[1] if id]

    def finish_answers(self, ids: Sequence[bytes], replies: dict[str, bytes]) -> None:
        with reaching_redis():
            pipelined(
                self._client,
                *(("PUBLISH", reply_channel(name), said) for name, said in replies.items()),
                ("XACK", DECISIONS, _GROUP, *ids),
                ("XDEL", DECISIONS, *ids),
            )

    def drop_answers(self, is_unwanted: Callable[[str], bool]) -> None:
        """Delete answers that no worker has finished with, by their text."""
        with reaching_redis():
            for id, fields in self._client.xrange(DECISIONS):
                if is_unwanted(fields.get(b"answer", b"").decode(errors="replace")):
                    self._client.xdel(DECISIONS, id)

    def _create_group(self, cause: redis.ResponseError) -> None:
        if "WRONGTYPE" in str(cause):
            self._client.delete(DECISIONS)
        try:
            self._client.xgroup_create(DECISIONS, _GROUP, "0", mkstream=True)
        except redis.ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise
            # Another thread has just made the group. The second message is the embedded Redis's.
            if "NOGROUP" not in str(cause) and "requires the key to exist" not in str(cause):
                raise cause from None


def _entries(reply: Any) -> list[StreamEntry]:
    """Read the reply for one stream, which RESP3 gives as a dictionary and RESP2 as a list."""
    if not reply:
        return []
    entries = next(iter(reply.values()))[0] if isinstance(reply, dict) else reply[0][1]
    return [StreamEntry(id, fields) for id, fields in entries]
