"""Where a run can wait. Every open run waits in one of these places, until a time."""

from enum import StrEnum, auto

from sayso_core.state.runs import Stage

ACTORS = (Stage.PROPOSE, Stage.RESOLVE, Stage.EXECUTE)


class Wait(StrEnum):
    """The places that are not queues."""

    READY = auto()  # Its stage is next. This is never stored: routing picks a claim or a queue.
    CLAIM = auto()  # A worker holds it until the due time, which heartbeats extend.
    TIMER = auto()  # It is sent to its stage's queue at the due time.
    REVIEW = auto()  # Its review expires at the due time.
    SETTLEMENT = auto()  # One of its effects is uncertain, and a person must settle it.
    RETENTION = auto()  # It has ended, and is kept until it is pruned.


class Queue(StrEnum):
    """Each actor has two queues. A tenant with a backlog uses the bulk one, and delays nobody."""

    PROPOSE = "propose"
    PROPOSE_BULK = "propose.bulk"
    RESOLVE = "resolve"
    RESOLVE_BULK = "resolve.bulk"
    EXECUTE = "execute"
    EXECUTE_BULK = "execute.bulk"

    @property
    def actor(self) -> Stage:
        return Stage(self.partition(".")[0])


def actor_for(stage: Stage) -> Stage:
    """The execute actor also delivers effects."""
    return Stage.EXECUTE if stage is Stage.DELIVER else stage


def queue_for(stage: Stage, *, bulk: bool = False) -> Queue:
    return Queue(f"{actor_for(stage)}.bulk" if bulk else actor_for(stage))
