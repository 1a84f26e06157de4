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
SUSPECT_FROM = 3  # lapses, after which a run is not worked on beside another such run


@dataclass(slots=True)
class Claim:
    run: Record
    leased: bool = False
    running_since: float | None = None  # on a thread
    confirmed_at: float = field(default_factory=time.monotonic)  # that the record says it is ours


class Claims:
    def __init__(self, stages: Collection[Stage], limits: Limits) -> None:
        waiting = limits.threads * _WAITING_PER_THREAD
        self._room = {
            stage: limits.model_calls if stage is Stage.PROPOSE else waiting
            for stage in Stage
            if actor_for(stage) in stages
        }
        self._changed = threading.Condition(threading.Lock())
        self._held: dict[str, Claim] = {}
        self._count: Counter[Stage] = Counter()
        self._suspects: set[str] = set()
        self.closing = False

    def has_room(self, stage: Stage) -> bool:
        return not self.closing and self._count[stage] < self._room.get(stage, 0)

    def wait_for_room(self, stage: Stage) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.closing or self.has_room(stage))

    def hold(self, run: Record) -> Claim | None:
        """Add a run, or replace the claim on its previous stage. None if it has been overtaken."""
        claim = Claim(run)
        with self._changed:
            if earlier := self._held.get(run.id):
                if earlier.run.version > run.version:
                    return None
                self._count[earlier.run.stage] -= 1
                self._changed.notify_all()
            self._held[run.id] = claim
            self._count[run.stage] += 1
            if run.lapses >= SUSPECT_FROM:
                self._suspects.add(run.id)
        return claim

    def drop(self, claims: Sequence[Claim]) -> None:
        with self._changed:
            for claim in claims:
                if self._held.get(claim.run.id) is claim:
                    del self._held[claim.run.id]
                    self._suspects.discard(claim.run.id)
                    self._count[claim.run.stage] -= 1
            self._changed.notify_all()

    def all(self) -> list[Claim]:
        with self._changed:
            return list(self._held.values())

    def holds(self, run_id: str) -> bool:
        return run_id in self._held

    def holds_a_suspect(self) -> bool:
        return bool(self._suspects)

    def overrunning(self, seconds: float) -> list[Claim]:
        latest = time.monotonic() - seconds
        return [c for c in self.all() if c.running_since and c.running_since < latest]

    def close(self) -> None:
        with self._changed:
            self.closing = True
            self._changed.notify_all()

    def wait_until_empty(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._held, seconds)
