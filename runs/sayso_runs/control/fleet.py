"""One tenant's time series and present figures."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from sayso_core.access.identity import Acting, Scope
from sayso_core.errors import Code, SaysoError, Unavailable
from sayso_core.oversight.overview import Fleet, OpenRuns, Point, WaitBucket, Waits
from sayso_core.state.places import ACTORS
from sayso_core.state.records import moment
from sayso_core.state.runs import OPEN, State
from sayso_policies import access
from sayso_runs.runtime import Runtime
from sayso_storage.record import figures

MAX_COUNTED = 50_000  # At most this many runs of each outcome are counted.
_MAX_WAITS = 1000  # At most this many waits are read for each outcome.
_STEPS = {"1h": (60, 60), "24h": (1800, 48), "7d": (10800, 56), "30d": (43200, 60)}
_WAIT_BOUNDS = (10, 30, 60, 300, 900, 3600, 14400)
_ENDED = [state for state in State if state not in OPEN]


def fleet(runtime: Runtime, acting: Acting, window: str) -> Fleet:
    access.require(acting, Scope.READ)
    if window not in _STEPS:
        raise SaysoError(Code.INVALID_REQUEST, f"window is one of {', '.join(_STEPS)}.")
    database, tenant = runtime.store.database, acting.principal.tenant
    now, (step, count) = figures.now(database), _STEPS[window]
    starts = [(now // step - back) * step for back in reversed(range(count))]
    since = max(figures.reach_back(database, tenant, s, starts[0], MAX_COUNTED) for s in _ENDED)
    spans = [(max(start, since), start + step) for start in starts if start + step > since]
    counts = {state: figures.counts_between(database, tenant, state, spans) for state in _ENDED}
    waits = [
        wait
        for state in (State.EXECUTED, State.CANCELLED)
        for wait in figures.waits(database, tenant, state, since, _MAX_WAITS)
    ]
    expiry = figures.next_expiry(database, tenant)
    return Fleet(
        at=moment(now),
        step=step,
        points=tuple(
            Point(
                at=moment(high - step),
                wait=_quantile([wait for at, wait in waits if low <= at < high], 0.5),
                **{state.value: counts[state][place] for state in _ENDED},
            )
            for place, (low, high) in enumerate(spans)
        ),
        partial=since > starts[0],
        waits=_summary([wait for _, wait in waits]),
        runs=OpenRuns(**figures.open_counts(database, tenant)),
        next_expiry=moment(expiry) if expiry else None,
        workers=live_workers(runtime),
    )


def _quantile(values: Sequence[float], share: float) -> float | None:
    return round(sorted(values)[int(share * len(values))], 3) if values else None


def _summary(waits: Sequence[float]) -> Waits:
    counts = Counter(bisect_left(_WAIT_BOUNDS, wait) for wait in waits)
    return Waits(
        count=len(waits),
        p50=_quantile(waits, 0.5),
        p95=_quantile(waits, 0.95),
        histogram=tuple(
            WaitBucket(up_to=bound, count=counts[place])
            for place, bound in enumerate((*_WAIT_BOUNDS, None))
        ),
    )


def live_workers(runtime: Runtime) -> dict[str, int] | None:
    """Return how many workers serve each stage, or None if Redis cannot say."""
    try:
        live = runtime.transport.workers()
    except Unavailable:
        return None
    return {stage: sum(stage in queues for queues in live) for stage in ACTORS}
