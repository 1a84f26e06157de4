"""Calling each claimed run's actor in the right place, where Dramatiq middleware can see it.

Model calls share one event loop. Each other stage has threads of its own, so that slow effects
or rehearsals do not hold up commits.
"""

import inspect
import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from dramatiq import Message, MessageProxy
from dramatiq.middleware import MiddlewareError, SkipMessage

from sayso_core.errors import Code, SaysoError
from sayso_core.state.places import ACTORS, Wait
from sayso_core.state.records import Record
from sayso_core.state.runs import Stage
from sayso_core.text.logs import describe
from sayso_runs.advance import advance
from sayso_runs.runtime import Runtime
from sayso_workers.claims import Claims
from sayso_workers.model_loop import ModelLoop
from sayso_workers.threads import Pool

log = logging.getLogger("sayso")

_BACKLOG = 24  # This many waiting jobs keep the threads busy while more are fetched.


class Dispatcher:
    def __init__(self, runtime: Runtime, claims: Claims) -> None:
        self._runtime, self._claims, self._broker = runtime, claims, runtime.transport.broker
        self._models: ModelLoop | None = None
        self.pools: dict[Stage, Pool[Record]] = {}

    def open(self) -> None:
        for stage in filter(self._claims.has_room, Stage):
            if stage is Stage.PROPOSE:
                self._models = ModelLoop(self._runtime.agents)
            else:
                self.pools[stage] = Pool(stage, self._call, self._runtime.limits.threads)

    def start(self, runs: Sequence[Record]) -> None:
        """Start the stages of runs that are claimed for this worker."""
        proposing = {}
        for run in filter(self._claims.hold, runs):
            if run.stage is Stage.PROPOSE:
                proposing[run.id] = partial(self._call_async, run)
            else:
                self.pools[run.stage].put(run)
        if proposing and self._models:
            self._models.start(proposing)

    def advance(self, runs: Sequence[Record], release: Collection[str] = ()) -> list[Record]:
        """Store transitions. A next stage that there is room for starts here, and skips Redis."""
        saved = advance(self._runtime, runs, keep=self._claims.has_room, release=release)
        self.start([run.as_stored() for run in saved if run.waits_in is Wait.CLAIM])
        return saved

    def is_behind(self) -> bool:
        return sum(pool.backlog() for at, pool in self.pools.items() if at in ACTORS) > _BACKLOG

    def cancel_model_calls(self, run_ids: set[str]) -> None:
        if self._models:
            self._models.cancel(run_ids)

    def close(self) -> None:
        for pool in self.pools.values():
            pool.close()
        if self._models:
            self._models.close()

    def _call(self, run: Record) -> None:
        with self._processing(run) as actor:
            actor(run.id, run.version)

    async def _call_async(self, run: Record) -> None:
        with self._processing(run) as actor:
            # Dramatiq's wrapper for an async actor would block a thread for each model call.
            await inspect.unwrap(actor)(run.id, run.version)

    @contextmanager
    def _processing(self, run: Record) -> Iterator[Any]:
        """Give the middleware the same signals that Dramatiq's own worker threads do."""
        broker, id = self._broker, f"{run.id}-{run.version}-{run.stage}"
        message = MessageProxy(Message(run.queue, run.stage, (run.id, run.version), {}, {}, id))
        with suppress(MiddlewareError):  # Only policy can stop a run.
            broker.emit_before("process_message", message)
        try:
            yield broker.get_actor(run.stage).fn
        except SkipMessage:
            broker.emit_after("skip_message", message)
        except Exception as error:
            # An error reporter reads the variables of each frame, and those may hold secrets.
            # So it gets a copy of the error, which has no traceback.
            safe = safe_error(run.id, error)
            failure = SaysoError(safe.code, safe.message)
            message.stuff_exception(failure)
            broker.emit_after("process_message", message, exception=failure)
        else:
            broker.emit_after("process_message", message, result=None)


def safe_error(run_id: str, error: BaseException) -> SaysoError:
    """Return an error that may be shown. An unexpected one is logged, and only named."""
    if isinstance(error, SaysoError):
        return error
    log.error("Work on a run raised.", extra={"run_id": run_id, **describe(error)})
    return SaysoError(Code.INTERNAL, f"Sayso raised {type(error).__name__}. See its log.")
