"""The review streams, and the stream of answers to them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import redis

from sayso_storage.transport.connection import reaching_redis, script
from sayso_storage.transport.line import Line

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


class StreamEntry(NamedTuple):
    id: bytes
    fields: dict[bytes, bytes]


class Streams:
    def __init__(self, client: redis.Redis) -> None:
        self._client: Any = client
        self._line = Line(client)
        self.close = self._line.close

    def read_reviews(
        self, tenant: str, after: bytes, limit: int, seconds: float
    ) -> list[StreamEntry]:
        block = ("BLOCK", max(1, int(seconds * 1000))) if seconds else ()
        with reaching_redis():
            return self._read(
                "XREAD", "COUNT", limit, *block, "STREAMS", review_stream(tenant), after
            )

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
        add = ("XADD", DECISIONS, "MAXLEN", "~", _MOST_ANSWERS, "*")
        with reaching_redis():
            self._line.send(*((*add, "answer", data, "signature", by) for data, by in answers))

    def read_answers(self, limit: int, seconds: float) -> list[StreamEntry]:
        read = ("XREADGROUP", "GROUP", _GROUP, _CONSUMER, "COUNT", limit)
        with reaching_redis():
            try:
                return self._read(*read, "BLOCK", int(seconds * 1000), "STREAMS", DECISIONS, ">")
            except redis.ResponseError as error:
                self._create_group(error)
                return []

    def abandoned_answers(self, limit: int, idle: float) -> list[StreamEntry]:
        """Those that a worker read and never finished with."""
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
            self._line.send(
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

    def _read(self, *command: str | bytes | int) -> list[StreamEntry]:
        (reply,) = self._line.send(command)
        streams = reply.items() if isinstance(reply, dict) else reply or ()  # RESP3 or RESP2
        return [
            StreamEntry(id, dict(zip(fields[::2], fields[1::2], strict=True)))
            for _, entries in streams
            for id, fields in entries
        ]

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
