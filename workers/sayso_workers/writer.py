"""Storing and announcing the transitions of finished jobs, as many at once as are waiting."""

import logging
import time
from contextlib import suppress

from sayso_core.errors import Code, SaysoError, Unavailable
from sayso_core.state import lifecycle
from sayso_core.state.records import Record
from sayso_core.text.logs import describe
from sayso_runs.advance import publish_events
from sayso_runs.batcher import Batcher
from sayso_runs.runtime import Runtime
from sayso_workers.claims import Claims, Job
from sayso_workers.dispatch import Dispatcher

log = logging.getLogger("sayso")


class Writer:
    def __init__(self, runtime: Runtime, claims: Claims, dispatcher: Dispatcher) -> None:
        self._runtime, self._claims, self._dispatcher = runtime, claims, dispatcher
        self._waiting = Batcher("writer", self._write, busy=dispatcher.is_behind)

    def put(self, job: Job | None, run: Record | None) -> None:
        """With no job, only the run's events are written. One thread keeps them all in order."""
        self._waiting.put((job, run))

    def close(self) -> None:
        self._waiting.close()

    def _write(self, items: list[tuple[Job | None, Record | None]]) -> list[None]:
        finished = [job for job, _ in items if job]
        # A run has two outcomes if it was abandoned or steered. The first of its newest job counts.
        runs: dict[str, Record] = {}
        for job, run in items:
            if job and run and (run.id not in runs or run.version > runs[run.id].version):
                runs[run.id] = run
        try:
            if in_progress := [run for job, run in items if run and not job]:
                with suppress(SaysoError):  # Lost progress events must not cost a transition.
                    publish_events(self._runtime, in_progress)
            self._advance(list(runs.values()), [job.run.id for job in finished if job.leased])
        except Exception as error:
            log.warning("Runs were not stored, and will be taken up again.", extra=describe(error))
            raise
        finally:
            self._claims.drop(finished)
        return [None] * len(items)

    def _advance(self, runs: list[Record], release: list[str]) -> None:
        """A short outage must not cost finished work, nor leave a finished effect uncertain."""
        limits = self._runtime.limits
        give_up_at = time.monotonic() + limits.claim
        while True:
            try:
                self._dispatcher.advance(runs, release)
                return
            except Unavailable:
                if self._claims.aborted or time.monotonic() > give_up_at:
                    raise
            except SaysoError as error:
                # The database cannot hold some text of this run, and never will.
                if error.code is not Code.INVALID_REQUEST or len(runs) != 1:
                    raise
                self._dispatcher.advance([lifecycle.fail(runs[0].before, error)], release)
                return
            time.sleep(limits.poll / 4)
