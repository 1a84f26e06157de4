"""Every metric, and the buffer that counts them until they join the fleet's totals."""

import threading
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Metric:
    name: str
    kind: Literal["counter", "gauge", "histogram"]
    help: str
    labels: tuple[str, ...] = ()  # each takes values from a fixed list, never from users
    buckets: tuple[float, ...] = ()


_FAST = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_SLOW = (0.1, 1, 5, 15, 60, 300, 600, 1800, 3600, 14400, 86400)

SUBMITTED = Metric("sayso_submitted_total", "counter", "Runs accepted.")
RUNS = Metric("sayso_runs_total", "counter", "Runs that ended.", ("outcome",))
RUN_ERRORS = Metric("sayso_run_errors_total", "counter", "Cancelled and failed runs.", ("code",))
STAGE_SECONDS = Metric("sayso_stage_seconds", "histogram", "Work in a stage.", ("stage",), _FAST)
APPROVAL_WAIT = Metric("sayso_approval_wait_seconds", "histogram", "Time parked.", (), _SLOW)
DECISIONS = Metric("sayso_decisions_total", "counter", "Decisions received.", ("result",))
STALE = Metric("sayso_stale_total", "counter", "Batches sent back for a new review.")
PROVIDER_ERRORS = Metric("sayso_provider_errors_total", "counter", "Failed model calls.", ("code",))
PROVIDER_TOKENS = Metric("sayso_provider_tokens_total", "counter", "Model tokens.", ("kind",))
LEASE_CONFLICTS = Metric("sayso_lease_conflicts_total", "counter", "Leases that another held.")
RECOVERED = Metric("sayso_recovered_total", "counter", "Repairs by sweepers.", ("what",))
DROPPED = Metric("sayso_dropped_total", "counter", "Unusable or surplus items.", ("what",))
EFFECTS = Metric("sayso_effects_total", "counter", "Attempts at outside effects.", ("result",))

QUEUE_DEPTH = Metric("sayso_queue_depth", "gauge", "Runs waiting for a worker.", ("queue",))
PARKED = Metric("sayso_parked_runs", "gauge", "Runs waiting for approval.")
OLDEST_PARKED = Metric("sayso_oldest_parked_seconds", "gauge", "Age of the oldest open review.")
UNCERTAIN = Metric("sayso_uncertain_effects", "gauge", "Effects that a person must settle.")
WORKERS = Metric("sayso_workers", "gauge", "Live workers that serve a queue.", ("queue",))
UP = Metric("sayso_dependency_up", "gauge", "Whether a service answered.", ("service",))

ALL = tuple(value for value in globals().values() if isinstance(value, Metric))


class Metrics:
    """Increments by series, named "metric|label" or, in a histogram, "metric|label|bucket"."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pending: defaultdict[str, float] = defaultdict(float)

    def count(self, metric: Metric, label: str = "", amount: float = 1) -> None:
        with self._lock:
            self._pending[f"{metric.name}|{label}"] += amount

    def observe(self, metric: Metric, value: float, label: str = "") -> None:
        with self._lock:
            self._pending[f"{metric.name}|{label}|{bisect_left(metric.buckets, value)}"] += 1
            self._pending[f"{metric.name}|{label}|sum"] += value

    def take(self) -> dict[str, float]:
        with self._lock:
            taken, self._pending = self._pending, defaultdict(float)
        return taken

    def put_back(self, taken: dict[str, float]) -> None:
        with self._lock:
            for series, amount in taken.items():
                self._pending[series] += amount
