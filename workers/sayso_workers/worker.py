"""One worker: the three Dramatiq actors, and the loops beside them."""

import gc
from collections.abc import Collection
from contextlib import suppress
from functools import partial

import dramatiq

from sayso_core.errors import Unavailable
from sayso_core.state.places import ACTORS, queue_for
from sayso_core.state.runs import Stage
from sayso_runs.batcher import linger
from sayso_runs.runtime import Runtime
from sayso_workers import answers
from sayso_workers.dispatch import Stages
from sayso_workers.sweeper import Sweeper
from sayso_workers.threads import Repeater


class Worker:
    def __init__(self, runtime: Runtime, served: Collection[Stage] = ACTORS) -> None:
        self._runtime, self._served = runtime, served
        limits, broker = runtime.limits, runtime.transport.broker
        self._stages = runtime.local.worker = stages = Stages(runtime, served)
        gc.freeze()  # or a tenth of a busy worker's time goes on walking what was imported
        for stage in served:
            dramatiq.actor(actor_name=stage, queue_name=stage, broker=broker)(stages.claim)
            broker.declare_queue(queue_for(stage, bulk=True))
        # A thread for each lane, so that one which waits for room blocks no other.
        self._dramatiq = dramatiq.Worker(
            broker, worker_threads=2 * len(served), worker_timeout=int(limits.poll * 1000)
        )
        self._dramatiq.start()

        repeat = partial(Repeater, retry=limits.poll)
        sweeper = Sweeper(runtime, stages.claims)
        self._heartbeat = repeat("heartbeat", self._beat, limits.claim / 4)
        self._loops = [
            repeat("answers", self._take_answers, 0),
            repeat("sweeper", sweeper.sweep, limits.sweep),
            repeat("tidier", sweeper.tidy, 2 * limits.sweep),
            *(repeat("chore", partial(chore, runtime), limits.sweep) for chore in runtime.chores),
        ]
        self._cancellations = runtime.transport.listen(self._hear, only_cancelled=True)

    def stop(self, drain: float = 0) -> None:
        """Take no more, give work in hand `drain` seconds, and requeue what is left."""
        self._stages.claims.close()
        for loop in self._loops:
            loop.stop()
        for consumer in self._dramatiq.consumers.values():
            consumer.stop()
        # Messages already taken are claimed now, so that they can be handed back with the rest.
        for consumer in self._dramatiq.consumers.values():
            while consumer.is_alive():
                consumer.stop()  # again, since one that had not yet begun forgets the first
                consumer.join(0.1)
        self._dramatiq.work_queue.join()
        self._dramatiq.stop(timeout=0)
        for loop in self._loops:
            loop.join()
        self._stages.drain(drain)
        # The heartbeat keeps claims alive through the drain, and uses what is closed next.
        self._cancellations.close()
        self._heartbeat.stop()
        self._heartbeat.join()
        self._stages.close()
        self._runtime.local.worker = None
        gc.unfreeze()
        with suppress(Unavailable):
            self._runtime.transport.beat(self._served, alive=False)

    def _take_answers(self) -> None:
        answers.take_new(self._runtime)
        linger(self._stages.is_behind)

    def _beat(self) -> None:
        self._stages.renew()
        self._runtime.transport.beat(self._served)

    def _hear(self, states: dict[str, str]) -> None:
        # The heartbeat asks the record, so a false rumour on Redis aborts nothing.
        if any(map(self._stages.claims.holds, states)):
            self._heartbeat.wake()
