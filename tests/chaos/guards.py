"""Ways to take a guard out of the chaos run's own workers, to show that the checker notices."""

from sayso_storage.record import runs
from sayso_workers.sweeper import Sweeper


def _version():
    """A worker commits without asking whether the run is still its own."""
    runs._SAVE_RECEIPT = runs._SAVE_RECEIPT.replace("AND sayso.runs.version = given.version", "")
    runs.Runs.begin_commit = lambda *_: runs.Standing(halted=False, revoked_token=None)


def _resending():
    """Nobody sends again what Redis lost."""
    Sweeper._lost_messages = lambda *_: []


REMOVALS = {"version": _version, "resending": _resending}
