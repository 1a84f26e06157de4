"""Turning a message's list of run ids into jobs."""

import logging
import threading

from sayso_core.errors import Unavailable
from sayso_core.failpoints import Failpoint, reach
from sayso_core.state import lifecycle
from sayso_core.state.places import Queue
from sayso_core.state.runs import Stage
from sayso_runs.batcher import linger
from sayso_runs.runtime import Runtime
from sayso_workers.claims import SUSPECT_FROM, Claims
from sayso_workers.dispatch import Dispatcher, safe_error

log = logging.getLogger("sayso")


class Intake:
    def __init__(self, runtime: Runtime, claims: Claims, dispatcher: Dispatcher) -> None:
        self._runs, self._limits = runtime.store.runs, runtime.limits
        self._claims, self._dispatcher = claims, dispatcher
        self._one_suspect = threading.Lock()

    def claim(self, queue: Queue, run_ids: list[str]) -> None:
        try:
            self._claim(queue, run_ids)
        except Exception as error:
            # Dramatiq logs the error and gives it to middleware, and its text may quote a run.
            raise safe_error(" ".join(run_ids), error) from None

    def _claim(self, queue: Queue, run_ids: list[str]) -> None:
        reach(Failpoint.AFTER_TAKE)
        claims, dispatcher = self._claims, self._dispatcher
        claims.wait_for_room(queue.actor)
        # A run that may be crashing workers is never claimed beside another such run, so that
        # the other is not blamed for the crash. A sweeper sends the other again.
        lapses_below = SUSPECT_FROM if claims.holds_a_suspect() else None
        try:
            runs = self._runs.claim(run_ids, queue, self._limits.claim, lapses_below)
        except Unavailable as error:
            log.warning("%s A sweeper will send the runs again.", error)
            return
        reach(Failpoint.AFTER_CLAIM)
        dispatcher.start([run for run in runs if run.lapses < SUSPECT_FROM])
        if suspects := [run for run in runs if run.lapses >= SUSPECT_FROM]:
            with self._one_suspect:
                chosen = [] if claims.holds_a_suspect() else [suspects.pop(0)]
                dispatcher.advance([lifecycle.requeue(run, self._limits.sweep) for run in suspects])
                dispatcher.start(chosen)
        if queue.actor is not Stage.PROPOSE:  # A model call needs no thread, and may be slow.
            linger(dispatcher.is_behind)
