"""What the scenarios share."""

import os
import statistics
import time
from collections.abc import Callable, Iterator

Rows = Iterator[tuple[str, str]]  # Each row says what was measured, and gives its figure.


def sized(count: int) -> int:
    return max(1, int(count * float(os.environ.get("SCALE", 1))))


def median_ms(work: Callable[[], object], times: int) -> float:
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        taken.append(1000 * (time.perf_counter() - began))
    return statistics.median(taken)
