"""Everything that is driven by time: expiry, recovery, and putting Redis right from the record."""

import time
from collections import defaultdict

from sayso_core.metrics import RECOVERED
from sayso_core.state import lifecycle
from sayso_core.state.places import Queue, Wait
from sayso_core.state.records import Record
from sayso_core.state.runs import State
from sayso_policies.reputation import REMEMBERED_DAYS
from sayso_runs.advance import advance
from sayso_runs.runtime import Runtime
from sayso_storage.record.queries import Waiting
from sayso_workers import signed_answers
from sayso_workers.claims import Claims

_PAGE = 256
_START = (0.0, "")
_PRUNE_EVERY = 30  # Pruning happens once in this many sweeps.


class Sweeper:
    """Each method takes one bounded batch, and says whether there is more to do at once."""

    def __init__(self, runtime: Runtime, claims: Claims) -> None:
        self._runtime, self._claims = runtime, claims
        self._newly_parked = (time.time() - 60, "")
        self._long_parked = _START
        self._listed = 0
        self._prune_at = 0.0

    def tidy(self) -> bool:
        signed_answers.take_abandoned(self._runtime)
        return any([self._list_missing(), self._unlist_settled(), self._prune()])

    def sweep(self) -> bool:
        runtime = self._runtime
        overdue = runtime.store.queries.overdue(_PAGE)
        ids = [run.id for run in overdue if run.waits_in in (Wait.TIMER, Wait.REVIEW)]
        # This worker's own runs are alive, even if a busy database kept it from renewing them.
        ids += [r.id for r in overdue if r.waits_in is Wait.CLAIM and not self._claims.holds(r.id)]
        try:
            ids += self._lost_messages([run for run in overdue if isinstance(run.waits_in, Queue)])
        finally:
            runs = runtime.store.queries.still_overdue(ids) if ids else []
            moved = [
                self._move(run)
                for run in runs
                if run.waits_in in (Wait.CLAIM, Wait.TIMER, Wait.REVIEW, *Queue)
            ]
            saved = advance(runtime, moved) if moved else []
        for run in saved:
            if run.before.waits_in not in (Wait.TIMER, Wait.REVIEW):
                runtime.metrics.count(
                    RECOVERED, "claim" if run.before.waits_in is Wait.CLAIM else "message"
                )
        return len(saved) >= _PAGE // 2

    def _lost_messages(self, queued: list[Waiting]) -> list[str]:
        """Queues are first in, first out, so a lost run soon becomes one of the longest overdue."""
        by_queue: defaultdict[str, list[Waiting]] = defaultdict(list)
        for run in queued:
            by_queue[run.waits_in].append(run)
        lost = []
        for queue, runs in by_queue.items():
            sent = list({str(run.message_id) for run in runs})
            present = self._runtime.transport.broker.still_queued(queue, sent)
            lost += [run.id for run in runs if run.message_id not in present]
        return lost

    def _move(self, run: Record) -> Record:
        if run.waits_in is Wait.REVIEW:
            return lifecycle.expire(run)
        if run.waits_in is Wait.CLAIM:
            return lifecycle.rescue(run, self._runtime.limits.claim / 4)
        return lifecycle.resend(run)

    def _list_missing(self) -> bool:
        """Check each review soon after it opens, and go round all of them in time."""
        last, more_new, _ = self._list_missing_after(self._newly_parked)
        self._newly_parked = last
        last, more, found = self._list_missing_after(self._long_parked)
        self._long_parked = last if more else _START
        # One missing review suggests that Redis was wiped, so the next page is checked at once.
        return more_new or found

    def _list_missing_after(self, after: tuple[float, str]) -> tuple[tuple[float, str], bool, bool]:
        runtime = self._runtime
        parked = runtime.store.queries.parked_since(after, runtime.limits.sweep, _PAGE)
        if not parked:
            return after, False, False
        missing = runtime.transport.streams.unlisted([(id, version) for _, id, version in parked])
        found = runtime.store.queries.load(missing, work=False).values() if missing else ()
        if runs := [run for run in found if run.state is State.PARKED]:
            runtime.transport.list_again(runs)
            runtime.metrics.count(RECOVERED, "review", len(runs))
        return parked[-1][:2], len(parked) == _PAGE, bool(runs)

    def _unlist_settled(self) -> bool:
        runtime = self._runtime
        self._listed, ids = runtime.transport.streams.listed(self._listed, _PAGE)
        settled = set(ids) - runtime.store.queries.parked_among(ids) if ids else ()
        if settled:
            runtime.transport.list_again((), settled)
        return len(settled) >= _PAGE // 2

    def _prune(self) -> bool:
        limits, retention = self._runtime.limits, self._runtime.store.retention
        if time.monotonic() < self._prune_at:
            return False
        if retention.prune_all(limits, REMEMBERED_DAYS * 86400, _PAGE):
            return True
        self._prune_at = time.monotonic() + _PRUNE_EVERY * limits.sweep
        return False
