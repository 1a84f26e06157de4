"""One worker: its actors, and the loops that run beside them.

It is Dramatiq middleware, so it starts and stops with the Dramatiq worker that serves its broker.
"""

import math
import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial

import dramatiq

from sayso_core.errors import Unavailable
from sayso_core.state.places import Queue
from sayso_runs.batcher import linger
from sayso_runs.runtime import Runtime
from sayso_workers import signed_answers
from sayso_workers.actors import declare_actors
from sayso_workers.claims import Claims
from sayso_workers.dispatch import Dispatcher
from sayso_workers.intake import Intake
from sayso_workers.jobs import Jobs
from sayso_workers.leases import Leases
from sayso_workers.sweeper import Sweeper
from sayso_workers.threads import Repeater


class Worker(dramatiq.Middleware):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._drain = runtime, runtime.limits.drain
        self.claims = claims = Claims(runtime.limits)
        self.dispatcher = dispatcher = Dispatcher(runtime, claims)
        self._jobs = Jobs(runtime, claims, dispatcher)
        self._leases = Leases(runtime.transport, runtime.metrics, claims)
        declare_actors(runtime, Intake(runtime, claims, dispatcher), self._jobs, self._leases)
        runtime.transport.broker.add_middleware(self)

    def start(self, queues: Collection[str]) -> None:
        """Serve these queues in this process, as the `dramatiq` command would."""
        self._dramatiq = dramatiq.Worker(
            self._runtime.transport.broker,
            queues=set(queues),
            worker_threads=2 * len(queues),  # A queue that waits for room then blocks no other.
            worker_timeout=int(self._runtime.limits.poll * 1000),
        )
        self._dramatiq.start()

    def stop(self, drain: float = 0) -> None:
        """Take no more runs, give running jobs `drain` seconds, and requeue what is left."""
        self._drain = drain
        self._dramatiq.stop(timeout=0)

    def before_worker_boot(self, broker: dramatiq.Broker, worker: dramatiq.Worker) -> None:
        runtime, limits = self._runtime, self._runtime.limits
        # `--queues execute` means the execute actor, with both of its queues.
        named = worker.consumer_whitelist or set(Queue)
        self._served = list(dict.fromkeys(queue.actor for queue in Queue if queue in named))
        worker.consumer_whitelist = named | {q for q in Queue if q.actor in self._served}
        self.claims.open(self._served)
        self.dispatcher.open()

        repeat = partial(Repeater, retry=limits.poll)
        sweeper = Sweeper(runtime, self.claims)
        self._heartbeat = repeat("heartbeat", self._beat, limits.claim / 4)
        self._loops = [
            repeat("answers", self._take_answers, 0),
            repeat("sweeper", sweeper.sweep, limits.sweep),
            repeat("tidier", sweeper.tidy, 2 * limits.sweep),
            *(repeat("chore", partial(chore, runtime), limits.sweep) for chore in runtime.chores),
        ]
        self._cancellations = runtime.transport.listen(self._on_cancelled, only_cancelled=True)

    def before_worker_shutdown(self, broker: dramatiq.Broker, worker: dramatiq.Worker) -> None:
        self.claims.close()
        for loop in self._loops:
            loop.stop()
        # Messages already taken are claimed now, so that their runs are requeued with the rest.
        while alive := [thread for thread in worker.consumers.values() if thread.is_alive()]:
            # A consumer that has not yet begun forgets that it was stopped, so this is repeated.
            for consumer in alive:
                consumer.stop()
            alive[0].join(0.1)
        worker.work_queue.join()
        for loop in self._loops:
            loop.join()
        self._jobs.drain(self._drain)
        # The heartbeat keeps claims alive through the drain, and uses what is closed after it.
        self._cancellations.close()
        self._heartbeat.stop()
        self._heartbeat.join()
        self._jobs.close()
        self.dispatcher.close()
        with suppress(Unavailable):
            self._runtime.transport.beat(self._served, alive=False)

    def _take_answers(self) -> None:
        signed_answers.take_new(self._runtime, self.dispatcher.advance)
        linger(self.dispatcher.is_behind)

    def _beat(self) -> None:
        self._jobs.abandon_overdue()
        self._renew_claims()
        self._leases.renew()
        self._runtime.transport.beat(self._served)

    def _renew_claims(self) -> None:
        """Keep this worker's claims alive, and stop work on the runs that were taken from it."""
        if not (jobs := self.claims.all()):
            return
        versions = {job.run.id: job.run.version for job in jobs}
        asked_at = time.monotonic()
        lost = self._runtime.store.runs.renew(versions, self._runtime.limits.claim)
        for job in jobs:
            job.confirmed_at = -math.inf if job.run.id in lost else asked_at
        current = {job.run.id: job.run.version for job in self.claims.all()}
        self.dispatcher.cancel_model_calls({id for id in lost if current.get(id) == versions[id]})

    def _on_cancelled(self, states: dict[str, str]) -> None:
        # The heartbeat asks the database, so a false message on Redis cancels nothing.
        if any(map(self.claims.holds, states)):
            self._heartbeat.wake()
