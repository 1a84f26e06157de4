"""Reading reviews from a tenant's stream, and answering them with a signature."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Self

import redis
from pydantic import ValidationError

from sayso_core.access.signing import Token
from sayso_core.errors import Unavailable
from sayso_core.review.reviews import Review
from sayso_core.values import JsonObject
from sayso_producers.answer_sender import AnswerSender
from sayso_producers.operations.runs import decision_on
from sayso_storage.transport.connection import check, connect
from sayso_storage.transport.streams import StreamEntry, Streams

log = logging.getLogger("sayso")

_PAGE = 256
_BLOCK = 1  # seconds


class _Reader:
    """Each open review once: first those that are waiting, then new ones as they come."""

    def __init__(self, streams: Streams, tenant: str, timeout: float | None) -> None:
        self._streams, self._tenant = streams, tenant
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout
        self._after = b"0"
        self.done = False

    def next_page(self) -> list[Review]:
        seconds = max(0, min(_BLOCK, self._deadline - time.monotonic()))
        try:
            entries = self._streams.read_reviews(self._tenant, self._after, _PAGE, seconds)
        except Unavailable as error:
            if not seconds:
                raise
            log.warning("%s Trying again.", error)
            time.sleep(seconds)
            return []
        self.done = not seconds and len(entries) < _PAGE
        self._after = entries[-1].id if entries else self._after
        return [review for entry in entries if (review := _parse(entry))]


def _parse(entry: StreamEntry) -> Review | None:
    with suppress(ValidationError):
        return Review.model_validate_json(entry.fields.get(b"review", b""))
    log.warning("An entry on the review stream is not a review, and was passed over.")
    return None


class _OnStreams:
    def __init__(self, redis_url: str | redis.Redis, token: str, *, timeout: float = 30) -> None:
        """`timeout` is how long an answer waits for a worker to store it."""
        self._token = Token.parse(token)
        self._owns_client = isinstance(redis_url, str)
        self._client = connect(redis_url, _BLOCK) if isinstance(redis_url, str) else redis_url
        check(self._client)
        self._streams = Streams(self._client)
        self._sender = AnswerSender(self._client, self._streams, self._token, timeout)

    def _answer(self, review: Review, verdict: str, **said: Any) -> Future[None]:
        return self._sender.send(*decision_on(review, verdict, **said))

    def close(self) -> None:
        self._sender.close()
        if self._owns_client:
            self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Approver(_OnStreams):
    """Answers return once they are in the database, and raise SaysoError if they do not count."""

    def reviews(self, timeout: float | None = None) -> Iterator[Review]:
        """Open reviews, oldest first, and then new ones for `timeout` seconds or for ever."""
        reader = _Reader(self._streams, self._token.tenant, timeout)
        while not reader.done:
            yield from reader.next_page()

    def approve(
        self,
        review: Review,
        reason: str = "Approved.",
        *,
        only: Sequence[str] | None = None,
        without: Sequence[str] | None = None,
        edit: Mapping[str, JsonObject] | None = None,
        **acting: str | None,
    ) -> None:
        self._answer(
            review, "approve", reason=reason, only=only, without=without, edit=edit, **acting
        ).result()

    def reject(self, review: Review, reason: str, **acting: str | None) -> None:
        self._answer(review, "reject", reason=reason, **acting).result()


class AsyncApprover(_OnStreams):
    """`Approver` for asyncio."""

    async def reviews(self, timeout: float | None = None) -> AsyncIterator[Review]:
        reader = _Reader(self._streams, self._token.tenant, timeout)
        while not reader.done:
            for review in await asyncio.to_thread(reader.next_page):
                yield review

    async def approve(self, review: Review, reason: str = "Approved.", **said: Any) -> None:
        await asyncio.wrap_future(self._answer(review, "approve", reason=reason, **said))

    async def reject(self, review: Review, reason: str, **acting: str | None) -> None:
        await asyncio.wrap_future(self._answer(review, "reject", reason=reason, **acting))
