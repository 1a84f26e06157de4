"""The review streams, and the stream of answers to them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import redis

from sayso_storage.transport.connection import reaching_redis, script

LISTED = "sayso:listed"
DECISIONS = "sayso:decisions"
_GROUP = "sayso"
_CONSUMER = "worker"  # one name for all, so that dead workers leave none behind
_MOST_ANSWERS = 100_000  # approvers send again, so trimming loses nothing
_UNLISTED = script("unlisted")


def review_stream(tenant: str) -> str:
    return f"sayso:reviews:{tenant}"


def reply_channel(name: str) -> str:
    return f"sayso:answered:{name}"


class Entry(NamedTuple):
    id: bytes
    fields: dict[bytes, bytes]


class Streams:
    def __init__(self, client: redis.Redis) -> None:
        self._client: Any = client

    def read_reviews(self, tenant: str, after: bytes, limit: int, seconds: float) -> list[Entry]:
        with reaching_redis():
            block = max(1, int(seconds * 1000)) if seconds else None
            return _entries(self._client.xread({review_stream(tenant): after}, limit, block))

    def unlisted(self, parked: Sequence[tuple[str, int]]) -> list[str]:
        """Of these run ids and generations, the ids whose review is missing."""
        with reaching_redis():
            found = self._client.eval(_UNLISTED, 1, LISTED, *(x for run in parked for x in run))
        return [id.decode() for id in found]

    def listed(self, cursor: int, limit: int) -> tuple[int, list[str]]:
        with reaching_redis():
            cursor, found = self._client.hscan(LISTED, cursor, count=limit)
        return cursor, [id.decode(errors="replace") for id in found]

    def add_answers(self, answers: Sequence[tuple[bytes, str]]) -> None:
        with reaching_redis(), self._client.pipeline(transaction=False) as pipeline:
            for answer, signature in answers:
                fields = {"answer": answer, "signature": signature}
                pipeline.xadd(DECISIONS, fields, maxlen=_MOST_ANSWERS)
            pipeline.execute()

    def read_answers(self, limit: int, seconds: float) -> list[Entry]:
        with reaching_redis():
            try:
                block = int(seconds * 1000)
                found = self._client.xreadgroup(_GROUP, _CONSUMER, {DECISIONS: ">"}, limit, block)
            except redis.ResponseError as error:
                self._create_group(error)
                return []
        return _entries(found)

    def abandoned_answers(self, limit: int, idle: float) -> list[Entry]:
        """Those that a worker read and never finished with."""
        with reaching_redis():
            try:
                found = self._client.xautoclaim(
                    DECISIONS, _GROUP, _CONSUMER, int(idle * 1000), count=limit
                )
            except redis.ResponseError as error:
                self._create_group(error)
                return []
        return [Entry(id, fields or {}) for id, fields in found[1] if id]

    def finish_answers(self, ids: Sequence[bytes], replies: dict[str, bytes]) -> None:
        with reaching_redis(), self._client.pipeline(transaction=False) as pipeline:
            for name, acknowledgements in replies.items():
                pipeline.publish(reply_channel(name), acknowledgements)
            pipeline.xack(DECISIONS, _GROUP, *ids).xdel(DECISIONS, *ids).execute()

    def _create_group(self, cause: redis.ResponseError) -> None:
        if "WRONGTYPE" in str(cause):
            self._client.delete(DECISIONS)
        try:
            self._client.xgroup_create(DECISIONS, _GROUP, "0", mkstream=True)
        except redis.ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise
            if "NOGROUP" not in str(cause):
                raise cause from None


def _entries(reply: Any) -> list[Entry]:
    return [Entry(*entry) for _, entries in reply or () for entry in entries]
