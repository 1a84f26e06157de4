"""Dramatiq's Redis broker, with a consumer that blocks instead of polling."""

import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

import orjson
import redis
from dramatiq import Consumer, Message, MessageProxy
from dramatiq.brokers.redis import RedisBroker

from sayso_core.errors import Misconfigured
from sayso_core.metrics import DROPPED, Metrics
from sayso_core.state.places import Queue
from sayso_storage.transport.connection import Command, pipelined, reaching_redis, script

NAMESPACE = "sayso"
RUNS_PER_MESSAGE = 32
_ONLY_RUNS = "Sayso's broker carries only its runs. Give your own actors a broker of their own."
_SEND, _TAKE = script("send"), script("take")


class Broker(RedisBroker):
    def __init__(self, client: redis.Redis, metrics: Metrics, *, embedded: bool) -> None:
        super().__init__(client=client, namespace=NAMESPACE, middleware=[])  # type: ignore[no-untyped-call]
        self.metrics = metrics
        # BLMOVE does not block on fakeredis, so there a consumer waits for one of these instead.
        self.arrivals: dict[str, threading.Condition] = {
            queue: threading.Condition() for queue in Queue if embedded
        }

    @property
    def consumer_class(self) -> type[Consumer]:
        return _BlockingConsumer

    def declare_queue(self, queue_name: str) -> None:
        """Declare an actor's two queues, and no delay queue, since timers live in the database."""
        if not (queues := [queue for queue in Queue if queue.actor == queue_name]):
            raise Misconfigured(_ONLY_RUNS)
        self.queues.update(queues)

    def enqueue(self, message: Message[Any], *, delay: int | None = None) -> NoReturn:
        raise Misconfigured(_ONLY_RUNS)

    def send(self, messages: Mapping[tuple[str, str], Sequence[str]], *beside: Command) -> None:
        """Send run ids, keyed by queue and message id, along with the other commands."""
        sending = [
            ("EVAL", _SEND, 2, *_keys(queue), id, orjson.dumps(_message(queue, id, run_ids)))
            for (queue, id), run_ids in messages.items()
        ]
        with reaching_redis():
            pipelined(self.client, *sending, *beside)
        for queue, _ in messages if self.arrivals else ():
            with self.arrivals[queue]:
                self.arrivals[queue].notify_all()

    def still_queued(self, queue: str, message_ids: Sequence[str]) -> set[str]:
        ids, bodies = _keys(queue)
        with reaching_redis():
            length, messages = pipelined(
                self.client, ("LLEN", ids), ("HMGET", bodies, *message_ids)
            )
        return {id for id, message in zip(message_ids, messages, strict=True) if length and message}


def _keys(queue: str) -> tuple[str, str]:
    return f"{NAMESPACE}:{queue}", f"{NAMESPACE}:{queue}.msgs"


def _message(queue: str, id: str, run_ids: Sequence[str]) -> Message[Any]:
    return Message(queue, "claim", (queue, run_ids), {}, {"redis_message_id": id}, message_id=id)


class _BlockingConsumer(Consumer):
    def __init__(self, broker: Broker, queue: str, prefetch: int, timeout: int) -> None:
        self._broker, self._queue, self._seconds = broker, queue, timeout / 1000
        # Nothing is prefetched, so waiting runs stay in Redis for any worker to take.
        self._room = threading.Semaphore()

    def __next__(self) -> MessageProxy | None:
        if not self._room.acquire(timeout=self._seconds):
            return None
        try:
            taken = self._take()
        except redis.RedisError:
            taken = []
            time.sleep(self._seconds)  # The heartbeat reports the outage.
        run_ids: list[str] = []
        for data in taken:
            if ids := _run_ids(data):
                run_ids += ids
            else:
                self._broker.metrics.count(DROPPED, "message")
        if run_ids:
            # The message is rebuilt from the ids, so whoever can write to Redis chooses nothing
            # else.
            return MessageProxy(_message(self._queue, "", run_ids))
        self._room.release()
        return None

    def _take(self) -> Any:
        client: Any = self._broker.client
        ids, bodies = _keys(self._queue)
        if arrival := self._broker.arrivals.get(self._queue):
            with arrival:
                if not arrival.wait_for(lambda: client.llen(ids), self._seconds):
                    return []
            return client.eval(_TAKE, 2, ids, bodies)
        wait = ("BLMOVE", ids, ids, "LEFT", "LEFT", self._seconds)
        waited, taken = pipelined(
            client, wait, ("EVAL", _TAKE, 2, ids, bodies), raise_on_error=False
        )
        if isinstance(taken, Exception):
            raise taken
        # A full Redis refuses the wait, yet the messages have been taken.
        if isinstance(waited, Exception) and not taken:
            raise waited
        return taken

    def ack(self, message: MessageProxy) -> None:
        self._room.release()

    nack = ack

    def requeue(self, messages: Iterable[MessageProxy]) -> None:
        """Do nothing, since a sweeper sends again whatever is neither queued nor claimed."""


def _run_ids(data: bytes) -> list[str] | None:
    try:
        _, ids = orjson.loads(data)["args"]
    except (ValueError, LookupError, TypeError):
        return None
    if not isinstance(ids, list) or len(ids) > RUNS_PER_MESSAGE:
        return None
    return ids if all(isinstance(id, str) and id.isalnum() for id in ids) else None
