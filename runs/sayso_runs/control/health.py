"""The fleet as Prometheus and a readiness probe see it. Every process reports the same totals."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate

from prometheus_client import CollectorRegistry
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from sayso_core import metrics
from sayso_core.errors import Misconfigured, ReadOnly, SaysoError
from sayso_core.state.places import ACTORS, Wait, queue_for
from sayso_runs.runtime import Runtime


def problems(runtime: Runtime) -> dict[str, str]:
    """Say why each service is not ready. The result is empty when all is well."""
    found = {}
    try:
        runtime.store.database.check_writable()
    except ReadOnly as error:
        found["database"] = error.message
    except SaysoError:
        found["database"] = "The database cannot be reached."
    try:
        runtime.transport.check_writable()
    except Misconfigured as error:
        found["redis"] = error.message
    except SaysoError:
        found["redis"] = "Redis cannot be reached, or takes no writes."
    return found


def readings(runtime: Runtime) -> dict[str, float]:
    """Return every series that can be read now, named as in `Metrics`."""
    series = {f"{metrics.UP.name}|{service}": 0.0 for service in ("database", "redis")}
    with suppress(SaysoError):
        totals, workers = runtime.transport.totals(), runtime.transport.workers()
        series = {**totals, **series, f"{metrics.UP.name}|redis": 1}
        for stage in ACTORS:
            series[f"{metrics.WORKERS.name}|{stage}"] = sum(stage in queues for queues in workers)
    with suppress(SaysoError):
        counts = runtime.store.queries.counts()
        for stage in ACTORS:
            series[f"{metrics.QUEUE_DEPTH.name}|{stage}"] = (
                counts[stage] + counts[queue_for(stage, bulk=True)]
            )
        series[f"{metrics.PARKED.name}|"] = counts[Wait.REVIEW]
        series[f"{metrics.UNCERTAIN.name}|"] = counts[Wait.SETTLEMENT]
        series[f"{metrics.OLDEST_PARKED.name}|"] = runtime.store.queries.oldest_parked_seconds()
        series[f"{metrics.UP.name}|database"] = 1
    return series


def registry(runtime: Runtime) -> CollectorRegistry:
    made = CollectorRegistry()
    made.register(_Fleet(runtime))
    return made


class _Fleet(Collector):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def collect(self) -> Iterator[Metric]:
        series = readings(self._runtime)
        # Without Redis the totals are unknown, and a zero would read as a reset.
        has_totals = series[f"{metrics.UP.name}|redis"]
        for metric in metrics.ALL:
            if metric.kind == "gauge":
                yield _gauge(metric, series)
            elif has_totals:
                yield _total(metric, defaultdict(float, series))


def _gauge(metric: metrics.Metric, series: dict[str, float]) -> Metric:
    family = GaugeMetricFamily(metric.name, metric.help, labels=metric.label_names)
    for value in metric.values:
        if (reading := series.get(f"{metric.name}|{value}")) is not None:
            family.add_metric([value], reading)
    return family


def _total(metric: metrics.Metric, series: dict[str, float]) -> Metric:
    if metric.kind == "counter":
        counter = CounterMetricFamily(metric.name, metric.help, labels=metric.label_names)
        for value in metric.values:
            counter.add_metric([value], series[f"{metric.name}|{value}"])
        return counter
    histogram = HistogramMetricFamily(metric.name, metric.help, labels=metric.label_names)
    bounds = [*map(str, map(float, metric.buckets)), "+Inf"]
    for value in metric.values:
        counts = accumulate(series[f"{metric.name}|{value}|{n}"] for n in range(len(bounds)))
        total = series[f"{metric.name}|{value}|sum"]
        histogram.add_metric([value], list(zip(bounds, counts, strict=True)), total)
    return histogram
