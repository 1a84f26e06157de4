"""Named moments at which a test can crash or stall the process."""

from collections.abc import Callable
from enum import StrEnum, auto


class Failpoint(StrEnum):
    AFTER_INSERT = auto()  # A new run is in SQL, and not yet on a queue.
    AFTER_TAKE = auto()  # A message has left Redis, and its runs are not yet claimed.
    AFTER_CLAIM = auto()
    AFTER_ANSWERS_READ = auto()  # Answers have left the stream, and are not yet in SQL.
    BEFORE_SAVE = auto()
    AFTER_SAVE = auto()  # A transition is in SQL, and Redis has not heard of it.
    BEFORE_ACKNOWLEDGE = auto()
    AFTER_LEASE = auto()
    BEFORE_COMMIT = auto()
    AFTER_COMMIT = auto()
    BEFORE_EFFECT = auto()
    AFTER_EFFECT = auto()
    AFTER_HALT = auto()  # The kill switch is stored, and no cleanup has run.


armed: dict[Failpoint, Callable[[], None]] = {}


def reach(failpoint: Failpoint) -> None:
    if armed and (action := armed.get(failpoint)):
        action()
