"""Everything that Sayso keeps in Redis, as one object."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, Literal

from sayso_core.errors import Unavailable
from sayso_core.limits import Limits
from sayso_core.metrics import Metrics
from sayso_core.state.places import Queue
from sayso_core.state.records import Record
from sayso_core.state.runs import Activity, State
from sayso_core.values import new_id
from sayso_storage.transport.broker import Broker
from sayso_storage.transport.connection import (
    Command,
    check,
    connect,
    pipelined,
    reaching_redis,
    script,
)
from sayso_storage.transport.requirements import check_usable
from sayso_storage.transport.streams import LISTED, Streams, review_stream
from sayso_storage.transport.subscription import Subscription

_CHANGED = "sayso:changed"
# Cancellations have their own channel, so that workers need not hear of every change.
_CANCELLED = "sayso:cancelled"
_METRICS = "sayso:metrics"
_WORKERS = "sayso:workers"
_ACTIVITY_SECONDS = 30
_LEASE, _LIST, _COUNT = script("lease"), script("list_reviews"), script("count")


class Transport:
    """Every failure raises Unavailable. With no URL, Redis is embedded in the process."""

    def __init__(self, url: str | None, limits: Limits, metrics: Metrics) -> None:
        self.embedded = url is None
        self.client = connect(url, limits.poll)
        self.broker = Broker(self.client, metrics, embedded=self.embedded)
        self.streams = Streams(self.client)
        self._redis: Any = self.client
        self._limits, self._metrics = limits, metrics
        self._owner = new_id()
        self._beating = False

    def check(self) -> None:
        check(self.client)

    def check_writable(self) -> None:
        check_usable(self.client, _CHANGED)

    def announce(self, runs: Sequence[Record], *, release: Collection[str] = ()) -> None:
        """In a single round trip, enqueue, list reviews, release leases and wake waiters."""
        commands: list[Command] = []
        if listing := [part for run in runs for part in _listing(run)]:
            commands.append(("EVAL", _LIST, 1, LISTED, *listing))
        if release:
            commands.append(self._change_leases(release, "release"))
        cancelled = [run for run in runs if run.state is State.CANCELLED]
        for channel, changed in ((_CHANGED, runs), (_CANCELLED, cancelled)):
            if changed:
                commands.append(
                    ("PUBLISH", channel, " ".join(f"{r.id}:{r.state}" for r in changed))
                )
        self.send(runs, *commands)

    def send(self, runs: Sequence[Record], *beside: Command) -> None:
        """Enqueue the runs that wait in a queue. A process with no heartbeat adds its metrics."""
        messages: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for run in runs:
            if isinstance(run.waits_in, Queue) and run.message_id:
                messages[run.waits_in, run.message_id].append(run.id)
        with nullcontext(()) if self._beating else self._counts() as counting:
            self.broker.send(messages, *beside, *counting)

    def send_counts(self) -> None:
        with self._counts() as counting, reaching_redis():
            pipelined(self.client, *counting)

    @contextmanager
    def _counts(self) -> Iterator[Sequence[Command]]:
        counts = self._metrics.take()
        added = " ".join(f"{series} {amount:.6f}" for series, amount in counts.items())
        try:
            yield [("EVAL", _COUNT, 1, _METRICS, added)] if counts else []
        except Unavailable:
            self._metrics.put_back(counts)
            raise

    def list_again(self, runs: Sequence[Record], settled: Collection[str] = ()) -> None:
        listing = [part for run in runs for part in _listed(run)]
        listing += [part for id in settled for part in (id, "", "", "")]
        with reaching_redis():
            self._redis.eval(_LIST, 1, LISTED, *listing)

    def lease(self, ids: Sequence[str], how: Literal["take", "renew"]) -> set[str]:
        """Take or renew leases, and return the ids whose lease another worker holds."""
        with reaching_redis():
            conflicts = self._redis.execute_command(*self._change_leases(ids, how))
        return {ids[place - 1] for place in conflicts}

    def _change_leases(self, ids: Collection[str], how: str) -> Command:
        keys = [f"sayso:lease:{id}" for id in ids]
        return "EVAL", _LEASE, len(keys), *keys, self._owner, how, int(self._limits.claim * 1000)

    def listen(
        self, hear: Callable[[dict[str, str]], None], *, only_cancelled: bool = False
    ) -> Subscription:
        """Listen for run ids with their new states. A message is only a hint to read the run."""

        def parse(data: bytes) -> None:
            words = (word.partition(":") for word in data.decode(errors="replace").split())
            hear({id: state for id, _, state in words})

        return Subscription(
            self.client, _CANCELLED if only_cancelled else _CHANGED, parse, self._limits.poll
        )

    def report(self, run: Record, activity: Activity) -> None:
        """This is only for people who wait, so it may be lost, and expires by itself."""
        with suppress(Unavailable), reaching_redis():
            self._redis.set(_activity_key(run), activity.model_dump_json(), ex=_ACTIVITY_SECONDS)

    def activity(self, run: Record) -> Activity | None:
        with suppress(Unavailable, ValueError), reaching_redis():
            return Activity.model_validate_json(self._redis.get(_activity_key(run)) or "")
        return None

    def totals(self) -> dict[str, float]:
        """Return the fleet's counters and histograms, by series."""
        self.send_counts()
        with reaching_redis():
            found = self._redis.hgetall(_METRICS)
        return {series.decode(errors="replace"): _number(total) for series, total in found.items()}

    def beat(self, queues: Collection[str], *, alive: bool = True) -> None:
        name, self._beating = f"{self._owner} {' '.join(queues)}", alive
        with reaching_redis():
            now = self._redis.time()[0]
            with self._redis.pipeline(transaction=False) as pipeline:
                pipeline.zadd(_WORKERS, {name: now + self._limits.claim + 1 if alive else 0})
                pipeline.zremrangebyscore(_WORKERS, 0, now).execute()
        self.send_counts()

    def workers(self) -> list[list[str]]:
        """Return the queues that each live worker serves."""
        with reaching_redis():
            found = self._redis.zrangebyscore(_WORKERS, self._redis.time()[0], "+inf")
        return [name.decode(errors="replace").split()[1:] for name in found]

    def eviction_policy(self) -> str:
        with reaching_redis():
            return "noeviction" if self.embedded else self._redis.info("memory")["maxmemory_policy"]

    def close(self) -> None:
        with suppress(Unavailable):
            self.send_counts()
        self.client.close()


def _activity_key(run: Record) -> str:
    return f"sayso:activity:{run.id}:{run.version}"


def _number(text: bytes) -> float:
    try:
        return float(text)
    except ValueError:
        return 0


def _listed(run: Record) -> tuple[str | int, ...]:
    assert run.review is not None
    return run.id, run.generation, review_stream(run.tenant), run.review.model_dump_json()


def _listing(run: Record) -> tuple[str | int, ...]:
    was_parked, is_parked = run.before.state is State.PARKED, run.state is State.PARKED
    if is_parked == was_parked:
        return ()
    return _listed(run) if is_parked else (run.id, run.generation, "", "")
