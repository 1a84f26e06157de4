"""Python's garbage collector, in a process that is Sayso's own."""

import gc


def tune_collector() -> None:
    """Keep the collector from walking imported modules and runs in flight over and over."""
    gc.freeze()
    gc.set_threshold(20_000)
