"""Taking runs the whole way through one interface."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import uvloop

from sayso import AsyncApprover, AsyncClient, Review
from wide.fleet import Fleet
from workload import busy_seconds

DOORS = ("Python", "stream", "HTTP")
Request = Callable[[int], dict[str, Any]]


class Speed(NamedTuple):
    runs_per_second: float
    cpu_ms: float  # a run, on the whole machine


def drive(fleet: Fleet, door: str, request: Request, runs: range, in_flight: int = 256) -> Speed:
    """Submit, see it parked, approve, and see it executed. The stream door submits from Python."""
    return uvloop.run(_drive(fleet, door, request, runs, in_flight))


async def _drive(fleet: Fleet, door: str, request: Request, runs: range, in_flight: int) -> Speed:
    client = AsyncClient(fleet.url, fleet.token) if door == "HTTP" else fleet.app.async_client()
    approver = AsyncApprover(fleet.redis_url, fleet.token)
    reviews: defaultdict[str, asyncio.Future[Review]] = defaultdict(asyncio.Future)
    todo = iter(runs)

    async def read_reviews() -> None:
        if door == "stream":
            async for review in approver.reviews():
                reviews[review.run_id].set_result(review)

    async def lane() -> None:
        for number in todo:
            if door == "stream":
                run = await client.submit(**request(number))
                await approver.approve(await reviews[run.id])
                del reviews[run.id]
            else:
                run = await client.approve(await client.ask(**request(number)))
            if (run := await client.wait(run)).state != "executed":
                raise RuntimeError(f"a run is {run.state}: {run.error}")

    reader = asyncio.create_task(read_reviews())
    began, busy = time.monotonic(), busy_seconds()
    await asyncio.gather(*(lane() for _ in range(in_flight)))
    speed = Speed(
        len(runs) / (time.monotonic() - began), 1000 * (busy_seconds() - busy) / len(runs)
    )
    reader.cancel()
    approver.close()
    await client.aclose()
    return speed


def settle(number: int) -> dict[str, Any]:
    return {"intent": f"settle run {number}"}


def retitle(number: int) -> dict[str, Any]:
    return {"intent": f'set the composer of track {number % 3500 + 1} to "Writer {time.time_ns()}"'}
