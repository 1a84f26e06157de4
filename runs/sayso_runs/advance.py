"""Moving runs on: store their transitions, send each to its next stage, and announce it."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from sayso_core import metrics
from sayso_core.errors import Code, SaysoError, Unavailable
from sayso_core.failpoints import Failpoint, reach
from sayso_core.state import lifecycle
from sayso_core.state.places import Queue, Wait
from sayso_core.state.records import Record
from sayso_core.state.runs import OPEN, Stage, State
from sayso_core.values import new_id
from sayso_runs.control import reputation
from sayso_runs.runtime import Runtime
from sayso_storage.transport.broker import RUNS_PER_MESSAGE

log = logging.getLogger("sayso")

MAX_RACES = 50

Advance = Callable[[Sequence[Record]], list[Record]]


def _never(_: Stage) -> bool:
    return False


def advance(
    runtime: Runtime,
    runs: Sequence[Record],
    *,
    keep: Callable[[Stage], bool] = _never,
    release: Collection[str] = (),
) -> list[Record]:
    """Store the transitions and announce them. Runs that someone else moved first are left out.

    A worker says with `keep` which stages it can start itself, and with `release` which of its
    leases to let go.
    """
    reach(Failpoint.BEFORE_SAVE)
    saved = runtime.store.runs.save(
        route([run for run in runs if not run.saved], runtime.limits.claim, keep)
    )
    saved += [run for run in runs if run.saved]
    reach(Failpoint.AFTER_SAVE)
    announce(runtime, saved, release=release)
    return saved


def change(runtime: Runtime, run_id: str, step: Callable[[Record | None], Record]) -> Record:
    """Apply `step` to a run as it now stands, again if a worker moves it meanwhile."""
    for _ in range(MAX_RACES):
        run = step(runtime.store.queries.one(run_id))
        if run.stored is None:
            return run
        if saved := advance(runtime, [run]):
            return saved[0]
    raise keeps_changing()


def keeps_changing() -> SaysoError:
    return SaysoError(Code.CONFLICT, "The run keeps changing. Try again.", retry_after=1)


def publish_events(runtime: Runtime, runs: Sequence[Record]) -> None:
    """Store and announce the new events of runs that are still in the middle of a stage."""
    runtime.store.runs.append_events(runs)
    for run in runs:
        runtime.observers.notify(run.events)
    with suppress(Unavailable):
        runtime.transport.announce(runs)


def route(
    runs: Sequence[Record], claim: float, keep: Callable[[Stage], bool] = _never
) -> list[Record]:
    """Say where each run's next stage happens: in this worker, or in any that reads its queue."""
    routed: list[Record] = []
    sent: list[Record] = []
    for run in runs:
        if run.waits_in is Wait.READY and keep(run.stage):
            routed.append(lifecycle.claim(run, claim))
        elif run.waits_in is Wait.READY or isinstance(run.waits_in, Queue):
            sent.append(run)
        else:
            routed.append(run)
    return routed + address(sent, claim)


def address(runs: Sequence[Record], claim: float) -> list[Record]:
    """Group runs into messages. A run that may be crashing workers gets a message to itself."""
    groups: defaultdict[tuple[Queue, str], list[Record]] = defaultdict(list)
    for run in runs:
        groups[run.queue, run.id if run.lapses else ""].append(run)
    addressed: list[Record] = []
    for group in groups.values():
        for start in range(0, len(group), RUNS_PER_MESSAGE):
            message_id = new_id()
            addressed += (
                lifecycle.enqueue(run, message_id, _grace(claim, run.resends))
                for run in group[start : start + RUNS_PER_MESSAGE]
            )
    return addressed


def _grace(claim: float, resends: int) -> float:
    """Return how long a run may be out of its queue and unclaimed before it is sent again."""
    return claim * (0.5 if resends < 2 else min(resends / 2, 3))


def announce(runtime: Runtime, saved: Sequence[Record], *, release: Collection[str] = ()) -> None:
    """Notify observers and Redis. All of it is stored, so a sweeper repairs what Redis misses."""
    for run in saved:
        _report(runtime, run)
    try:
        runtime.transport.announce(saved, release=release)
    except Unavailable as error:
        log.warning("%s A sweeper will catch up.", error)
    reputation.learn(runtime, saved)


def _report(runtime: Runtime, run: Record) -> None:
    runtime.observers.notify(run.events, run.audit)
    before = run.before
    if run.state is before.state:
        return
    error = run.outcome.error
    if before.state is State.PARKED and before.parked_at:
        runtime.metrics.observe(metrics.APPROVAL_WAIT, run.updated_at - before.parked_at)
    if run.state not in OPEN:
        runtime.metrics.count(metrics.RUNS, run.state)
    if error:
        runtime.metrics.count(metrics.RUN_ERRORS, error.code)
    if log.isEnabledFor(logging.INFO) and run.state is not State.APPROVED:
        extra = {"run_id": run.id, "tenant": run.tenant, **({"code": error.code} if error else {})}
        log.info("The run is %s.", run.state, extra=extra)
