"""Writing all of a run's changes to standard output as CSV."""

import sys
from collections.abc import Callable

from sayso_core.review.changes import ChangePage
from sayso_runs.reading.spreadsheets import CHANGES_HEAD, changes_as_csv


def write_csv(fetch: Callable[..., ChangePage]) -> None:
    """It writes bytes, so that neither the terminal's encoding nor its line ends alter the file."""
    page = fetch(limit=1000)
    sys.stdout.buffer.write((CHANGES_HEAD + changes_as_csv(page.changes)).encode())
    while page.next:
        page = fetch(limit=1000, after=page.next)
        sys.stdout.buffer.write(changes_as_csv(page.changes).encode())
