"""Probes and metrics. They need no token, and hold no tenant's data."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, Literal, TypeVar

from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from sayso.server.problems import MEDIA_TYPE
from sayso.server.served_app import ServedApp
from sayso_core.errors import SaysoError, Unavailable
from sayso_core.values import Value
from sayso_runs.control import health

Found = TypeVar("Found")

READY_WITHIN = 2.0  # seconds
METRICS_WITHIN = 8.0
_LOOK_AGAIN_AFTER = 30  # A dead connection may hang long after its service is back.

router = APIRouter(tags=["health"])


class Status(Value):
    status: Literal["ok"]


class _Probe(Generic[Found]):
    """Callers share the look in progress, so a service that hangs does not breed threads."""

    def __init__(self, look: Callable[[], Found]) -> None:
        self._look = look
        self._latest: Future[Found] | None = None
        self._give_up_at = 0.0

    async def within(self, seconds: float) -> Found:
        if self._latest is None or self._latest.done() or time.monotonic() > self._give_up_at:
            self._latest, self._give_up_at = Future(), time.monotonic() + _LOOK_AGAIN_AFTER
            # A future that is running cannot be cancelled by a caller's timeout.
            self._latest.set_running_or_notify_cancel()
            threading.Thread(target=self._run, args=[self._latest], daemon=True).start()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(self._latest), seconds)
        except TimeoutError:
            raise Unavailable(f"The database or Redis gave no answer in {seconds:g} s.") from None

    def _run(self, future: Future[Found]) -> None:
        try:
            future.set_result(self._look())
        except SaysoError:
            # Its words may name hosts, and anyone can call these routes.
            future.set_exception(Unavailable("The app cannot start. Run `sayso doctor`."))
        except Exception as error:
            future.set_exception(error)


class Probes:
    def __init__(self, app: ServedApp) -> None:
        self.problems = _Probe(lambda: health.problems(app.runtime))
        self.metrics = _Probe(lambda: generate_latest(health.registry(app.runtime)))


_UNAVAILABLE = {
    "description": "A service cannot be reached",
    "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}


@router.get("/healthz")
async def healthz() -> Status:
    """The process is alive."""
    return Status(status="ok")


@router.get("/readyz", responses={503: _UNAVAILABLE})
async def readyz(request: Request) -> Status:
    """The database and Redis both answer."""
    probes: Probes = request.app.state.probes
    if found := await probes.problems.within(READY_WITHIN):
        raise Unavailable(" ".join(found.values()))
    return Status(status="ok")


@router.get("/metrics", response_class=PlainTextResponse, responses={503: _UNAVAILABLE})
async def metrics(request: Request) -> Response:
    """Return the whole fleet's metrics, for Prometheus."""
    probes: Probes = request.app.state.probes
    text = await probes.metrics.within(METRICS_WITHIN)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
