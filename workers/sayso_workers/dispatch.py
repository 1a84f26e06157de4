"""Running each claimed run's stage in the right place, and passing on what comes of it."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sayso_core.errors import Code, SaysoError, Unavailable
from sayso_core.failpoints import Failpoint, reach
from sayso_core.metrics import LEASE_CONFLICTS, STAGE_SECONDS
from sayso_core.state import lifecycle
from sayso_core.state.places import ACTORS, Queue, Wait
from sayso_core.state.records import Record
from sayso_core.state.runs import OPEN, Stage, State
from sayso_core.text.logs import describe
from sayso_runs.advance import advance, publish_events
from sayso_runs.batcher import Batcher, linger
from sayso_runs.runtime import Runtime
from sayso_workers.agent_loop.model_loop import ModelLoop
from sayso_workers.claims import SUSPECT_FROM, Claim, Claims
from sayso_workers.stages.execute import execute, overran
from sayso_workers.stages.outbox import deliver
from sayso_workers.stages.planning import resolve
from sayso_workers.stages.propose import propose
from sayso_workers.threads import Pool

log = logging.getLogger("sayso")

_BLOCKING = {Stage.RESOLVE: resolve, Stage.EXECUTE: execute, Stage.DELIVER: deliver}
_BACKLOG = 24  # runs waiting for a thread: enough to keep it busy while more are fetched
_LAST_WAIT = 2  # seconds that a transaction in flight gets after an abort


class Stages:
    def __init__(self, runtime: Runtime, served: Collection[Stage]) -> None:
        self._runtime = runtime
        self._models = ModelLoop(runtime) if Stage.PROPOSE in served else None
        self.claims = Claims(served, runtime.limits)
        self.has_room = self.claims.has_room
        self._aborted = False
        self._one_suspect = threading.Lock()
        # A pool each, so that slow effects or rehearsals do not hold up commits.
        self._pools = {
            stage: Pool(stage, self._run_blocking, runtime.limits.threads)
            for stage in _BLOCKING
            if self.has_room(stage)
        }
        self._finished = Batcher("advance", self._advance_all, busy=self.is_behind)

    def claim(self, queue: str, run_ids: list[str]) -> None:
        """What each actor does with a message."""
        reach(Failpoint.AFTER_TAKE)
        runtime, stage = self._runtime, Stage(queue.partition(".")[0])
        self.claims.wait_for_room(stage)
        # Beside a suspect, even a brief claim could cost another its last lapse. It is sent again.
        lapses_below = SUSPECT_FROM if self.claims.holds_a_suspect() else None
        try:
            runs = runtime.store.runs.claim(
                run_ids, Queue(queue), runtime.limits.claim, lapses_below
            )
        except Unavailable as error:
            log.warning("%s A sweeper will send the runs again.", error)
            return
        reach(Failpoint.AFTER_CLAIM)
        self.take([run for run in runs if run.lapses < SUSPECT_FROM])
        if suspects := [run for run in runs if run.lapses >= SUSPECT_FROM]:
            with self._one_suspect:
                chosen = [] if self.claims.holds_a_suspect() else [suspects.pop(0)]
                advance(runtime, [lifecycle.requeue(r, runtime.limits.sweep) for r in suspects])
                self.take(chosen)
        if stage is not Stage.PROPOSE:  # a model call waits for no thread, and may be long
            linger(self.is_behind)

    def is_behind(self) -> bool:
        return sum(pool.backlog() for at, pool in self._pools.items() if at in ACTORS) > _BACKLOG

    def take(self, runs: Sequence[Record]) -> None:
        claims = []
        for claim in filter(None, map(self.claims.hold, runs)):
            if claim.run.halted and claim.run.state in OPEN:
                self._finish(claim, lifecycle.halt(claim.run))
            elif self._aborted:
                self._finish(claim, lifecycle.requeue(claim.run))
            else:
                claims.append(claim)
        proposing = {
            c.run.id: partial(self._propose, c) for c in claims if c.run.stage is Stage.PROPOSE
        }
        if proposing and self._models:
            self._models.start(proposing)
        self._lease([claim for claim in claims if claim.run.stage is Stage.EXECUTE])
        for claim in claims:
            if claim.leased or claim.run.stage in (Stage.RESOLVE, Stage.DELIVER):
                self._pools[claim.run.stage].put(claim)

    def renew(self) -> None:
        """Keep claims and leases alive, and stop work on the runs that were taken away."""
        runtime = self._runtime
        for claim in self.claims.overrunning(runtime.limits.batch_deadline + runtime.limits.sweep):
            self._give_up_on(claim)
        if not (claims := self.claims.all()):
            return
        versions = {claim.run.id: claim.run.version for claim in claims}
        asked = time.monotonic()
        lost = runtime.store.runs.renew(versions, runtime.limits.claim)
        for claim in claims:
            claim.confirmed_at = -math.inf if claim.run.id in lost else asked
        if self._models:
            current = {claim.run.id: claim.run.version for claim in self.claims.all()}
            self._models.abort({id for id in lost if current.get(id) == versions[id]})
        if leased := [claim.run.id for claim in claims if claim.leased]:
            runtime.transport.lease(leased, "renew")

    def drain(self, seconds: float) -> None:
        """Let work in hand finish for so long, then hand back the rest."""
        self.claims.wait_until_empty(seconds)
        self._aborted = True
        if self._models:
            self._models.abort({claim.run.id for claim in self.claims.all()})
        if not self.claims.wait_until_empty(_LAST_WAIT):
            for claim in self.claims.all():
                self._finish(claim, self._abandoned(claim.run, lifecycle.requeue(claim.run)))

    def close(self) -> None:
        self._finished.close()
        for pool in self._pools.values():
            pool.close()
        if self._models:
            self._models.close()

    def _lease(self, claims: Sequence[Claim]) -> None:
        if not claims:
            return
        try:
            taken = self._runtime.transport.lease([claim.run.id for claim in claims], "take")
            self._runtime.metrics.count(LEASE_CONFLICTS, amount=len(taken))
        except Unavailable:
            taken = {claim.run.id for claim in claims}
        reach(Failpoint.AFTER_LEASE)
        for claim in claims:
            claim.leased = claim.run.id not in taken
            if not claim.leased:
                self._finish(claim, lifecycle.requeue(claim.run, self._runtime.limits.sweep))

    async def _propose(self, claim: Claim) -> None:
        began = time.monotonic()
        try:
            outcome = await propose(self._runtime, claim.run, self._tell)
        except asyncio.CancelledError:
            outcome = lifecycle.requeue(claim.run)
        except Exception as error:
            outcome = self._after_error(claim.run, error)
        self._runtime.metrics.observe(STAGE_SECONDS, time.monotonic() - began, Stage.PROPOSE)
        self._go_on(claim, outcome)

    def _run_blocking(self, claim: Claim) -> None:
        run = claim.run
        # After a freeze the run may be another's, and no version can take back an effect.
        if self._aborted or claim.confirmed_at < time.monotonic() - self._runtime.limits.claim:
            return self._finish(claim, lifecycle.requeue(run))
        claim.running_since = began = time.monotonic()
        try:
            outcome = _BLOCKING[run.stage](self._runtime, run)
        except BaseException as error:
            outcome = self._abandoned(run, None) or self._after_error(run, error)
        if claim.running_since is None:  # it was given up on, and this thread was replaced
            self._pools[run.stage].shrink()
        claim.running_since = None
        self._runtime.metrics.observe(STAGE_SECONDS, time.monotonic() - began, run.stage)
        return self._go_on(claim, outcome)

    def _go_on(self, claim: Claim, run: Record | None) -> None:
        """Between propose and resolve nothing is promised yet, so in place nothing is written."""
        unwritten = (
            run and run.state is run.before.state is State.QUEUED and run.waits_in is Wait.READY
        )
        if run and unwritten and self.has_room(run.stage):
            self.take([lifecycle.claim(run, 0)])
        else:
            self._finish(claim, run)

    def _after_error(self, run: Record, error: BaseException) -> Record:
        if isinstance(error, Unavailable):
            return lifecycle.retry_later(run, error)
        if not isinstance(error, SaysoError):
            log.error("A stage raised.", extra={"run_id": run.id, **describe(error)})
            error = SaysoError(Code.INTERNAL, f"Sayso raised {type(error).__name__}. See its log.")
        return lifecycle.fail(run, error)

    def _abandoned(self, run: Record, otherwise: Record | None) -> Record | None:
        """An effect that was under way may have happened, so it is never simply handed back."""
        return lifecycle.rescue(run, 0) if run.stage is Stage.DELIVER else otherwise

    def _give_up_on(self, claim: Claim) -> None:
        """A thread cannot be stopped, but moving its run on means that it can never commit."""
        run, claim.running_since = claim.run, None
        self._pools[run.stage].grow()
        self._finish(
            claim, self._abandoned(run, None) or lifecycle.fail(run, overran(self._runtime))
        )

    def _finish(self, claim: Claim, run: Record | None) -> None:
        self._finished.tell((claim, run))

    def _advance_all(self, items: list[tuple[Claim | None, Record | None]]) -> list[None]:
        finished = [(claim, run) for claim, run in items if claim]
        # A run has two outcomes if it was given up on or steered. The newer claim's first counts.
        runs: dict[str, Record] = {}
        for _, run in finished:
            if run and (run.id not in runs or run.version > runs[run.id].version):
                runs[run.id] = run
        try:
            if told := [run for claim, run in items if run and not claim]:
                with suppress(Unavailable):  # progress is not worth the transitions beside it
                    publish_events(self._runtime, told)
            release = [claim.run.id for claim, _ in finished if claim.leased]
            self._advance_patiently(list(runs.values()), release)
        except Exception as error:
            log.warning("Runs were not stored, and will be taken up again.", extra=describe(error))
            raise
        finally:
            self.claims.drop([claim for claim, _ in finished])
        return [None] * len(items)

    def _advance_patiently(self, runs: list[Record], release: list[str]) -> None:
        """A short outage must not cost finished work, nor leave a finished effect uncertain."""
        limits = self._runtime.limits
        give_up_at = time.monotonic() + limits.claim
        while True:
            try:
                advance(self._runtime, runs, release=release)
                return
            except Unavailable:
                if self._aborted or time.monotonic() > give_up_at:
                    raise
            time.sleep(limits.poll / 4)

    def _tell(self, run: Record) -> Record:
        # Through the same line as transitions, so that events stay in order.
        self._finished.tell((None, run))
        return replace(run, events=())
