"""Recognising times that come from the clock, at a fixed offset and however rounded."""

import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import NamedTuple, Self

from sayso_changes.drivers.capture import Surroundings

# All times here are microseconds since 1970.
_SECOND, _MINUTE, _HOUR, _DAY = (n * 10**6 for n in (1, 60, 3600, 86400))
_PRECISIONS = (*(10**n for n in range(7)), _MINUTE, _HOUR, _DAY)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_UNITS = {10: _SECOND, 13: 1000, 16: 1}  # These go by a number's digits.
_JULIAN_EPOCH = 2440587.5


class Moment(NamedTuple):
    wall: int  # This is the time as it is written.
    zone: int | None

    @property
    def utc(self) -> int:
        return self.wall - (self.zone or 0)

    @property
    def precisions(self) -> list[int]:
        """The units that it may have been rounded to. Each unit divides the next."""
        return list(takewhile(lambda unit: self.wall % unit == 0, _PRECISIONS))


@dataclass(frozen=True)
class Clock:
    """When a pass ran, by the database's clock and by the worker's."""

    windows: list[tuple[int, int]]
    zones: list[int]

    @classmethod
    def of(cls, surroundings: Surroundings, began: float) -> Self:
        windows = [(surroundings.began, surroundings.now), (began, time.time())]
        zones = {0, surroundings.utc_offset, time.localtime().tm_gmtoff}
        return cls(
            [(round(start * _SECOND), round(end * _SECOND)) for start, end in windows],
            sorted(zone * _SECOND for zone in zones),
        )

    def read(self, token: re.Match[str]) -> Moment | None:
        if token.lastgroup == "number":
            return self._read_number(token[0])
        today = (_EPOCH + timedelta(microseconds=self.windows[0][0])).date()
        try:
            moment = datetime.fromisoformat(
                f"{today} {token[0]}" if token[0][2] == ":" else token[0]
            )
        except ValueError:
            return None
        zone, unit = moment.utcoffset(), timedelta(microseconds=1)
        wall = (moment.replace(tzinfo=UTC) - _EPOCH) // unit
        return Moment(wall, None if zone is None else zone // unit)

    def _read_number(self, text: str) -> Moment | None:
        whole, _, fraction = text.partition(".")
        if unit := _EPOCH_UNITS.get(len(whole)):
            wall = int(whole) * unit + int(f"{fraction:0<6.6}") * unit // _SECOND
        elif len(whole) == 14:
            return self._read_compact(whole)
        elif len(whole) == 7 and fraction:
            wall = round((float(text) - _JULIAN_EPOCH) * _DAY / 1000) * 1000
        else:
            return None
        return Moment(wall, 0) if abs(wall - self.windows[0][0]) < 400 * _DAY else None

    def _read_compact(self, digits: str) -> Moment | None:
        """Read a time that is written as YYYYMMDDHHMMSS."""
        try:
            moment = datetime.fromisoformat(f"{digits[:8]}T{digits[8:]}Z")
        except ValueError:
            return None
        wall = (moment - _EPOCH) // timedelta(microseconds=1)
        return Moment(wall, None) if abs(wall - self.windows[0][0]) < 400 * _DAY else None

    def shows(self, token: re.Match[str] | None) -> bool:
        """Return whether a time is now, or so exactly a round span from now that it is no
        coincidence.
        """
        if (moment := token and self.read(token)) is None:
            return False
        zones, precisions = self.zones if moment.zone is None else [moment.zone], moment.precisions
        return any(
            _is_near(moment.wall, start + zone, end + zone, precision)
            for start, end in self.windows
            for zone in zones
            for precision in precisions
        )

    def continues(self, earlier: "Clock", then: Moment, now: Moment) -> bool:
        """Return whether a time has moved since an earlier pass by as much as the clock has."""
        moved = now.utc - then.utc
        # A time without a zone is written in that of its pass, and workers can differ in it.
        zones = {z - old for z in self.zones for old in earlier.zones} if now.zone is None else ()
        shifts = {0} if self.zones == earlier.zones else {0, *zones}
        return moved == 0 or any(self._moved_by(earlier, then, now, moved - s) for s in shifts)

    def _moved_by(self, earlier: "Clock", then: Moment, now: Moment, moved: int) -> bool:
        for (start, end), (old_start, old_end) in zip(self.windows, earlier.windows, strict=True):
            for unit in {*then.precisions} & {*now.precisions}:
                if unit <= _SECOND and start - old_end - unit <= moved <= end - old_start + unit:
                    return True
                for zone in self.zones:
                    least = (start + zone) // unit - (old_end + zone) // unit
                    most = (end + zone) // unit - (old_start + zone) // unit
                    if least * unit <= moved <= most * unit:
                        return True
        return False


def _is_near(wall: int, start: int, end: int, precision: int) -> bool:
    low = start - start % precision
    high = end + precision // 2 if precision <= _SECOND else end
    if low <= wall <= high:
        return True
    if wall % (15 * _MINUTE) == 0:
        return False  # People choose such times, and a clock seldom shows one.
    if precision == _MINUTE:
        return (wall - low) % _HOUR <= min(high - low, _MINUTE)
    if (wall - start) % _SECOND == 0:
        return True
    span = _MINUTE if abs(wall - start) < _HOUR else 5 * _MINUTE
    return (wall - low) % span <= min(high - low, precision + _SECOND)
