"""Moments that are stored as numbers, which SQLite allows in any date column."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from statistics import median_low

from sayso_changes.schema.structure import Epoch

TICKS_A_SECOND: dict[Epoch | None, int] = {
    "seconds": 1,
    "milliseconds": 10**3,
    "microseconds": 10**6,
    "nanoseconds": 10**9,
}
# The typical size of a column's numbers tells their unit. The ranges end in the year 2128.
_SIZES: dict[Epoch, tuple[float, float]] = {
    "julian days": (2.3e6, 2.5e6),
    "seconds": (1e8, 5e9),
    "milliseconds": (1e10, 5e12),
    "microseconds": (1e14, 5e15),
    "nanoseconds": (1e18, 5e18),
}
_START = datetime(1970, 1, 1, tzinfo=UTC)
_JULIAN_START = 2440587.5
_MICROSECOND = timedelta(microseconds=1)


def epoch_of(numbers: Sequence[float]) -> Epoch:
    typical = median_low(map(abs, numbers))
    return next((unit for unit, (low, high) in _SIZES.items() if low <= typical < high), "unknown")


def from_number(number: float, epoch: Epoch | None) -> datetime:
    if epoch == "julian days":
        return _START + timedelta(milliseconds=round((number - _JULIAN_START) * 86_400_000))
    return _START + timedelta(microseconds=number * 10**6 // TICKS_A_SECOND[epoch])


def to_number(moment: datetime, epoch: Epoch | None) -> float:
    if epoch == "julian days":
        return _JULIAN_START + (moment - _START) / timedelta(days=1)
    scaled = (moment - _START) // _MICROSECOND * TICKS_A_SECOND[epoch]
    whole = scaled // 10**6
    return whole if whole * 10**6 == scaled and abs(whole) < 2**63 else scaled / 10**6
