"""Any order of steps in a run's life, on the real record, with no thread to blur it.

A worker here is a list of claims. It can sit on one for ever, or use it long after it lapsed.
"""

from collections import Counter
from contextlib import suppress

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from sayso import SaysoError
from sayso_core.state import lifecycle
from sayso_core.state.places import Queue, Wait
from sayso_core.state.runs import OPEN, Stage, State
from sayso_core.values import new_id
from sayso_runs.advance import advance
from sayso_workers.claims import Claims
from sayso_workers.stages.execute import execute_batch
from sayso_workers.stages.resolve import resolve_batch
from sayso_workers.sweeper import Sweeper
from tests.support.shop import call


def test_in_any_history_a_run_ends_and_commits_once_and_only_if_approved(shop):
    app = shop.start(workers=False)
    runtime, endings = app.runtime, Counter()
    sweeper = Sweeper(runtime, Claims(runtime.limits))

    class Life(RuleBasedStateMachine):
        @initialize(steps=st.integers(0, 3))
        def submit(self, steps):
            self.note, self.claims = new_id(), []
            self.client = app.client(tenant=self.note)
            self.id = self.client.submit(actions=[call("record", note=self.note)] * 2).id
            self.approved, self.stopped_at, self.ended = False, None, None
            for step in (self.work_through, self.approve, self.claim)[:steps]:
                step()

        def run(self):
            return runtime.store.queries.one(self.id)

        def lines(self):
            return len(shop.sql("SELECT 1 FROM ledger WHERE note = :note", note=self.note))

        @rule()
        def claim(self):
            for queue in ("resolve", "execute"):
                self.claims += runtime.store.runs.claim([self.id], queue, 60)

        @precondition(lambda self: self.claims)
        @rule(which=st.integers(0, 3), again=st.booleans())
        def work(self, which=0, again=False):
            run = self.claims.pop(which % len(self.claims))
            self.claims += [run] * again
            if moved := (resolve_batch if run.stage is Stage.RESOLVE else execute_batch)(
                runtime, run
            ):
                advance(runtime, [moved])

        def work_through(self):
            self.claim()
            while self.claims:
                self.work()

        @precondition(lambda self: self.claims)
        @rule()
        def hand_back(self):
            advance(runtime, [lifecycle.requeue(self.claims[-1])])

        @rule(
            place=st.sampled_from(
                [Wait.CLAIM, Wait.CLAIM, Wait.TIMER, Wait.REVIEW, "execute", "resolve"]
            )
        )
        def time_passes(self, place):
            shop.sql(
                "UPDATE sayso.runs SET due_at = 0 WHERE id = :id AND waits_in = :place",
                id=self.id,
                place=place,
            )
            sweeper.sweep()

        @rule()
        def wipe_redis(self):
            runtime.transport.client.flushall()

        @rule()
        def approve(self):
            with suppress(SaysoError):
                self.client.approve(self.client.get(self.id))
                self.approved = True

        @rule(how=st.sampled_from(["reject", "cancel", "halt"]))
        def stop(self, how):
            with suppress(SaysoError):
                if how == "halt":
                    runtime.store.halts.halt(self.note, None, "ops", "Stop.")
                else:
                    getattr(self.client, how)(self.client.get(self.id), "Stop.")
                self.stopped_at = self.lines() if self.stopped_at is None else self.stopped_at

        @invariant()
        def the_promises_hold(self):
            run, lines = self.run(), self.lines()
            assert lines == (2 if run.state is State.EXECUTED else 0)
            assert self.approved or not lines
            assert self.stopped_at in (None, lines)
            assert self.ended in (None, run.state)
            assert bool(run.outcome.error) == (run.state in (State.FAILED, State.CANCELLED))
            if run.state in OPEN:
                assert run.waits_in in (Wait.CLAIM, Wait.TIMER, Wait.REVIEW, *Queue)
            else:
                self.ended = run.state

        def teardown(self):
            for _ in range(4 * hasattr(self, "id")):
                if (run := self.run()).state in OPEN:
                    self.time_passes(run.waits_in)
                    self.work_through()
                self.the_promises_hold()
            if hasattr(self, "id"):
                assert self.ended
                endings[self.ended] += 1

    run_state_machine_as_test(Life, settings=settings(max_examples=40, stateful_step_count=15))
    assert endings[State.EXECUTED] and endings[State.CANCELLED]
