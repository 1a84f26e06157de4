"""Every metric, and the buffer that counts them until they join the fleet's totals."""

import threading
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from sayso_core.errors import Code


@dataclass(frozen=True)
class Metric:
    name: str
    kind: Literal["counter", "gauge", "histogram"]
    help: str
    label: str = ""
    # The label takes only these values, so no metric grows without bound.
    values: tuple[str, ...] = ("",)
    buckets: tuple[float, ...] = ()

    @property
    def label_names(self) -> list[str]:
        return [self.label] if self.label else []


def _counter(name: str, help: str, label: str = "", *values: str) -> Metric:
    return Metric(f"sayso_{name}_total", "counter", help, label, values or ("",))


def _gauge(name: str, help: str, label: str = "", *values: str) -> Metric:
    return Metric(f"sayso_{name}", "gauge", help, label, values or ("",))


_QUEUES = ("propose", "resolve", "execute")
_PROVIDER_CODES = (Code.PROVIDER_FAILED, Code.PROVIDER_REFUSED, Code.REPLY_CUT_OFF)

SUBMITTED = _counter("submitted", "Runs accepted.")
RUNS = _counter(
    "runs", "Runs that ended.", "outcome", "executed", "answered", "cancelled", "failed"
)
RUN_ERRORS = _counter("run_errors", "Runs that were cancelled or failed.", "code", *Code)
DECISIONS = _counter("decisions", "Decisions received.", "result", "approve", "reject", "refused")
STALE = _counter("stale", "Batches sent back for a new review.")
PROVIDER_ERRORS = _counter("provider_errors", "Failed model calls.", "code", *_PROVIDER_CODES)
PROVIDER_TOKENS = _counter("provider_tokens", "Model tokens.", "kind", "input", "output", "cached")
LEASE_CONFLICTS = _counter("lease_conflicts", "Leases that another worker held.")
RECOVERED = _counter("recovered", "Repairs by sweepers.", "what", "claim", "message", "review")
DROPPED = _counter("dropped", "Unusable or surplus items.", "what", "message", "answer", "event")
EFFECTS = _counter("effects", "Attempts at effects.", "result", "done", "pending", "uncertain")

STAGE_SECONDS = Metric(
    "sayso_stage_seconds",
    "histogram",
    "Time that a worker spent on a stage.",
    "stage",
    (*_QUEUES, "deliver"),
    (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
)
APPROVAL_WAIT = Metric(
    "sayso_approval_wait_seconds",
    "histogram",
    "Time from a review's opening until it was settled.",
    buckets=(0.1, 1, 5, 15, 60, 300, 600, 1800, 3600, 14400, 86400),
)

QUEUE_DEPTH = _gauge("queue_depth", "Runs waiting for a worker.", "queue", *_QUEUES)
PARKED = _gauge("parked_runs", "Runs waiting for approval.")
OLDEST_PARKED = _gauge("oldest_parked_seconds", "Age of the oldest open review.")
UNCERTAIN = _gauge("uncertain_effects", "Effects that a person must settle.")
WORKERS = _gauge("workers", "Live workers that serve a queue.", "queue", *_QUEUES)
UP = _gauge("dependency_up", "Whether a service answered.", "dependency", "database", "redis")

ALL = tuple(value for value in globals().values() if isinstance(value, Metric))


class Metrics:
    """Counts are kept by series: "metric|label", or "metric|label|bucket" in a histogram."""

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
