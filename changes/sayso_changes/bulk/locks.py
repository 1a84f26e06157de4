"""Telling an approver what a large commit will lock, and for about how long."""

import math

from sayso_changes.bulk.folding import heading
from sayso_changes.drivers.capture import CaptureDriver
from sayso_core.review.changes import Locks, Preview

# A commit repeats the rehearsal's work, and also stores its receipt and what an undo needs.
_COMMIT_TO_REHEARSAL = 1.75


def locks_of(preview: Preview, rehearsal_seconds: float, driver: CaptureDriver) -> Locks:
    held = heading(preview.pins)
    return Locks(
        rows=held["rows"],
        tables=held["tables"],
        whole_database=driver.one_writer,
        seconds=math.ceil(rehearsal_seconds * _COMMIT_TO_REHEARSAL),
    )
