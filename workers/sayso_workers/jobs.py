"""What every actor does before and after its stage: load the run, then store and send it."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from dramatiq.middleware import SkipMessage

from sayso_core.errors import Code, Outdated, SaysoError, Unavailable
from sayso_core.metrics import STAGE_SECONDS
from sayso_core.state import lifecycle
from sayso_core.state.places import Wait
from sayso_core.state.records import Record
from sayso_core.state.runs import OPEN, Stage, State
from sayso_runs.runtime import Runtime
from sayso_workers.claims import Claims, Job
from sayso_workers.dispatch import Dispatcher, safe_error
from sayso_workers.leases import LeaseRefused
from sayso_workers.stages.batch import overran
from sayso_workers.writer import Writer

_LAST_WAIT = 2  # A transaction in flight gets this many seconds after a drain has run out.


class Jobs:
    def __init__(self, runtime: Runtime, claims: Claims, dispatcher: Dispatcher) -> None:
        self._limits, self._metrics = runtime.limits, runtime.metrics
        self._claims, self._dispatcher = claims, dispatcher
        self._writer = Writer(runtime, claims, dispatcher)

    @contextmanager
    def load(self, run_id: str, version: int) -> Iterator[Job]:
        """Give the block its job. If the block raises, store what that means for the run."""
        if (job := self._claims.start(run_id, version)) is None:
            raise SkipMessage
        run, limits, began = job.run, self._limits, time.monotonic()
        if run.halted and run.state in OPEN:
            raise self._skip(job, lifecycle.halt(run))
        # After a freeze the run may be another worker's, and no version can take back an effect.
        if self._claims.aborted or job.confirmed_at < began - limits.claim:
            raise self._skip(job, lifecycle.requeue(run))
        if on_thread := run.stage is not Stage.PROPOSE:
            job.deadline = began + limits.batch_deadline + limits.sweep
        try:
            yield job
        except LeaseRefused:
            raise self._skip(job, lifecycle.requeue(run, limits.sweep)) from None
        except BaseException as raised:
            if isinstance(raised, asyncio.CancelledError) and not on_thread:
                raise self._skip(job, lifecycle.requeue(run)) from None
            error = safe_error(run.id, raised)
            self._writer.put(job, _after_error(run, error))
            raise error from None
        finally:
            if on_thread and job.deadline is None:  # The job overran, and its thread was replaced.
                self._dispatcher.pools[run.stage].shrink()
            job.deadline = None
            self._metrics.observe(STAGE_SECONDS, time.monotonic() - began, run.stage)

    def store_and_send(self, job: Job, run: Record | None) -> None:
        """`run` is None if the claim was lost. A failure is also raised, for middleware to see."""
        if run and _needs_no_write(run) and self._claims.has_room(run.stage):
            self._dispatcher.start([lifecycle.claim(run, self._limits.claim)])
            return
        self._writer.put(job, run)
        if run and (failure := _failure(run)):
            raise failure

    def publish_events(self, run: Record) -> Record:
        """Store the new events of a run in mid-stage, and return the run without them."""
        self._writer.put(None, run)
        return replace(run, events=())

    def abandon_overdue(self) -> None:
        """A thread cannot be stopped, but once its run has moved on it can never commit."""
        now = time.monotonic()
        for job in self._claims.all():
            if (deadline := job.deadline) and deadline < now:
                job.deadline = None
                self._dispatcher.pools[job.run.stage].grow()
                self._writer.put(job, _after_error(job.run, overran(self._limits)))

    def drain(self, seconds: float) -> None:
        """Let the jobs finish for so long, then requeue the rest."""
        claims = self._claims
        claims.wait_until_empty(seconds)
        claims.aborted = True
        self._dispatcher.cancel_model_calls({job.run.id for job in claims.all()})
        if not claims.wait_until_empty(_LAST_WAIT):
            for job in claims.all():
                self._writer.put(job, _interrupted_effect(job.run) or lifecycle.requeue(job.run))

    def close(self) -> None:
        self._writer.close()

    def _skip(self, job: Job, run: Record) -> Exception:
        self._writer.put(job, run)
        return SkipMessage()


def _needs_no_write(run: Record) -> bool:
    """Nothing is promised between propose and resolve. A crash there costs only a model call."""
    return run.state is run.before.state is State.QUEUED and run.waits_in is Wait.READY


def _after_error(run: Record, error: SaysoError) -> Record:
    if interrupted := _interrupted_effect(run):
        return interrupted
    if isinstance(error, Outdated):
        return lifecycle.requeue(run)
    if isinstance(error, Unavailable):
        return lifecycle.retry_later(run, error)
    return lifecycle.fail(run, error)


def _interrupted_effect(run: Record) -> Record | None:
    """An effect that was under way may have happened, so it is never simply tried again."""
    return lifecycle.rescue(run, 0) if run.stage is Stage.DELIVER else None


def _failure(run: Record) -> SaysoError | None:
    if run.state is State.FAILED and (error := run.outcome.error):
        return SaysoError(error.code, error.message)
    if run.waits_in in (Wait.TIMER, Wait.SETTLEMENT) and (effect := lifecycle.next_effect(run)):
        message = (
            f"The effect {effect.name} raised. The log has the cause under the run id {run.id}."
        )
        return SaysoError(Code.ACTION_FAILED, message)
    return None
