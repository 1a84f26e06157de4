"""The runs that one worker holds, and whether it has room for more."""

import threading
import time
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from sayso_core.limits import Limits
from sayso_core.state.places import actor_for
from sayso_core.state.records import Record
from sayso_core.state.runs import Stage

_WAITING_PER_THREAD = 32
SUSPECT_FROM = 3  # A run that has lost this many workers may be what is crashing them.


@dataclass(slots=True)
class Job:
    """One stage of one claimed run."""

    run: Record
    started: bool = False
    leased: bool | None = None  # This is None until the lease has been asked for.
    deadline: float | None = None  # It is set while the job occupies a thread.
    # The database last confirmed at this time that the claim is this worker's.
    confirmed_at: float = field(default_factory=time.monotonic)


class Claims:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._room: dict[Stage, int] = {}
        self._changed = threading.Condition(threading.Lock())
        self._held: dict[str, Job] = {}
        self._count: Counter[Stage] = Counter()
        self._suspects: set[str] = set()
        self.closing = False  # The worker takes no more runs.
        self.aborted = False  # The worker starts no more jobs.

    def open(self, actors: Collection[Stage]) -> None:
        waiting = self._limits.threads * _WAITING_PER_THREAD
        self._room = {
            stage: self._limits.model_calls if stage is Stage.PROPOSE else waiting
            for stage in Stage
            if actor_for(stage) in actors
        }

    def has_room(self, stage: Stage) -> bool:
        """Return whether the worker serves this stage, and would take another run now."""
        return not self.closing and self._count[stage] < self._room.get(stage, 0)

    def wait_for_room(self, stage: Stage) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.closing or self.has_room(stage))

    def hold(self, run: Record) -> bool:
        """Add a job in place of the run's earlier one. Return False if a later one is held."""
        with self._changed:
            if earlier := self._held.get(run.id):
                if earlier.run.version > run.version:
                    return False
                self._count[earlier.run.stage] -= 1
                self._changed.notify_all()
            self._held[run.id] = Job(run)
            self._count[run.stage] += 1
            if run.lapses >= SUSPECT_FROM:
                self._suspects.add(run.id)
        return True

    def start(self, run_id: str, version: int) -> Job | None:
        """Return the job for this version of the run, unless it was replaced or has started."""
        with self._changed:
            job = self._held.get(run_id)
            if job is None or job.run.version != version or job.started:
                return None
            job.started = True
        return job

    def drop(self, jobs: Sequence[Job]) -> None:
        with self._changed:
            for job in jobs:
                if self._held.get(job.run.id) is job:
                    del self._held[job.run.id]
                    self._suspects.discard(job.run.id)
                    self._count[job.run.stage] -= 1
            self._changed.notify_all()

    def all(self) -> list[Job]:
        with self._changed:
            return list(self._held.values())

    def holds(self, run_id: str) -> bool:
        return run_id in self._held

    def holds_a_suspect(self) -> bool:
        return bool(self._suspects)

    def close(self) -> None:
        with self._changed:
            self.closing = True
            self._changed.notify_all()

    def wait_until_empty(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._held, seconds)
