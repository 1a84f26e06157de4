"""Starting Sayso's own threads."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Thread


def start_thread(name: str, target: Callable[[], object]) -> Thread:
    """A daemon that, on Linux, does not push aside what is running when it wakes.

    It would mostly find the GIL taken, and have cost two context switches for nothing.
    """

    def run() -> None:
        if sys.platform == "linux":
            with suppress(OSError):  # a sandbox may forbid it
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        target()

    thread = Thread(target=run, name=f"sayso-{name}", daemon=True)
    thread.start()
    return thread
